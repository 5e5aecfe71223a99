#pragma once

#include "ops/compose.hpp"

namespace afx::ops {

/// The running sum, product, or maximum of values from 0 up. It has the type of x, which is not a
/// half type.
Value running(ir::Reducer reducer, const Value& x, int axis);

} // namespace afx::ops
