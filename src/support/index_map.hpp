#pragma once

#include "support/layout.hpp"

#include <boost/container/small_vector.hpp>

#include <span>

namespace afx {

/// An affine function from loop indices to the indices of an array. Slices, transposes, broadcasts
/// and diagonals are all such maps, and so is any chain of them. Equal maps compare equal.
class IndexMap {
public:
  static constexpr int constant = -1;

  /// index[axis] gains step * loop[loop], or just step where `loop` is `constant`.
  struct Link {
    int axis;
    int loop;
    SymInt step;

    bool is_offset() const { return loop == constant; }
    friend bool operator==(const Link&, const Link&) = default;
  };

  /// Axis i follows loop i.
  template <AnyShape S> static IndexMap identity(const S& shape) { return broadcast(shape, shape); }
  /// Reads an array of shape `from` with the indices of shape `to`.
  template <AnyShape S> static IndexMap broadcast(const S& from, const S& to) {
    IndexMap map;
    for (int axis = 0; axis < from.ndim(); ++axis)
      if (from[axis] != 1) map.links_.push_back({axis, axis + to.ndim() - from.ndim(), 1});
    return map;
  }

  void add(int axis, int loop, SymInt step);
  /// Likewise, for a link that comes after all the others.
  void append(int axis, int loop, int64_t step) {
    if (step != 0) links_.push_back({axis, loop, step});
  }
  void append(const IndexMap& other) {
    for (const Link& link : other.links_) links_.push_back(link);
  }

  std::span<const Link> links() const { return {links_.data(), links_.size()}; }

  /// This map, with its loop indices given by `inner`.
  IndexMap after(const IndexMap& inner) const;
  /// What loops of extents `shape` see of `source`.
  Layout applied_to(const Layout& source, const Shape& shape) const;
  SymLayout applied_to(const SymLayout& source, const SymShape& shape) const;

  friend bool operator==(const IndexMap&, const IndexMap&) = default;
  /// It needs no guard: maps are equivalent only if they are equal in every evaluation.
  friend std::strong_ordering operator<=>(const IndexMap& a, const IndexMap& b);

private:
  boost::container::small_vector<Link, 6> links_; ///< Sorted, with no zero step.
};

} // namespace afx
