#include "runtime/lock.hpp"

#include <pthread.h>

#include <mutex>
#include <utility>

namespace afx::runtime {
namespace {

constinit std::mutex mutex;
[[gnu::tls_model("initial-exec")]] thread_local int depth = 0;

void acquire() {
  if (depth++ == 0) mutex.lock();
}

void relinquish() {
  if (--depth == 0) mutex.unlock();
}

// A child process must not inherit the graph halfway through another thread's change.
[[maybe_unused]] const int fork_handlers = pthread_atfork(acquire, relinquish, relinquish);

} // namespace

Lock::Lock() { acquire(); }
Lock::~Lock() { relinquish(); }

Unlock::Unlock() : depth_(std::exchange(depth, 0)) {
  if (depth_ > 0) mutex.unlock();
}

Unlock::~Unlock() {
  if (depth_ > 0) mutex.lock();
  depth = depth_;
}

} // namespace afx::runtime
