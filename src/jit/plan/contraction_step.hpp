#pragma once

#include "jit/plan/kernel_step.hpp"
#include "jit/program.hpp"

namespace afx::jit {

/// The kernel of a contraction term that stores those of its Results that are live.
ScheduledKernel schedule_contraction(const Program& program, int term, const Target& target);

} // namespace afx::jit
