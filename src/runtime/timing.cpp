#include "runtime/timing.hpp"

#include <afx/ops/run.hpp>

#include <algorithm>
#include <chrono>

namespace afx {

double runtime::seconds_per_call(const std::function<void()>& call,
                                 const std::function<void()>& wait, double batch_seconds) {
  constexpr int most_calls = 1 << 16;
  const auto time_batch = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };

  // The first calls compile. There are two, since a second evaluation may store what the first
  // fused.
  time_batch(2);
  int calls = 1;
  while (calls < most_calls && time_batch(calls) < batch_seconds) calls *= 2;

  std::array<double, 7> batches{};
  for (double& seconds : batches) seconds = time_batch(calls) / calls;
  std::sort(batches.begin(), batches.end());
  return batches[batches.size() / 2];
}

double detail::seconds_per_call(void (*call)(void*), void* context) {
  return runtime::seconds_per_call([&] { call(context); }, synchronize, 0.01);
}

} // namespace afx
