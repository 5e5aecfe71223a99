#include "transforms/algebra.hpp"

#include "ops/gather.hpp"
#include "support/number.hpp"

namespace afx::transforms {

Value summed_to(Value x, const Shape& shape) {
  if (x->shape == shape) return x;
  const int extra = x->shape.ndim() - shape.ndim();
  Shape axes;
  for (int axis = 0; axis < x->shape.ndim(); ++axis)
    if (axis < extra || shape[axis - extra] == 1) axes.push_back(axis);
  Reduced over("", x->shape, {axes});
  over.shape = shape;
  return fold(ir::Reducer::sum, std::move(x), over);
}

Shape collapsed(Shape shape, AxisSet axes) {
  for (int axis = 0; axis < shape.ndim(); ++axis)
    if (contains(axes, axis)) shape[axis] = 1;
  return shape;
}

Shape listed(AxisSet axes) {
  Shape list;
  for (int axis = 0; axes >> axis != 0; ++axis)
    if (contains(axes, axis)) list.push_back(axis);
  return list;
}

Value moved_axis(Value x, int from, int to) {
  SmallVector<int64_t> order;
  for (int axis = 0; axis < x->shape.ndim(); ++axis)
    if (axis != from) order.push_back(axis);
  order.insert(order.begin() + to, from);
  return permuted(std::move(x), order);
}

Value shifted(const Value& x, int axis, int64_t places, int filler) {
  Shape before = x->shape;
  for (int other = 0; other < before.ndim(); ++other) before[other] = 0;
  before[axis] = std::max<int64_t>(places, 0);
  return padded_to(narrowed(x, axis, before[axis] - places, x->shape[axis] - std::abs(places)),
                   before, x->shape, cast_number(filler, x->type));
}

Value resized(Value x, const Shape& shape) {
  Shape before = shape;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    before[axis] = 0;
    if (x->shape[axis] > shape[axis]) x = narrowed(std::move(x), axis, 0, shape[axis]);
  }
  const Number zero = cast_number(0, x->type);
  return x->shape == shape ? x : padded_to(std::move(x), before, shape, zero);
}

detail::Compressed with_entries(const whole::SparseProduct& product, Value entries) {
  detail::Compressed matrix = *product.pattern;
  matrix.values = std::move(entries);
  return matrix;
}

} // namespace afx::transforms
