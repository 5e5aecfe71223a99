#include "ops/compose.hpp"

#include "graph/checks.hpp"
#include "graph/inherit.hpp"
#include "runtime/context.hpp"
#include "runtime/lock.hpp"
#include "support/number.hpp"

#include <algorithm>

namespace afx::ops {

Value narrowed(Value x, int axis, int64_t start, int64_t count) {
  Shape shape = x->shape;
  shape[axis] = count;
  IndexMap map = IndexMap::identity(shape);
  map.add(axis, IndexMap::constant, start);
  return graph::view(std::move(x), map, shape);
}

Value with_axis(Value x, int axis) {
  graph::SmallVector<int64_t> extents(x->shape.begin(), x->shape.end());
  extents.insert(extents.begin() + axis, 1);
  return graph::reshape(std::move(x), extents);
}

Value with_trailing_axes(Value x, int count) {
  Shape shape = x->shape;
  for (; count > 0; --count) shape.push_back(1);
  return graph::reshape(std::move(x), shape);
}

Value slice_at(const Value& x, int axis, int64_t position) {
  graph::SmallVector<detail::Index, 4> indices(axis, slice());
  indices.emplace_back(position);
  return indexed(x, {indices.data(), indices.size()});
}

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
  graph::SmallVector<int64_t> order;
  for (int axis = 0; axis < x->shape.ndim(); ++axis)
    if (axis != from) order.push_back(axis);
  order.insert(order.begin() + to, from);
  return permuted(std::move(x), order);
}

Value positions(const Shape& shape, int axis, Device device) {
  Shape line(shape[axis]);
  for (int later = axis + 1; later < shape.ndim(); ++later) line.push_back(1);
  return graph::iota(line, device);
}

Value diagonal_distance(int64_t rows, int64_t columns, Device device) {
  return apply(Op::subtract, {graph::iota({rows, 1}, device), graph::iota(columns, device)});
}

Value triangle(Value x, Op side, int64_t offset) {
  const int last = x->shape.ndim() - 1;
  const Value distance = diagonal_distance(x->shape[last - 1], x->shape[last], x->device);
  return apply(Op::where,
               {apply(side, {distance, -std::max(offset, -INT64_MAX)}), std::move(x), false});
}

Value zeros(DType type, const Shape& shape, Device device) {
  return graph::constant(cast_number(0, type), shape, device);
}

Value as_array(const Argument& operand, DType type, Device device) {
  return operand.is_plain() ? graph::constant(convert(operand.number, type), {}, device)
                            : operand.value;
}

Value widened(Value x) {
  return is_half(x->type) ? cast(std::move(x), DType::float32) : std::move(x);
}

Value fitted(std::string_view operation, Value source, const Shape& shape) {
  const Shape given = source->shape;
  const int extra = std::max(given.ndim() - shape.ndim(), 0);
  const Shape trimmed(std::span(given.begin() + extra, given.end()));
  if (std::count(given.begin(), given.begin() + extra, 1) != extra ||
      broadcast(trimmed, shape) != shape)
    fail<ShapeError>("{}: shape {} does not broadcast to the selection's shape {}", operation,
                     text(given), text(shape));
  return graph::reshape(std::move(source), trimmed);
}

Value without_checks(Value x) {
  const runtime::Lock lock;
  Value fresh = graph::copy(std::move(x));
  fresh->checks = nullptr;
  return fresh;
}

Value fails_if(const Value& x, const Value& condition, const std::function<void(int64_t)>& raise) {
  if (condition->size() == 0) return x;
  return graph::checked(x, fold_all(ir::Reducer::max, condition), raise);
}

bool holds_for_all(Value condition) {
  return condition->size() == 0 ||
         item_of<bool>(without_checks(fold_all(ir::Reducer::min, std::move(condition))));
}

Reduced::Reduced(std::string_view operation, const Shape& input, const detail::Over& over) {
  AxisSet chosen = over.axes ? 0 : ~AxisSet{0};
  for (const int64_t given : over.axes.value_or(Shape())) {
    const int axis = checked_axis(operation, given, input);
    if (contains(chosen, axis))
      fail<ValueError>("{}: axis {} is given twice for shape {}", operation, axis, text(input));
    chosen |= 1U << axis;
  }
  for (int axis = 0; axis < input.ndim(); ++axis) {
    const bool is_reduced = contains(chosen, axis);
    if (!is_reduced || over.keepdims) shape.push_back(is_reduced ? 1 : input[axis]);
    if (is_reduced) count *= input[axis];
    if (is_reduced && input[axis] != 1) axes |= 1U << axis;
  }
}

Value fold(ir::Reducer reducer, Value x, const Reduced& over) {
  using ir::Reducer;
  x = widened(std::move(x));
  if (over.count > 1) return graph::reduce(reducer, std::move(x), over.axes, over.shape);

  const DType type = ir::result_type(reducer, x->type);
  if (over.count == 0)
    return graph::inheriting(
        graph::constant(cast_number(reducer == Reducer::prod, type), over.shape, x->device), {x});
  x = graph::reshape(std::move(x), over.shape);
  return gives_position(reducer) ? apply(Op::multiply, {graph::cast(x, type), 0}) : x;
}

std::vector<Value> fold_to_pair(ir::Reducer reducer, Value x, const Reduced& over) {
  x = widened(std::move(x));
  if (over.count > 1) return graph::reduce_to_pair(reducer, std::move(x), over.axes, over.shape);
  const Value only = cast(fold(ir::Reducer::sum, std::move(x), over), DType::float64);
  const Value scale = graph::constant(1.0, over.shape, only->device);
  return {reducer == ir::Reducer::moments ? only : scale, abs(only) * 0};
}

DType widest_cheap_type(const Value& x) {
  // The processes that share an array must record the same steps, whatever their devices.
  const bool widens = x->is_split || runtime::planned_profile(x->device).has_fast_doubles;
  return promote(x->type, widens ? DType::float64 : DType::float32);
}

Value fold_along(int axis, ir::Reducer reducer, Value x, bool keepdims) {
  const Reduced over("", x->shape, {Shape(axis), keepdims});
  return fold(reducer, std::move(x), over);
}

Value fold_all(ir::Reducer reducer, Value x) {
  const Reduced over("", x->shape, {});
  return fold(reducer, std::move(x), over);
}

Value contracted(Value a, Value b, const Reduced& over) {
  const DType type = promote(a->type, b->type);
  const DType wide = is_half(type) ? DType::float32 : type;
  Value terms =
      apply(Op::multiply, {graph::cast(std::move(a), wide), graph::cast(std::move(b), wide)});
  Value total = fold(ir::Reducer::sum, std::move(terms), over);
  return graph::sealed(graph::cast(std::move(total), type));
}

Value binary_size(const Value& x) {
  const Value power = exponent(x);
  const Value rest = apply(Op::log2, {abs(scalbn(x, 0 - power))});
  return cast(power, DType::float64) + where(isfinite(rest), rest, 0);
}

} // namespace afx::ops
