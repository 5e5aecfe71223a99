#include "operands.hpp"

#include "shapes.hpp"

#include <algorithm>

namespace bench::random {
namespace {

Ref whole_input(Dice& /*dice*/, DType type, const Shape& shape) { return input(type, shape); }

Ref flat_input(Dice& /*dice*/, DType type, const Shape& shape) {
  return shape.ndim() == 1 ? input(type, shape) : reshaped(input(type, shape.elements()), shape);
}

Ref sliced_input(Dice& dice, DType type, const Shape& shape) {
  const int axis = dice.below(shape.ndim());
  const int step = dice.pick({1, 1, 2, 2, 3, 4});
  const int start = step == 1 ? dice.pick({1, 2, 3, 16}) : dice.below(step);
  const int64_t extent = step == 1 ? shape[axis] + 2 * start : shape[axis] * step;
  return sliced(input(type, with_extent(shape, axis, extent)), axis, start, shape[axis], step);
}

Ref permuted_input(Dice& dice, DType type, const Shape& shape) {
  if (shape.ndim() == 1) return flipped(input(type, shape), 0);
  const Shape axes = draw_permutation(dice, shape.ndim());
  Shape stored = shape;
  for (int axis = 0; axis < shape.ndim(); ++axis)
    stored[static_cast<int>(axes[axis])] = shape[axis];
  return permuted(input(type, stored), axes);
}

Ref gathered_input(Dice& dice, DType type, const Shape& shape) {
  const int axis = dice.below(shape.ndim());
  const int64_t count = shape[axis];
  const int64_t extent =
      dice.pick({std::min<int64_t>(count, 256), count / 4 + 2, count, 2 * count});
  const DType index = dice.pick({DType::int32, DType::int64});
  const Ref table = input(type, with_extent(shape, axis, extent));
  return dice.one_in(3) ? taken_along(table, input(index, shape, extent), axis)
                        : taken(table, input(index, count, extent), axis);
}

/// An input whose extent is 1 on these axes. Leading ones are left out, as a user would.
Ref input_across(DType type, const Shape& shape, const Shape& axes) {
  Shape rest;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) rest.push_back(shape[axis]);
    else if (rest.ndim() > 0) rest.push_back(1);
  }
  return input(type, rest.ndim() == 0 ? Shape(1) : rest);
}

} // namespace

DType draw_type(Dice& dice) {
  using enum DType;
  return dice.weighted<DType>({{24, float32},
                               {5, float64},
                               {2, float16},
                               {2, bfloat16},
                               {1, int8},
                               {2, uint8},
                               {2, int32},
                               {1, int64},
                               {2, complex64}});
}

Ref draw_operand(Dice& dice, DType type, const Shape& shape) {
  if (shape.ndim() == 0) return input(type, shape);
  return dice.weighted<decltype(&whole_input)>({{13, whole_input},
                                                {1, flat_input},
                                                {2, sliced_input},
                                                {2, permuted_input},
                                                {2, gathered_input}})(dice, type, shape);
}

Ref draw_broadcast(Dice& dice, DType type, const Shape& shape) {
  if (shape.ndim() < 2) return input(type, shape);
  Shape others;
  const int kept = dice.below(shape.ndim());
  for (int axis = 0; axis < shape.ndim(); ++axis)
    if (axis != kept) others.push_back(axis);
  return input_across(type, shape, dice.one_in(3) ? Shape(kept) : others);
}

Ref draw_outer(Dice& dice, DType type, const Shape& shape) {
  const int first = dice.below(shape.ndim() - 1);
  const Op op = dice.pick({Op::add, Op::multiply});
  return apply(op, {input_across(type, shape, first + 1), input_across(type, shape, first)});
}

} // namespace bench::random
