#pragma once

// The one lock around the graph, the caches, the pools and the order of each device's stream.

#include "support/float_mode.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

namespace afx::runtime {

/// Holds the lock. A thread may nest these, at the cost of a comparison.
class Lock {
public:
  Lock() {
    if (is_held()) ++depth_;
    else acquire();
  }
  ~Lock() {
    if (--depth_ == 0) relinquish();
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

private:
  friend class Unlock;

  /// By this thread. A thread-local variable would take a call to find in a shared library.
  static bool is_held() {
    return holder_.load(std::memory_order_relaxed) == __builtin_thread_pointer();
  }
  static void acquire(int depth = 1);
  static void relinquish();

  static constinit std::atomic<void*> holder_;
  static constinit int depth_;
};

using Chores = std::vector<std::function<void()>>;

/// Lets other threads in during a compilation or a wait, however deeply the lock is held.
class Unlock {
public:
  Unlock();
  ~Unlock();
  Unlock(const Unlock&) = delete;
  Unlock& operator=(const Unlock&) = delete;

private:
  int depth_ = 0;
  std::unique_ptr<Chores> chores_;
  DefaultFloatMode mode_; ///< Files are parsed and printed meanwhile.
};

/// A plan that is running, and whose slow steps let go of the lock. A fork, and the exit, wait for
/// it to end. The caller holds the Lock.
class LongRun {
public:
  LongRun();
  ~LongRun();
  LongRun(const LongRun&) = delete;
  LongRun& operator=(const LongRun&) = delete;

  /// Wakes the threads that are waiting, for a result that is ready before the end.
  static void report_progress();
  /// Lets other threads in until one of theirs has ended or made progress. False, at once, if they
  /// have none.
  static bool wait_for_another();
};

/// An Unlock for a slow step, if that is part of a LongRun.
class SlowStep {
public:
  explicit SlowStep(bool is_slow);

private:
  std::optional<Unlock> unlock_;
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
