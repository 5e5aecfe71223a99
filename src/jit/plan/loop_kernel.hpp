#pragma once

#include "jit/target.hpp"
#include "runtime/plan.hpp"

namespace afx::jit {

/// Nothing if the plan calls a library, or has a kernel whose schedule needs a launch of its own.
std::optional<runtime::LoopKernel> as_loop_kernel(const runtime::Plan& plan, const Target& target);

} // namespace afx::jit
