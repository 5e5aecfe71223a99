#include "runtime/lock.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

namespace afx::runtime {
namespace {

constinit std::mutex mutex;
thread_local int depth = 0;
constinit std::atomic<int> threads_in_unlock = 0;

using Clock = std::chrono::steady_clock;
constinit std::optional<Clock::time_point> closed_until;
constinit std::atomic<bool> closes_early = false;
thread_local bool is_exiting = false;

using Chores = std::vector<std::function<void()>>;
thread_local Chores* chores = nullptr;

[[gnu::noinline]] void do_chores() {
  const std::unique_ptr<Chores> due(std::exchange(chores, nullptr));
  for (const auto& chore : *due) chore();
}

void wait_while_closed() {
  while (closed_until && !is_exiting && Clock::now() < *closed_until) {
    const Clock::time_point until = *closed_until;
    mutex.unlock();
    std::this_thread::sleep_until(until);
    mutex.lock();
  }
}

void acquire() {
  if (depth++ > 0) return;
  mutex.lock();
  wait_while_closed();
}

void relinquish() {
  if (--depth > 0) return;
  mutex.unlock();
  if (chores != nullptr) do_chores();
}

// A child process must not inherit the graph halfway through another thread's change.
[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(acquire, relinquish, [] {
    threads_in_unlock = 0;
    relinquish();
  });
}

/// At exit, libraries shut down under any thread that is still in them. So other threads finish
/// their step, and are then kept out. Not for ever, since a destructor may be about to join them.
void close_for_exit() {
  constexpr std::chrono::seconds patience(5);
  const auto close = [&] {
    const Lock lock;
    closed_until = Clock::now() + patience;
    return *closed_until;
  };
  is_exiting = true;
  const Clock::time_point until = close();
  while (threads_in_unlock > 0 && Clock::now() < until) std::this_thread::yield();
  close();
}

// After the program's own destructors, and before those of the libraries that afx links.
[[gnu::destructor]] void close_late() { close_for_exit(); }

/// The main thread's thread-local objects die before anything else does at exit.
struct CloseEarly {
  ~CloseEarly() {
    if (closes_early && gettid() == getpid()) close_for_exit();
  }
};

[[gnu::constructor]] void watch_for_exit() { thread_local const CloseEarly watch; }

} // namespace

Lock::Lock() { acquire(); }
Lock::~Lock() { relinquish(); }

void after_unlock(std::function<void()> work) {
  const Lock lock;
  if (chores == nullptr) chores = new Chores();
  chores->push_back(std::move(work));
}

void close_early_at_exit() { closes_early = true; }

Unlock::Unlock() : depth_(std::exchange(depth, 0)) {
  if (depth_ == 0) return;
  ++threads_in_unlock;
  mutex.unlock();
}

Unlock::~Unlock() {
  if (depth_ == 0) return;
  mutex.lock();
  --threads_in_unlock;
  wait_while_closed();
  depth = depth_;
}

} // namespace afx::runtime
