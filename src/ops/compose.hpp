#pragma once

// Pieces that several public operations are made of.

#include "graph/build.hpp"
#include "support/text.hpp"

#include <afx/ops/axes.hpp>

namespace afx::ops {

using graph::apply;
using graph::Value;

/// Positions [start, start + count) along one axis.
Value narrowed(Value x, int axis, int64_t start, int64_t count);
/// With a new axis of extent 1 at `axis`.
Value with_axis(Value x, int axis);
/// Of the last two axes.
Value diagonal(Value x, int64_t offset = 0);
/// `row - column` at each place of a matrix.
Value diagonal_distance(int64_t rows, int64_t columns, Device device);
/// Keeps what is on and below (Op::greater_equal) or on and above (Op::less_equal) a diagonal.
Value triangle(Value x, Op side, int64_t offset = 0);
/// The index along one axis, shaped to broadcast against `shape`.
Value positions(const Shape& shape, int axis, Device device);
Value zeros(DType type, const Shape& shape, Device device);

/// A reduction's axes, checked against a shape.
struct Reduced {
  Reduced(std::string_view operation, const Shape& input, const detail::Over& over);

  AxisSet axes = 0;  ///< Those longer than 1.
  int64_t count = 1; ///< The values behind each result.
  Shape shape;
};

/// Reduces in x's own type, but the half types in float. It takes any count, and none for sum and
/// prod.
Value fold(ir::Reducer reducer, Value x, const Reduced& over);
Value fold_all(ir::Reducer reducer, Value x);

} // namespace afx::ops
