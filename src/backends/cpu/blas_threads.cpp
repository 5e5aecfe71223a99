// OpenBLAS has two threaded builds, under one file name.
//
// The pthread build starts its workers as it is loaded. It ends them at a fork, and starts them
// again in the next call. They inherit the signal mask and the floating-point mode of whichever
// thread that is, so afx visits them afterwards.
//
// The OpenMP build uses the calling thread's team, which the program's own parallel regions share,
// and which hangs in a forked child. So afx calls it from a thread of its own, with its own team.

#include "backends/cpu/blas_threads.hpp"

#include "backends/cpu/link.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "runtime/host/threads.hpp"
#include "support/text.hpp"

#include <cblas.h>
#include <pthread.h>

#include <atomic>
#include <barrier>
#include <cstdlib>
#include <mutex>

/// Calls a function on the caller and on so many workers less one. Only the pthread build has it.
extern "C" [[gnu::weak]] int gotoblas_pthread(int threads, void* function, void* argument,
                                              int stride);

namespace afx::cpu {
namespace {

/// Counting the caller, so that 1 stands for no workers.
constinit std::atomic<int> visited_threads = 1;

struct Visit {
  pthread_t caller;
  std::barrier<> meeting; ///< It keeps a quick worker from taking another's turn.

  static void pay(Visit* visit) {
    if (pthread_equal(pthread_self(), visit->caller) == 0) runtime::become_background_thread();
    visit->meeting.arrive_and_wait();
  }
};

void visit_new_workers() {
  const int threads = openblas_get_num_threads();
  if (gotoblas_pthread == nullptr || threads <= visited_threads) return;
  const runtime::SignalBlock block;
  Visit visit{pthread_self(), std::barrier<>(threads)};
  gotoblas_pthread(threads, reinterpret_cast<void*>(&Visit::pay), &visit, 0);
  visited_threads = threads;
}

// A program may wait for a signal before it has used afx at all.
[[gnu::constructor]] void visit_workers_at_load() {
  const auto forget = [] { visited_threads = 1; };
  pthread_atfork(nullptr, forget, forget);
  visit_new_workers();
}

bool uses_openmp() { return openblas_get_parallel() == OPENBLAS_OPENMP; }

/// OpenBLAS's thread count belongs to the whole process, and must not change under a call. So afx
/// only ever lowers it, from the start of one call until none is running.
class ThreadLimit {
public:
  explicit ThreadLimit(int most) {
    const std::lock_guard guard(mutex_);
    if (calls_++ > 0) return;
    if (!uses_openmp()) visit_new_workers();
    const int count = openblas_get_num_threads();
    outer_count_ = most < count ? count : 0;
    if (outer_count_ != 0) openblas_set_num_threads(most);
  }
  ~ThreadLimit() {
    const std::lock_guard guard(mutex_);
    if (--calls_ == 0 && outer_count_ != 0) openblas_set_num_threads(outer_count_);
  }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;

private:
  static inline std::mutex mutex_;
  static inline int calls_ = 0;
  static inline int outer_count_ = 0; ///< If it has been lowered.
};

template <class Call> void call_openblas(const Call& call) {
  const auto limited = [&, most = thread_count()] {
    const ThreadLimit limit(most);
    call();
  };
  if (uses_openmp()) run_aside(std::cref(limited));
  else limited();
}

/// Whether the items of a batch, of so many operations each, are better shared out among afx's
/// threads than each among OpenBLAS's. The OpenMP build would start a team in every one of them.
bool suits_pool(int64_t items, double operations) {
  constexpr double least_work = 1 << 20;
  constexpr double most_each = 1 << 27;
  return !uses_openmp() && items >= thread_count() && thread_count() > 1 &&
         operations <= most_each &&
         static_cast<double>(items) * std::max(operations, 4096.0) >= least_work;
}

/// Calls `work(first, count)` for parts of a batch, while OpenBLAS has no threads of its own.
template <class Work> void share_out(int64_t items, const Work& work) {
  const int64_t share = ceil_div(items, 64); // OpenBLAS has buffers for only so many callers.
  const ThreadLimit limit(1);
  std::mutex mutex;
  std::exception_ptr failure;
  parallel_for(ceil_div(items, share), [&](int64_t part) {
    try {
      work(part * share, std::min(share, items - part * share));
    } catch (...) {
      const std::lock_guard guard(mutex);
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

/// For a call on another thread, which cannot use the pools: the caller may hold the Lock.
class HeapWorkspace : public runtime::Workspace {
public:
  void* reserve(int64_t bytes) override {
    if (blocks_.emplace_back(allocate(bytes), std::free) == nullptr)
      fail<OutOfMemory>("there is no room for a workspace of {}", bytes_text(bytes));
    return blocks_.back().get();
  }

private:
  std::vector<std::unique_ptr<std::byte, void (*)(void*)>> blocks_;
};

class ManagedLibrary : public runtime::Library {
public:
  explicit ManagedLibrary(std::unique_ptr<Library> library) : library_(std::move(library)) {}

  std::string version() const override { return library_->version(); }

  void gemm(const ir::Gemm& call, const runtime::GemmArguments& arguments) override {
    // Smaller products spend their time under a lock of OpenBLAS's.
    const double operations = 1.0 * call.m * call.n * call.k;
    if (operations < 64 * kibibyte || !suits_pool(call.batch, operations))
      return call_openblas([&] { library_->gemm(call, arguments); });
    share_out(call.batch, [&](int64_t first, int64_t count) {
      ir::Gemm part = call;
      part.batch = static_cast<int>(count);
      const int64_t bytes = first * size_of(call.type);
      library_->gemm(part,
                     {arguments.alpha, arguments.beta, arguments.a + bytes * call.a.stride,
                      arguments.b + bytes * call.b.stride, arguments.c + bytes * call.c.stride});
    });
  }

  void solve(const ir::Solver& call, std::span<void* const> arrays,
             runtime::Workspace& workspace) override {
    HeapWorkspace heap;
    call_openblas([&] { library_->solve(call, arrays, uses_openmp() ? heap : workspace); });
  }

  bool try_solve_each(const ir::Solver& call, std::span<void* const> arrays,
                      std::span<const int64_t> strides) override {
    if (!suits_pool(call.batch, 1.0 * call.m * call.n * std::max(call.m, call.n))) return false;
    share_out(call.batch, [&](int64_t first, int64_t count) {
      std::vector<void*> own(arrays.size());
      for (int64_t item = first; item < first + count; ++item) {
        for (std::size_t i = 0; i < own.size(); ++i)
          own[i] = static_cast<std::byte*>(arrays[i]) + item * strides[i];
        HeapWorkspace heap;
        library_->solve(call, own, heap);
      }
    });
    return true;
  }

private:
  std::unique_ptr<Library> library_;
};

} // namespace

std::unique_ptr<runtime::Library> with_managed_threads(std::unique_ptr<runtime::Library> library) {
  return std::make_unique<ManagedLibrary>(std::move(library));
}

} // namespace afx::cpu
