#pragma once

#include "ir/routines.hpp"

namespace afx::ops {

/// Throws ShapeError, for the public call `name` on `shape`, if the device's library cannot make
/// this call. The libraries count some things in 32 bits, and do not all notice when those
/// overflow.
void require_within_limits(const char* name, const Shape& shape, const ir::Solver& call,
                           Device device);

} // namespace afx::ops
