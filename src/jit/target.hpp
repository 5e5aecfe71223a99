#pragma once

#include "jit/trace.hpp"
#include "runtime/device_profile.hpp"

namespace afx::jit {

/// The device that a plan is for, and how it is to run there.
struct Target : runtime::DeviceProfile {
  /// If not 0, the plan is to run step by step for want of memory, with chunks of this size.
  int64_t chunk_bytes = 0;
  bool is_interpreted = false; ///< There is no compiler for its kernels.
  Repeats repeats = Repeats::no;

  bool is_stepwise() const { return chunk_bytes > 0; }
};

} // namespace afx::jit
