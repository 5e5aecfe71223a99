#pragma once

#include "lower/linalg/factorization.hpp"

namespace afx::lower {

/// Throws ShapeError if the device's library cannot run a routine whose first operand is this. The
/// libraries count some things in 32 bits, and do not all notice when those overflow.
void require_within_limits(const Factorization& f, const prim::Solve& solve, const Value& first);

} // namespace afx::lower
