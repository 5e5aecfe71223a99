#include "backends/cpu/thread_pool.hpp"

#include "runtime/host/threads.hpp"

#include <afx/core/error.hpp>

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace afx::cpu {
namespace {

/// Returns with the mutex held, once `is_ready`, which must be safe to call without it. It polls
/// for a while first: work comes in bursts, and waking from sleep costs more than a small kernel.
template <class Test>
std::unique_lock<std::mutex> wait_until(std::mutex& mutex, std::condition_variable& change,
                                        Test is_ready) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::microseconds(50);
  while (!is_ready() && Clock::now() < deadline) std::this_thread::yield();
  std::unique_lock guard(mutex);
  change.wait(guard, is_ready);
  return guard;
}

class ThreadPool {
public:
  void run(int threads, std::int64_t count, const std::function<void(std::int64_t)>& task) {
    while (started_ < threads && runtime::start_thread([this, rank = started_] { serve(rank); }))
      ++started_;
    {
      const std::lock_guard guard(mutex_);
      task_ = &task;
      threads_ = threads;
      count_ = count;
      next_ = 0;
      ++round_;
    }
    wake_.notify_all();
    work(task);
    {
      const std::lock_guard guard(mutex_);
      task_ = nullptr; // A worker that wakes only now stays out.
    }
    while (working_ > 0) std::this_thread::yield();
  }

private:
  /// Takes long runs of tasks first, which the prefetcher likes, and short ones last.
  void work(const std::function<void(std::int64_t)>& task) {
    std::int64_t first = next_;
    while (first < count_) {
      const std::int64_t last = first + std::max<std::int64_t>((count_ - first) / 4 / threads_, 1);
      if (!next_.compare_exchange_weak(first, last)) continue;
      for (; first < last; ++first) task(first);
    }
  }

  [[noreturn]] void serve(int rank) {
    for (std::uint64_t seen = 0;;) {
      auto guard = wait_until(mutex_, wake_, [&] { return round_ != seen && rank < threads_; });
      seen = round_;
      if (task_ == nullptr) continue;
      const auto& task = *task_;
      ++working_;
      guard.unlock();
      work(task);
      --working_;
    }
  }

  int started_ = 1; ///< The caller has rank 0.
  std::mutex mutex_;
  std::condition_variable wake_;
  const std::function<void(std::int64_t)>* task_ = nullptr;
  std::atomic<int> threads_ = 1; ///< That take part in this round.
  std::int64_t count_ = 0;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::uint64_t> round_ = 0;
  std::atomic<int> working_ = 0;
};

class SideThread {
public:
  SideThread() {
    if (!runtime::start_thread([this] { serve(); }))
      throw DeviceError("the system would not start another thread");
  }

  void run(const std::function<void()>& work) {
    post(&work);
    wait_until(mutex_, change_, [&] { return work_ == nullptr; });
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

private:
  void post(const std::function<void()>* work) {
    const std::lock_guard guard(mutex_);
    work_ = work;
    change_.notify_all();
  }

  [[noreturn]] void serve() {
    while (true) {
      wait_until(mutex_, change_, [&] { return work_ != nullptr; });
      try {
        (*work_)();
      } catch (...) {
        failure_ = std::current_exception();
      }
      post(nullptr);
    }
  }

  std::mutex mutex_;
  std::condition_variable change_;
  std::atomic<const std::function<void()>*> work_ = nullptr;
  std::exception_ptr failure_;
};

struct Threads {
  std::mutex pool_mutex;
  ThreadPool pool;
  std::mutex side_mutex;
  std::vector<SideThread*> idle_side_threads;
};

Threads*& threads() {
  static auto* all = new Threads();
  return all;
}

// A child has none of its parent's threads, so it starts its own.
[[gnu::constructor]] void renew_threads_after_forks() {
  pthread_atfork(nullptr, nullptr, [] { threads() = new Threads(); });
}

} // namespace

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  if (count == 1) return task(0);
  if (const std::unique_lock turn(threads()->pool_mutex, std::try_to_lock); turn)
    return threads()->pool.run(thread_count(), count, task);
  for (std::int64_t i = 0; i < count; ++i) task(i);
}

void run_aside(const std::function<void()>& work) {
  Threads& all = *threads();
  const auto take = [&] {
    const std::lock_guard guard(all.side_mutex);
    if (all.idle_side_threads.empty()) return new SideThread();
    SideThread* last = all.idle_side_threads.back();
    all.idle_side_threads.pop_back();
    return last;
  };
  const auto give_back = [&](SideThread* thread) {
    const std::lock_guard guard(all.side_mutex);
    all.idle_side_threads.push_back(thread);
  };
  std::unique_ptr<SideThread, decltype(give_back)>(take(), give_back)->run(work);
}

} // namespace afx::cpu
