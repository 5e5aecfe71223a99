#include "backends/cpu/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace afx::cpu {
namespace {

class ThreadPool {
public:
  ThreadPool() {
    for (int i = 1; i < threads_; ++i) std::thread([this] { serve(); }).detach();
  }

  void run(std::int64_t count, const std::function<void(std::int64_t)>& task) {
    {
      const std::lock_guard guard(mutex_);
      task_ = &task;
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

  [[noreturn]] void serve() {
    using Clock = std::chrono::steady_clock;
    for (std::uint64_t seen = 0;;) {
      // Kernels come in bursts, and waking from sleep costs more than a small one.
      const auto deadline = Clock::now() + std::chrono::microseconds(50);
      while (round_ == seen && Clock::now() < deadline) std::this_thread::yield();

      std::unique_lock guard(mutex_);
      wake_.wait(guard, [&] { return round_ != seen; });
      seen = round_;
      if (task_ == nullptr) continue;
      const auto& task = *task_;
      ++working_;
      guard.unlock();
      work(task);
      --working_;
    }
  }

  const int threads_ = thread_count();
  std::mutex mutex_;
  std::condition_variable wake_;
  const std::function<void(std::int64_t)>* task_ = nullptr;
  std::int64_t count_ = 0;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::uint64_t> round_ = 0;
  std::atomic<int> working_ = 0;
};

ThreadPool* pool = nullptr;

// A child has none of its parent's threads, so it starts a pool of its own.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { pool = nullptr; });

} // namespace

int thread_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

void parallel_for(std::int64_t count, const std::function<void(std::int64_t)>& task) {
  if (count == 1) return task(0);
  if (pool == nullptr) pool = new ThreadPool();
  pool->run(count, task);
}

} // namespace afx::cpu
