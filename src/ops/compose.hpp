#pragma once

// Pieces that several public operations are made of.

#include "ops/algebra.hpp"
#include "support/text.hpp"

#include <afx/expr/index.hpp>
#include <afx/ops/axes.hpp>

namespace afx::ops {

/// Positions [start, start + count) along one axis.
Value narrowed(Value x, int axis, int64_t start, int64_t count);
/// With a new axis of extent 1 at `axis`.
Value with_axis(Value x, int axis);
/// With new axes of extent 1 at the end, so that it broadcasts along earlier ones.
Value with_trailing_axes(Value x, int count);
/// One position of an axis, without that axis.
Value slice_at(const Value& x, int axis, int64_t position);
/// x, summed over the axes along which an array of `shape` was broadcast to it.
Value summed_to(Value x, const Shape& shape);
/// With extent 1 along these axes.
Shape collapsed(Shape shape, AxisSet axes);
Shape listed(AxisSet axes);
Value moved_axis(Value x, int from, int to);
/// `row - column` at each place of a matrix.
Value diagonal_distance(int64_t rows, int64_t columns, Device device);
/// Keeps what is on and below (Op::greater_equal) or on and above (Op::less_equal) a diagonal.
Value triangle(Value x, Op side, int64_t offset = 0);
/// The index along one axis, shaped to broadcast against `shape`.
Value positions(const Shape& shape, int axis, Device device);
Value zeros(DType type, const Shape& shape, Device device);
/// The operand itself, or a number as an array of this type and of rank 0.
Value as_array(const Argument& operand, DType type, Device device);
/// The half types as float.
Value widened(Value x);
/// `source`, less extra leading axes of extent 1. Throws if it does not broadcast to `shape`.
Value fitted(std::string_view operation, Value source, const Shape& shape);

/// Waits for the only element.
template <Element T> T item_of(Value x) {
  T element;
  detail::read("item", cast(std::move(x), detail::dtype_of<T>), &element, 1);
  return element;
}

/// x without its deferred errors, for a route that reads it only to choose its way. They are for
/// the reader of the result.
Value without_checks(Value x);

/// x, with a deferred error if the condition holds anywhere.
Value fails_if(const Value& x, const Value& condition, const std::function<void(int64_t)>& raise);
template <std::derived_from<Error> E>
Value fails_if(const Value& x, const Value& condition, const std::string& message) {
  return fails_if(x, condition, [message](int64_t /*status*/) { throw E(message); });
}

/// Waits for a route's verdict on itself.
bool holds_for_all(Value condition);

/// A reduction's axes, checked against a shape.
struct Reduced {
  Reduced(std::string_view operation, const Shape& input, const detail::Over& over);

  AxisSet axes = 0;  ///< Those longer than 1.
  int64_t count = 1; ///< The values behind each result.
  Shape shape;
};

/// Reduces in x's own type, but the half types in float. Of no values, a product is 1 and the
/// others are 0.
Value fold(ir::Reducer reducer, Value x, const Reduced& over);
/// Likewise for a reducer that gives a pair.
std::vector<Value> fold_to_pair(ir::Reducer reducer, Value x, const Reduced& over);
Value fold_along(int axis, ir::Reducer reducer, Value x, bool keepdims = true);
Value fold_all(ir::Reducer reducer, Value x);

/// The type in which to add up many elements of `x`: double, unless its device is slow at that.
DType widest_cheap_type(const Value& x);

/// Of matrices, or batches that broadcast. `shape` may drop the axes of a vector.
Value matrix_product(Value a, Value b, const Shape& shape);

/// The sum of a * b, in their common type. It wraps for integers, and is `or` for bool.
Value contracted(Value a, Value b, const Reduced& over);

/// About the binary logarithm of each magnitude, as a double. It is 0 for zero, infinity and NaN.
Value binary_size(const Value& x);

} // namespace afx::ops
