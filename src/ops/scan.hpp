#pragma once

#include "ops/compose.hpp"

namespace afx::ops {

/// The running sum, product or maximum. It has the type of x, which is not a half type.
Value running(ir::Reducer reducer, const Value& x, int axis);

/// h[t] = a[t] h[t - 1] + b[t]. They broadcast, and are floating or complex, and not of a half
/// type.
Value recurrence(Value a, Value b, int axis);

} // namespace afx::ops
