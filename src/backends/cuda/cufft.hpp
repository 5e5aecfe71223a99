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
  bool drop_plans();

private:
  class Plan;

  /// Shared, since any allocation may drop the plans, even that of its own work area.
  std::shared_ptr<Plan> plan_for(const ir::Fft& call);

  const Queue& queue_;
  LruCache<std::shared_ptr<Plan>> plans_{64, 64 * kibibyte};
};

} // namespace afx::cuda
