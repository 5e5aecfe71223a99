#pragma once

#include "support/vocabulary.hpp"

#include <optional>
#include <string_view>

namespace afx {

struct Interval {
  int64_t low;
  int64_t high;
};

/// Where each element of an array lies, counted in elements.
struct Layout {
  Shape shape;
  Shape strides;
  int64_t offset = 0;

  static Layout row_major(const Shape& shape);

  bool is_row_major() const;
  /// Whether several indices name one element, as in a broadcast.
  bool repeats() const;
  /// The least and the greatest offset of an element.
  Interval reach() const;
  /// False only if the two certainly share no element.
  bool may_overlap(const Layout& other) const;
  /// The same elements in the same order under `new_shape`, if strides can say that.
  std::optional<Layout> reshaped(const Shape& new_shape) const;

  friend bool operator==(const Layout&, const Layout&) = default;
};

/// NumPy's rule. Empty if the shapes do not broadcast.
std::optional<Shape> broadcast(const Shape& a, const Shape& b);
/// Without the axes of extent 1.
Shape squeezed(const Shape& shape);
Shape reversed(const Shape& shape);
Shape joined(Shape front, const Shape& back);

// A matrix is the last two axes of a shape, and any before them are its batch.
inline int64_t rows_of(const Shape& shape) { return shape[shape.ndim() - 2]; }
inline int64_t columns_of(const Shape& shape) { return shape[shape.ndim() - 1]; }
Shape batch_of(const Shape& shape);

/// `axis` counted from the front. Throws IndexError if `shape` has no such axis.
int checked_axis(std::string_view operation, int64_t axis, const Shape& shape);
/// Throws ShapeError for a negative extent, or too many elements.
void require_valid(std::string_view operation, const Shape& shape);

} // namespace afx
