#pragma once

#include "ops/compose.hpp"

namespace afx::ops {

/// For each of `places`, the sum of the int64 values whose offset names it. Negative offsets name
/// none.
Value integer_totals(int64_t places, const Value& offsets, const Value& values);

/// Likewise for doubles, with bits that do not depend on their order. All offsets are in range, and
/// no more than `most` are equal. A place that gets nothing holds -0, which changes nothing it is
/// added to.
Value real_totals(int64_t places, const Value& offsets, const Value& values, int64_t most,
                  DType precision);

} // namespace afx::ops
