#pragma once

#include <afx/core/dtype.hpp>

#include <array>
#include <cstdint>
#include <iosfwd>
#include <iterator>

namespace afx {

/// The extents of an array, outermost first.
class Shape {
public:
  static constexpr int max_ndim = 16;

  Shape() = default;

  template <detail::Integer... Extents>
    requires(sizeof...(Extents) > 0)
  Shape(Extents... extents) {
    (push_back(static_cast<std::int64_t>(extents)), ...);
  }

  /// From extents known at run time, such as a std::vector.
  template <class Range>
    requires detail::Integer<std::iter_value_t<decltype(std::declval<const Range&>().begin())>>
  Shape(const Range& extents) {
    for (const auto extent : extents) push_back(static_cast<std::int64_t>(extent));
  }

  int ndim() const { return ndim_; }
  /// The product of the extents.
  std::int64_t elements() const;

  std::int64_t operator[](int axis) const { return begin()[axis]; }
  std::int64_t& operator[](int axis) { return extents_[static_cast<std::size_t>(axis)]; }
  const std::int64_t* begin() const { return extents_.data(); }
  const std::int64_t* end() const { return begin() + ndim_; }

  /// Adds an innermost axis. Throws ShapeError past max_ndim.
  void push_back(std::int64_t extent) {
    if (ndim_ == max_ndim) refuse_axis();
    (*this)[ndim_++] = extent;
  }

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.ndim_ != b.ndim_) return false;
    for (int axis = 0; axis < a.ndim_; ++axis)
      if (a[axis] != b[axis]) return false;
    return true;
  }
  /// As Python prints a tuple: `(2, 3)`, `(5,)`, `()`.
  friend std::ostream& operator<<(std::ostream& out, const Shape& shape);

private:
  [[noreturn]] static void refuse_axis();

  int ndim_ = 0;
  std::array<std::int64_t, max_ndim> extents_{};
};

} // namespace afx
