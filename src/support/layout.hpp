#pragma once

#include "support/sym_shape.hpp"

#include <optional>
#include <string_view>

namespace afx {

/// Where each element of an array lies, counted in elements.
template <AnyShape S> struct BasicLayout {
  using Int = ExtentOf<S>;

  struct Interval {
    Int low;
    Int high;
  };

  S shape;
  S strides;
  Int offset = 0;

  static BasicLayout row_major(const S& shape);

  bool is_row_major() const;
  /// Whether several indices name one element, as in a broadcast.
  bool repeats() const;
  /// The least and the greatest offset of an element.
  Interval reach() const;
  /// False only if the two certainly share no element.
  bool may_overlap(const BasicLayout& other) const { return separation_from(other) <= 0; }
  /// Whether the two share no element, or else have each at the same index.
  bool is_apart_or_same(const BasicLayout& other) const;
  /// The same elements in the same order under `new_shape`, if strides can say that.
  std::optional<BasicLayout> reshaped(const S& new_shape) const;

  friend bool operator==(const BasicLayout&, const BasicLayout&) = default;

  /// Positive if the two certainly share no element. It compares no offsets, so that a plan gets
  /// one guard for the answer, and none for the reason.
  Int separation_from(const BasicLayout& other) const;
};

using Layout = BasicLayout<Shape>;
using SymLayout = BasicLayout<SymShape>;

/// NumPy's rule. Empty if the shapes do not broadcast.
template <AnyShape S> std::optional<S> broadcast(const S& a, const std::type_identity_t<S>& b) {
  S result = a.ndim() >= b.ndim() ? a : b;
  const S& shorter = a.ndim() >= b.ndim() ? b : a;
  for (int axis = 0; axis < shorter.ndim(); ++axis) {
    auto& extent = result[result.ndim() - shorter.ndim() + axis];
    if (extent == 1) extent = shorter[axis];
    else if (shorter[axis] != 1 && shorter[axis] != extent) return std::nullopt;
  }
  return result;
}

/// Without the axes of extent 1.
template <AnyShape S> S squeezed(const S& shape) {
  S result;
  for (const auto extent : shape)
    if (extent != 1) result.push_back(extent);
  return result;
}

template <AnyShape S> S reversed(const S& shape) {
  S result;
  for (int axis = shape.ndim() - 1; axis >= 0; --axis) result.push_back(shape[axis]);
  return result;
}

Shape joined(Shape front, const Shape& back);

// A matrix is the last two axes of a shape, and any before them are its batch.
template <AnyShape S> auto rows_of(const S& shape) { return shape[shape.ndim() - 2]; }
template <AnyShape S> auto columns_of(const S& shape) { return shape[shape.ndim() - 1]; }
template <AnyShape S> S batch_of(const S& shape) {
  S batch;
  for (int axis = 0; axis < shape.ndim() - 2; ++axis) batch.push_back(shape[axis]);
  return batch;
}

/// `axis` counted from the front. Throws IndexError if `shape` has no such axis.
int checked_axis(std::string_view operation, int64_t axis, const Shape& shape);
/// Throws ShapeError for a negative extent, or too many elements.
void require_valid(std::string_view operation, const Shape& shape);

} // namespace afx
