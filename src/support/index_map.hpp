#pragma once

#include "support/layout.hpp"

#include <compare>
#include <vector>

namespace afx {

/// An affine function from loop indices to the indices of an array. Slices, transposes, broadcasts
/// and diagonals are all such maps, and so is any chain of them. Equal maps compare equal.
class IndexMap {
public:
  /// index[axis] gains step * loop[loop], or just step where `loop` is `constant`.
  struct Link {
    int axis;
    int loop;
    int64_t step;

    friend auto operator<=>(const Link&, const Link&) = default;
  };
  static constexpr int constant = -1;

  /// Axis i follows loop i.
  static IndexMap identity(const Shape& shape);
  /// Reads an array of shape `from` with the indices of shape `to`.
  static IndexMap broadcast(const Shape& from, const Shape& to);

  void add(int axis, int loop, int64_t step);
  const std::vector<Link>& links() const { return links_; }

  /// This map, with its loop indices given by `inner`.
  IndexMap after(const IndexMap& inner) const;
  /// What loops of extents `shape` see of `source`.
  Layout applied_to(const Layout& source, const Shape& shape) const;

  friend auto operator<=>(const IndexMap&, const IndexMap&) = default;

private:
  std::vector<Link> links_; ///< Sorted, with no zero step.
};

} // namespace afx
