#pragma once

#include "graph/node.hpp"

#include <afx/expr/index.hpp>

namespace afx::ops {

/// An index array, or a mask, and the first axis that it runs along.
struct Pick {
  int axis;
  graph::Value array;
  int source_axis = 0; ///< That axis, in Selection::indexed.

  bool is_mask() const { return array->type == DType::boolean; }
};

using Picks = runtime::SmallVector<Pick, 2>;

/// What a list of indices means for one shape: a view, from which arrays may then pick.
struct Selection {
  IndexMap map;
  Shape shape;
  std::optional<Shape> indexed = {}; ///< What the indices were applied to, if there are picks.
  Picks picks = {};
  /// The axis of the result at which those of the index arrays start.
  int picks_at = 0;

  /// Adds an axis that walks along one of the source.
  void walk(int axis, int64_t start, int64_t step, int64_t count);
};

/// By NumPy's rules. Throws IndexError for what does not fit the shape.
Selection select(const Shape& shape, std::span<const detail::Index> indices);

/// Whether they are only positions, ranges and new axes, and not too many. Most indices are.
inline bool are_simple(std::span<const detail::Index> indices, const Shape& source) {
  using Form = detail::Index::Form;
  int axes = 0;
  for (const detail::Index& index : indices) {
    if (index.form == Form::range || index.form == Form::position) ++axes;
    else if (index.form != Form::new_axis) return false;
  }
  return axes <= source.ndim();
}

/// As select(), for such indices. It adds to a map and a shape that are empty.
void select_simply(const Shape& source, std::span<const detail::Index> indices, IndexMap& map,
                   Shape& shape);

} // namespace afx::ops
