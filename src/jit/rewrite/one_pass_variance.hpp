#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// Saves a pass over a large float array where a variance is written out:
///
///   one-pass-variance  sum((x - c)^2), with c = mean(x)  ->  d + n * (m - c)^2
///
/// Here m is the mean of x and d the sum of squared deviations from it, both in double. They do not
/// wait for c, so they join the kernel that sums x. Rows that one kernel can sweep twice are left
/// alone.
void share_pass_of_variance(Program& program);

} // namespace afx::jit
