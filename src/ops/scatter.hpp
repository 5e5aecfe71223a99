#pragma once

#include "ops/compose.hpp"

namespace afx::ops {

/// x with `values` at the row-major `offsets`, in x's own buffer if that is free by then.
Value assigned_at(Value x, Value offsets, Value values);

/// For each index in [0, places), the row-major position of the last that equals it.
Value last_mentions(const Value& indices, int64_t places);

/// For each of `places`, the sum of the int64 values whose offset names it. Negative offsets name
/// none.
Value integer_totals(int64_t places, const Value& offsets, const Value& values);

/// Likewise for doubles, with bits that do not depend on their order. All offsets are in range, and
/// no more than `most` are equal. A place that gets nothing holds -0, which changes nothing it is
/// added to.
Value real_totals(int64_t places, const Value& offsets, const Value& values, int64_t most,
                  DType precision);

/// Either of those, as suits the values. The totals are int64, float64 or complex128.
Value totals_at(int64_t places, const Value& offsets, const Value& values, int64_t most);

} // namespace afx::ops
