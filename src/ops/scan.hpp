#pragma once

#include "ops/compose.hpp"

namespace afx::ops {

/// The running sum or product along an axis, in x's own type, which is not a half type.
Value running(ir::Reducer reducer, const Value& x, int axis);

} // namespace afx::ops
