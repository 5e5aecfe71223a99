#pragma once

#include "graph/node.hpp"

#include <afx/expr/index.hpp>

#include <vector>

namespace afx::ops {

/// An index array, or a mask, and the first axis that it runs along.
struct Pick {
  int axis;
  graph::Value array;
  int source_axis = 0; ///< That axis, in Selection::indexed.

  bool is_mask() const { return array->type == DType::boolean; }
};

/// What a list of indices means for one shape: a view, from which arrays may then pick.
struct Selection {
  IndexMap map;
  Shape shape;
  Shape indexed = {}; ///< What the indices were applied to.
  std::vector<Pick> picks = {};
  /// The axis of the result at which those of the index arrays start.
  int picks_at = 0;

  /// Adds an axis that walks along one of the source.
  void walk(int axis, int64_t start, int64_t step, int64_t count);
};

/// By NumPy's rules. Throws IndexError for what does not fit the shape.
Selection select(const Shape& shape, std::span<const detail::Index> indices);

} // namespace afx::ops
