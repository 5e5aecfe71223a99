#pragma once

// The one lock around the graph, the caches, the pools and the order of each device's stream.

#include "support/float_mode.hpp"

#include <functional>

namespace afx::runtime {

struct LockHolder;

/// Holds the lock. A thread may nest these.
class Lock {
public:
  Lock();
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

private:
  LockHolder& holder_; ///< This thread's, which takes a call to find in a shared library.
};

/// Lets other threads in during a compilation or a wait, however deeply the lock is held.
class Unlock {
public:
  Unlock();
  ~Unlock();
  Unlock(const Unlock&) = delete;
  Unlock& operator=(const Unlock&) = delete;

private:
  int depth_;
  DefaultFloatMode mode_; ///< Files are parsed and printed meanwhile.
};

/// Runs and destroys `work`, which must not throw, once this thread has let go of the lock.
void after_unlock(std::function<void()> work);

/// Other threads are kept out as soon as the exit begins. It is for libraries that are loaded at
/// run time, which shut down before the program's own destructors run.
void close_early_at_exit();

/// State that is never destroyed, so that global arrays and running threads outlive main safely.
template <class T> T& immortal() {
  static T* const instance = []() __attribute__((noinline)) { return new T(); }();
  return *instance;
}

} // namespace afx::runtime
