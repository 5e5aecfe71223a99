#pragma once

#include "support/sym_int.hpp"

#include <boost/container/small_vector.hpp>

#include <algorithm>
#include <concepts>

namespace afx {

/// A Shape whose extents are SymInts.
class SymShape {
public:
  SymShape() = default;
  template <std::convertible_to<SymInt>... Extents>
    requires(sizeof...(Extents) > 0)
  SymShape(Extents... extents) : extents_{SymInt(extents)...} {}

  int ndim() const { return count_of(extents_); }
  SymInt elements() const {
    SymInt product = 1;
    for (const SymInt extent : *this) product *= extent;
    return product;
  }

  SymInt operator[](int axis) const { return extents_[axis]; }
  SymInt& operator[](int axis) { return extents_[axis]; }
  const SymInt* begin() const { return extents_.data(); }
  const SymInt* end() const { return begin() + ndim(); }
  void push_back(SymInt extent) { extents_.push_back(extent); }

  Shape with(SizeValues value_of) const {
    Shape shape;
    for (const SymInt extent : *this) shape.push_back(value_of(extent));
    return shape;
  }
  /// See SymInt::hint().
  Shape hint() const { return with({}); }

  friend bool operator==(const SymShape& a, const SymShape& b) { return std::ranges::equal(a, b); }

private:
  boost::container::small_vector<SymInt, 4> extents_;
};

template <class S>
concept AnyShape = std::same_as<S, Shape> || std::same_as<S, SymShape>;

/// int64_t or SymInt.
template <AnyShape S> using ExtentOf = decltype(S().elements());

} // namespace afx
