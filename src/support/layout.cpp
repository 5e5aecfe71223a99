#include "support/layout.hpp"

#include "support/text.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace afx {
namespace {

/// Keeps every byte count and offset well inside 64 bits.
constexpr int64_t max_elements = int64_t{1} << 56;

/// The offsets that a layout spans. Axes whose stride is a multiple of `period` are left out.
template <class S> auto span_of(const BasicLayout<S>& layout, ExtentOf<S> period = 0) {
  typename BasicLayout<S>::Interval span{layout.offset, layout.offset};
  for (int axis = 0; axis < layout.shape.ndim(); ++axis) {
    const auto stride = layout.strides[axis];
    if (period != 0 && stride % period == 0) continue;
    (stride < 0 ? span.low : span.high) += stride * (layout.shape[axis] - 1);
  }
  return span;
}

/// Positive if two layouts use different offsets modulo `period`, as two blocks of columns do.
template <class S>
ExtentOf<S> interleaving(const BasicLayout<S>& a, const BasicLayout<S>& b, ExtentOf<S> period) {
  using std::min;
  if (period == 0 || period == 1) return 0;
  const auto first = span_of(a, period);
  const auto second = span_of(b, period);
  const auto gap = ((second.low - first.low) % period + period) % period;
  return min(gap - (first.high - first.low), period - gap - (second.high - second.low));
}

} // namespace

void Shape::refuse_axis() { fail<ShapeError>("an array has at most {} axes", max_ndim); }

std::int64_t Shape::elements() const {
  std::int64_t product = 1;
  for (const std::int64_t extent : *this)
    if (__builtin_mul_overflow(product, extent, &product))
      fail<ShapeError>("shape {} has too many elements", text(*this));
  return product;
}

template <AnyShape S> BasicLayout<S> BasicLayout<S>::row_major(const S& shape) {
  BasicLayout layout{shape, shape};
  Int stride = 1;
  for (int axis = shape.ndim() - 1; axis >= 0; --axis) {
    layout.strides[axis] = shape[axis] == 1 ? 0 : stride;
    stride *= shape[axis];
  }
  return layout;
}

template <AnyShape S> bool BasicLayout<S>::is_row_major() const {
  return strides == row_major(shape).strides;
}

template <AnyShape S> bool BasicLayout<S>::repeats() const {
  for (int axis = 0; axis < shape.ndim(); ++axis)
    if (strides[axis] == 0 && shape[axis] > 1) return true;
  return false;
}

template <AnyShape S> auto BasicLayout<S>::reach() const -> Interval { return span_of(*this); }

template <AnyShape S> auto BasicLayout<S>::separation_from(const BasicLayout& other) const -> Int {
  using std::abs, std::max;
  const Interval mine = reach();
  const Interval theirs = other.reach();
  Int separation = max(theirs.low - mine.high, mine.low - theirs.high);
  for (const S* steps : {&strides, &other.strides})
    for (const Int stride : *steps)
      separation = max(separation, interleaving(*this, other, abs(stride)));
  return separation;
}

template <AnyShape S> bool BasicLayout<S>::is_apart_or_same(const BasicLayout& other) const {
  using std::abs, std::max;
  const Int sameness =
      shape == other.shape && strides == other.strides ? 1 - abs(offset - other.offset) : 0;
  return max(separation_from(other), sameness) > 0;
}

template <AnyShape S>
std::optional<BasicLayout<S>> BasicLayout<S>::reshaped(const S& new_shape) const {
  BasicLayout result{new_shape, new_shape, offset};
  // From the last axis, new axes are taken from a run of `left` evenly spaced elements.
  int axis = shape.ndim() - 1;
  Int left = 1;
  Int stride = 0;
  for (int target = new_shape.ndim() - 1; target >= 0; --target) {
    const Int extent = new_shape[target];
    for (; left % extent != 0; --axis) {
      if (shape[axis] == 1) continue;
      if (left == 1) stride = strides[axis];
      else if (strides[axis] != stride * left) return std::nullopt;
      left *= shape[axis];
    }
    result.strides[target] = extent == 1 ? 0 : stride;
    stride *= extent;
    left /= extent;
  }
  return result;
}

template struct BasicLayout<Shape>;
template struct BasicLayout<SymShape>;

Shape joined(Shape front, const Shape& back) {
  for (const int64_t extent : back) front.push_back(extent);
  return front;
}

int checked_axis(std::string_view operation, int64_t axis, const Shape& shape) {
  if (axis < -shape.ndim() || axis >= shape.ndim())
    fail<IndexError>("{}: axis {} is out of range for shape {}", operation, axis, text(shape));
  return static_cast<int>(axis < 0 ? axis + shape.ndim() : axis);
}

void require_valid(std::string_view operation, const Shape& shape) {
  int64_t product = 1;
  for (const int64_t extent : shape) {
    if (extent < 0) fail<ShapeError>("{}: shape {} has a negative extent", operation, text(shape));
    if (__builtin_mul_overflow(product, std::max<int64_t>(extent, 1), &product) ||
        product > max_elements)
      fail<ShapeError>("{}: shape {} has more than 2^56 elements", operation, text(shape));
  }
}

} // namespace afx
