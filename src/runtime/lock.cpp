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

using Chores = std::vector<std::function<void()>>;

constinit thread_local LockHolder this_holder;

namespace {

constinit std::mutex mutex;
constinit std::atomic<int> threads_in_unlock = 0;

constinit int long_runs = 0;
constinit std::atomic<unsigned> progress_reports = 0;
/// The threads that are waiting for there to be none. Meanwhile every run keeps the lock.
constinit int drainers = 0;

using Clock = std::chrono::steady_clock;
constinit std::optional<Clock::time_point> closed_until;
constinit std::atomic<bool> closes_early = false;

[[gnu::noinline]] void do_chores() {
  const std::unique_ptr<Chores> due(std::exchange(this_holder.chores, nullptr));
  for (const auto& chore : *due) chore();
}

[[gnu::cold]] void sleep_unlocked(Clock::time_point until) {
  mutex.unlock();
  std::this_thread::sleep_until(until);
  mutex.lock();
}

inline void wait_while_closed() {
  while (closed_until && !this_holder.is_exiting && Clock::now() < *closed_until)
    sleep_unlocked(*closed_until);
}

void enter() {
  if (this_holder.depth++ == 0) this_holder.acquire();
}

void leave() {
  if (--this_holder.depth == 0) this_holder.relinquish();
}

void drain_long_runs() {
  ++drainers;
  while (LongRun::wait_for_another()) {
  }
  --drainers;
}

// A child process must not inherit the graph halfway through another thread's change.
[[gnu::constructor]] void watch_for_forks() {
  pthread_atfork(
      [] {
        enter();
        drain_long_runs();
      },
      [] { leave(); },
      [] {
        threads_in_unlock = 0;
        drainers = 0;
        leave();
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
  this_holder.is_exiting = true;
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

// NOLINTNEXTLINE(readability-convert-member-functions-to-static)
void LockHolder::acquire() {
  mutex.lock();
  wait_while_closed();
}

void LockHolder::relinquish() { // NOLINT(readability-make-member-function-const)
  mutex.unlock();
  if (chores != nullptr) do_chores();
}

LongRun::LongRun() {
  ++long_runs;
  ++this_holder.long_runs;
}

LongRun::~LongRun() {
  --long_runs;
  --this_holder.long_runs;
  report_progress();
}

void LongRun::report_progress() {
  ++progress_reports;
  progress_reports.notify_all();
}

bool LongRun::wait_for_another() {
  if (long_runs == this_holder.long_runs) return false;
  const unsigned seen = progress_reports;
  const Unlock unlock;
  progress_reports.wait(seen);
  return true;
}

SlowStep::SlowStep(bool is_slow) {
  if (is_slow && this_holder.long_runs > 0 && drainers == 0) unlock_.emplace();
}

void after_unlock(std::function<void()> work) {
  const Lock lock;
  if (this_holder.chores == nullptr) this_holder.chores = new Chores();
  this_holder.chores->push_back(std::move(work));
}

void close_early_at_exit() { closes_early = true; }

Unlock::Unlock() : depth_(std::exchange(this_holder.depth, 0)) {
  if (depth_ == 0) return;
  ++threads_in_unlock;
  mutex.unlock();
}

Unlock::~Unlock() {
  if (depth_ == 0) return;
  mutex.lock();
  --threads_in_unlock;
  wait_while_closed();
  this_holder.depth = depth_;
}

} // namespace afx::runtime
