#pragma once

#include "support/layout.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <compare>
#include <span>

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
  std::span<const Link> links() const { return {links_.data(), links_.size()}; }

  /// This map, with its loop indices given by `inner`.
  IndexMap after(const IndexMap& inner) const;
  /// What loops of extents `shape` see of `source`.
  Layout applied_to(const Layout& source, const Shape& shape) const;

  friend bool operator==(const IndexMap&, const IndexMap&) = default;
  friend std::strong_ordering operator<=>(const IndexMap& a, const IndexMap& b) {
    return std::lexicographical_compare_three_way(a.links().begin(), a.links().end(),
                                                  b.links().begin(), b.links().end());
  }

private:
  boost::container::small_vector<Link, 8> links_; ///< Sorted, with no zero step.
};

} // namespace afx
