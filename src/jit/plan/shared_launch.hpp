#pragma once

#include "jit/plan/kernel_step.hpp"

namespace afx::jit {

/// Kernels that run side by side, in one launch.
class SharedLaunch {
public:
  explicit SharedLaunch(ScheduledKernel first) { kernels_.push_back(std::move(first)); }

  /// Their addresses name buffers. Both may write to `common`, where their regions are known to be
  /// apart. False if the kernel depends on the others, or needs a launch of its own.
  bool try_add(const ScheduledKernel& kernel, int common);
  /// The only kernel, or else a sequence of them all.
  ScheduledKernel joined(const Target& target) &&;

private:
  std::vector<ScheduledKernel> kernels_;
  std::size_t words_ = 0; ///< Of those after the first.
};

} // namespace afx::jit
