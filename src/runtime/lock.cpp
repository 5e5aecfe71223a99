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

constinit std::atomic<void*> Lock::holder_ = nullptr;
constinit int Lock::depth_ = 0;

namespace {

constinit std::mutex mutex;
constinit std::atomic<int> threads_in_unlock = 0;
constinit Chores* chores = nullptr; ///< Of the thread that holds the lock.

constinit int long_runs = 0;
constinit thread_local int own_long_runs = 0;
constinit std::atomic<unsigned> progress_reports = 0;
/// The threads that are waiting for there to be none. Meanwhile every run keeps the lock.
constinit int drainers = 0;

using Clock = std::chrono::steady_clock;
constinit std::optional<Clock::time_point> closed_until;
constinit std::atomic<bool> closes_early = false;
constinit thread_local bool is_exiting = false;

[[gnu::cold]] void sleep_unlocked(Clock::time_point until) {
  mutex.unlock();
  std::this_thread::sleep_until(until);
  mutex.lock();
}

void drain_long_runs() {
  ++drainers;
  while (LongRun::wait_for_another()) {
  }
  --drainers;
}

// A child process must not inherit the graph halfway through another thread's change.
[[gnu::constructor]] void watch_for_forks() {
  static constinit thread_local std::optional<Lock> held;
  pthread_atfork(
      [] {
        held.emplace();
        drain_long_runs();
      },
      [] { held.reset(); },
      [] {
        threads_in_unlock = 0;
        drainers = 0;
        held.reset();
      });
}

/// At exit, libraries shut down under any thread that is still in them. So other threads finish
/// their step, and are then kept out. Not for ever, since a destructor may be about to join them.
void close_for_exit() {
  constexpr std::chrono::seconds patience(5);
  const auto close = [&] {
    const Lock lock;
    if (!closed_until) drain_long_runs();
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

void Lock::acquire(int depth) {
  mutex.lock();
  while (closed_until && !is_exiting && Clock::now() < *closed_until) sleep_unlocked(*closed_until);
  holder_.store(__builtin_thread_pointer(), std::memory_order_relaxed);
  depth_ = depth;
}

void Lock::relinquish() {
  const std::unique_ptr<Chores> due(std::exchange(chores, nullptr));
  holder_.store(nullptr, std::memory_order_relaxed);
  mutex.unlock();
  if (due != nullptr) [[unlikely]]
    for (const auto& chore : *due) chore();
}

LongRun::LongRun() {
  ++long_runs;
  ++own_long_runs;
}

LongRun::~LongRun() {
  --long_runs;
  --own_long_runs;
  report_progress();
}

void LongRun::report_progress() {
  ++progress_reports;
  progress_reports.notify_all();
}

bool LongRun::wait_for_another() {
  if (long_runs == own_long_runs) return false;
  const unsigned seen = progress_reports;
  const Unlock unlock;
  progress_reports.wait(seen);
  return true;
}

SlowStep::SlowStep(bool is_slow) {
  if (is_slow && own_long_runs > 0 && drainers == 0) unlock_.emplace();
}

void after_unlock(std::function<void()> work) {
  const Lock lock;
  if (chores == nullptr) chores = new Chores();
  chores->push_back(std::move(work));
}

void close_early_at_exit() { closes_early = true; }

Unlock::Unlock() {
  if (!Lock::is_held()) return;
  depth_ = Lock::depth_;
  chores_.reset(std::exchange(chores, nullptr));
  ++threads_in_unlock;
  Lock::relinquish();
}

Unlock::~Unlock() {
  if (depth_ == 0) return;
  --threads_in_unlock;
  Lock::acquire(depth_);
  chores = chores_.release();
}

} // namespace afx::runtime
