#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"
#include "support/lru_cache.hpp"

namespace afx::cuda {

/// Keeps the most recent cuFFT plans of a queue. None owns a work area.
class Cufft {
public:
  explicit Cufft(const Queue& queue) : queue_(queue) {}

  void run(const ir::Fft& call, void* input, void* output, runtime::Workspace& workspace);
  /// Frees their tables, which for a length with a large prime factor can be larger than the data.
  /// False if there were none.
  bool drop_plans();

private:
  class Plan;

  /// The caller shares the plan, since any allocation may call drop_plans(), even the one for
  /// this plan's work area.
  std::shared_ptr<Plan> plan_for(const ir::Fft& call);

  const Queue& queue_;
  LruCache<std::shared_ptr<Plan>> plans_{64, 64 * kibibyte};
};

} // namespace afx::cuda
