// This file is compiled for the widest vectors of the host.

#include "floors_host.hpp"

#include <algorithm>
#include <barrier>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

namespace bench {
namespace {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

int core_count() { return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U)); }

/// A thread for each core. They start once, so that their start is not timed.
class Workers {
public:
  explicit Workers(std::function<void(int)> work) : work_(std::move(work)), gate_(core_count()) {
    for (int core = 1; core < core_count(); ++core)
      threads_.emplace_back([this, core] {
        while (take_turn(core)) {
        }
      });
  }
  ~Workers() {
    is_over_ = true;
    gate_.arrive_and_wait();
  }

  /// Calls `work(core)` for every core, and waits.
  void run() { take_turn(0); }

private:
  bool take_turn(int core) {
    gate_.arrive_and_wait();
    if (is_over_) return false;
    work_(core);
    gate_.arrive_and_wait();
    return true;
  }

  std::function<void(int)> work_;
  std::barrier<> gate_;
  bool is_over_ = false;
  std::vector<std::jthread> threads_;
};

Bare on_all_cores(std::function<void(int)> work) {
  return {[workers = std::make_shared<Workers>(std::move(work))] { workers->run(); }, [] {}};
}

template <class T> void multiply_and_add(std::int64_t operations) {
  using Lanes [[gnu::vector_size(vector_bytes)]] = T;
  constexpr int chains = 12; // Enough to hide the latency, and few enough for 16 registers.
  volatile T opaque = 0.5;
  const Lanes half = Lanes{} + opaque;
  Lanes sums[chains];
  for (Lanes& sum : sums) sum = Lanes{} + opaque;
  constexpr std::int64_t per_round = 2 * chains * vector_bytes / sizeof(T);
  for (std::int64_t done = 0; done < operations; done += per_round) {
#pragma GCC unroll 12
    for (Lanes& sum : sums) sum = sum * half + half;
  }
  Lanes all{};
  for (const Lanes& sum : sums) all += sum;
  for (std::size_t lane = 0; lane < vector_bytes / sizeof(T); ++lane) opaque = all[lane];
}

} // namespace

Bare host_copy(std::int64_t bytes) {
  // Each thread is the first to touch its own memory, which therefore lies near its core.
  const auto blocks = std::make_shared<std::vector<std::vector<char>>>(core_count());
  return on_all_cores([blocks, share = bytes / core_count()](int core) {
    std::vector<char>& block = (*blocks)[core];
    block.resize(2 * share, 'x');
    std::memcpy(block.data() + share, block.data(), share);
  });
}

Bare host_arithmetic(std::int64_t operations, bool is_double) {
  return on_all_cores([is_double, share = operations / core_count()](int /*core*/) {
    if (is_double) multiply_and_add<double>(share);
    else multiply_and_add<float>(share);
  });
}

} // namespace bench
