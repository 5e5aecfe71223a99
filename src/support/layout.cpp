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
Interval span_of(const Layout& layout, int64_t period = 0) {
  Interval span{layout.offset, layout.offset};
  for (int axis = 0; axis < layout.shape.ndim(); ++axis) {
    const int64_t stride = layout.strides[axis];
    if (period != 0 && stride % period == 0) continue;
    (stride < 0 ? span.low : span.high) += stride * (layout.shape[axis] - 1);
  }
  return span;
}

/// Whether two layouts use different offsets modulo `period`, as two blocks of columns do.
bool interleave(const Layout& a, const Layout& b, int64_t period) {
  if (period == 0) return false;
  const Interval first = span_of(a, period);
  const Interval second = span_of(b, period);
  const int64_t gap = ((second.low - first.low) % period + period) % period;
  return first.high - first.low < gap && gap + second.high - second.low < period;
}

} // namespace

void Shape::push_back(std::int64_t extent) {
  if (ndim_ == max_ndim) fail<ShapeError>("an array has at most {} axes", max_ndim);
  (*this)[ndim_++] = extent;
}

std::int64_t Shape::elements() const {
  std::int64_t product = 1;
  for (const std::int64_t extent : *this)
    if (__builtin_mul_overflow(product, extent, &product))
      fail<ShapeError>("shape {} has too many elements", text(*this));
  return product;
}

Layout Layout::row_major(const Shape& shape) {
  Layout layout{shape, shape};
  int64_t stride = 1;
  for (int axis = shape.ndim() - 1; axis >= 0; --axis) {
    layout.strides[axis] = shape[axis] == 1 ? 0 : stride;
    stride *= shape[axis];
  }
  return layout;
}

bool Layout::is_row_major() const { return strides == row_major(shape).strides; }

bool Layout::repeats() const {
  for (int axis = 0; axis < shape.ndim(); ++axis)
    if (strides[axis] == 0 && shape[axis] > 1) return true;
  return false;
}

Interval Layout::reach() const { return span_of(*this); }

bool Layout::may_overlap(const Layout& other) const {
  const Interval mine = span_of(*this);
  const Interval theirs = span_of(other);
  if (mine.high < theirs.low || theirs.high < mine.low) return false;
  const auto separates = [&](int64_t stride) { return interleave(*this, other, std::abs(stride)); };
  return std::none_of(strides.begin(), strides.end(), separates) &&
         std::none_of(other.strides.begin(), other.strides.end(), separates);
}

std::optional<Layout> Layout::reshaped(const Shape& new_shape) const {
  Layout result{new_shape, new_shape, offset};
  // From the last axis, new axes are cut from a run of `left` evenly spaced elements.
  int axis = shape.ndim() - 1;
  int64_t left = 1;
  int64_t stride = 0;
  for (int target = new_shape.ndim() - 1; target >= 0; --target) {
    const int64_t extent = new_shape[target];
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

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  Shape result = a.ndim() >= b.ndim() ? a : b;
  const Shape& shorter = a.ndim() >= b.ndim() ? b : a;
  for (int axis = 0; axis < shorter.ndim(); ++axis) {
    int64_t& extent = result[result.ndim() - shorter.ndim() + axis];
    if (extent == 1) extent = shorter[axis];
    else if (shorter[axis] != 1 && shorter[axis] != extent) return std::nullopt;
  }
  return result;
}

Shape squeezed(const Shape& shape) {
  Shape result;
  for (const int64_t extent : shape)
    if (extent != 1) result.push_back(extent);
  return result;
}

Shape reversed(const Shape& shape) {
  Shape result;
  for (int axis = shape.ndim() - 1; axis >= 0; --axis) result.push_back(shape[axis]);
  return result;
}

Shape joined(Shape front, const Shape& back) {
  for (const int64_t extent : back) front.push_back(extent);
  return front;
}

Shape batch_of(const Shape& shape) {
  return std::span(shape.begin(), std::max(shape.ndim() - 2, 0));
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
