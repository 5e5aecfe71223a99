#pragma once

// A selection by a mask has a shape that must be read from the device. So it is only promised, and
// is made when its shape or its elements are really needed. Until then elementwise work, writes and
// reductions go on with all the elements, beside the mask.

#include "graph/node.hpp"

#include <functional>

struct afx::detail::Promise {
  /// Takes the selected elements out of an array like `whole`. It waits.
  std::function<Value(const Value&)> compact;
  Value whole; ///< Null once the promise is kept.
  /// Null if the selection has further index arrays, and so has to be made for any use.
  Value mask = {};
  int axis = 0; ///< Of `whole`, where those of the mask start.

  int later_axes() const { return whole->shape.ndim() - axis - mask->shape.ndim(); }
  /// Whether an array broadcasts to each selected item, and so is the same for all of them.
  bool is_shared_by_items(const Shape& shape) const;
  /// Whether the two select the same places of arrays of one shape.
  bool selects_like(const Promise& other) const;
};

namespace afx::graph {

/// The promise of a handle, if it has one mask and has not been kept.
std::optional<detail::Promise> masked_in(const detail::Handle& handle);

} // namespace afx::graph
