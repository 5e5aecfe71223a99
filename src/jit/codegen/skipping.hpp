#pragma once

// On the CPU, a run of lanes that a mask rules out wholly skips the work on it.

#include "jit/codegen/lane_loops.hpp"

namespace afx::jit {

/// `where(c, x, y)` skips a costly x in the runs where c is false throughout. Returns whether it
/// has made that value.
bool try_choose_under_mask(LaneLoops& loops, int v);

/// A sum of `where(c, x, 0)` skips the runs in which c is false throughout, as for a mask of rows.
/// Returns whether it has accumulated that sum.
bool try_sum_under_mask(LaneLoops& loops, int v);

} // namespace afx::jit
