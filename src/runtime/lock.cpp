#include "runtime/lock.hpp"

#include <pthread.h>

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace afx::runtime {
namespace {

constinit std::mutex mutex;
thread_local int depth = 0;

using Chores = std::vector<std::function<void()>>;
thread_local Chores* chores = nullptr;

[[gnu::noinline]] void do_chores() {
  const std::unique_ptr<Chores> due(std::exchange(chores, nullptr));
  for (const auto& chore : *due) chore();
}

void acquire() {
  if (depth++ == 0) mutex.lock();
}

void relinquish() {
  if (--depth > 0) return;
  mutex.unlock();
  if (chores != nullptr) do_chores();
}

// A child process must not inherit the graph halfway through another thread's change.
[[maybe_unused]] const int fork_handlers = pthread_atfork(acquire, relinquish, relinquish);

} // namespace

Lock::Lock() { acquire(); }
Lock::~Lock() { relinquish(); }

void after_unlock(std::function<void()> work) {
  const Lock lock;
  if (chores == nullptr) chores = new Chores();
  chores->push_back(std::move(work));
}

Unlock::Unlock() : depth_(std::exchange(depth, 0)) {
  if (depth_ > 0) mutex.unlock();
}

Unlock::~Unlock() {
  if (depth_ > 0) mutex.lock();
  depth = depth_;
}

} // namespace afx::runtime
