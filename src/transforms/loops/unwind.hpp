#pragma once

// Reverse mode through a loop. The loop runs again, and writes its residuals to the rows of
// *histories*. Its reverse then reads those, so both are loops with a fixed body, and roll.

#include "transforms/sweep.hpp"

namespace afx::transforms {

/// As Sweep::unwind(). The histories take little memory if `is_frugal`.
void unwind_loop(Sweep& sweep, const Tape& tape, const Tape::Checkpoint& loop, bool is_frugal);

} // namespace afx::transforms
