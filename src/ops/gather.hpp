#pragma once

#include "ops/compose.hpp"
#include "ops/selection.hpp"

namespace afx::ops {

/// Integers of any type as int64. Those too large for it stay too large to be an index.
Value as_int64(const Value& x);

/// A user's indices into one axis of `shape`, as int64 in range. If one was not, the result carries
/// an IndexError.
Value checked_indices(const char* operation, const Value& indices, int axis, const Shape& shape);

/// 0, 1, ..., count - 1, in 32 bits if a few times `count` and `limit` fit in those.
Value counting(int64_t count, Device device, int64_t limit = 0);

/// x at indices that are in range. The axes that they broadcast to start at axis `at`.
Value gathered(Value x, std::span<const Pick> picks, int at);
/// Likewise for one axis, in whose place they go.
Value gathered(Value x, int axis, Value indices);
/// Each line along `axis` has its own indices.
Value gathered_by_line(Value x, int axis, const Value& indices);

/// `x` from position `start` on, in an axis of `extent`. Elsewhere its nearest element.
Value placed_at(Value x, int axis, int64_t start, int64_t extent);

/// `x` from position `before` on, in an array of `shape`. Elsewhere `filler`, which has its type.
Value padded_to(Value x, const Shape& before, const Shape& shape, const Number& filler);

/// Cut, or padded with zeros, at the end of each axis.
Value resized(Value x, const Shape& shape);

/// Each element moved so many places on along an axis, or back if that is negative.
Value shifted(const Value& x, int axis, int64_t places, int filler);
/// With so many zeros before and after each line along an axis.
Value with_margins(Value x, int axis, int64_t before, int64_t after);

/// Op::divide or Op::fmod of values in [0, limit), in 32 bits where those will do.
Value divided(Op op, const Value& x, int64_t divisor, int64_t limit);

} // namespace afx::ops
