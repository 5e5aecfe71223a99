#pragma once

#include "jit/advisor.hpp"
#include "runtime/plan.hpp"

namespace afx::jit {

struct ScheduledKernel {
  /// Its addresses name terms.
  runtime::KernelStep step;
  int64_t scratch_bytes;
  std::string summary;
};

/// Schedules a nest, and splits it into a kernel, which has no sizes, its source, and that kernel's
/// arguments.
ScheduledKernel schedule_kernel(Nest nest, const runtime::Target& target, LaunchShape wish = {});

} // namespace afx::jit
