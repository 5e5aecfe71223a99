#pragma once

#include "support/index_map.hpp"

#include <optional>

// Index maps that read an array of shape `from` with the indices of shape `to`, in row-major order.
// The shapes have the same number of elements, and it is not zero.

namespace afx {

/// The map of a reshape that only splits axes, or adds or drops those of extent 1.
template <AnyShape S> std::optional<IndexMap> splitting_map(const S& from, const S& to) {
  IndexMap map;
  int loop = to.ndim();
  for (int axis = from.ndim() - 1; axis >= 0; --axis) {
    typename BasicLayout<S>::Int step = 1;
    while (step < from[axis]) {
      if (to[--loop] != 1) map.add(axis, loop, step);
      step *= to[loop];
    }
    if (step != from[axis]) return std::nullopt;
  }
  return map;
}

/// The map of any other reshape, for a flat view: one index runs over all the elements.
template <AnyShape S> IndexMap flat_map(const S& from, const S& to) {
  int last = from.ndim() - 1;
  while (from[last] == 1) --last;
  const S strides = BasicLayout<S>::row_major(to).strides;
  IndexMap map;
  for (int loop = 0; loop < to.ndim(); ++loop)
    if (to[loop] != 1) map.add(last, loop, strides[loop]);
  return map;
}

} // namespace afx
