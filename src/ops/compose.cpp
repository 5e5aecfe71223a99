#include "ops/compose.hpp"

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
  std::vector<int64_t> extents(x->shape.begin(), x->shape.end());
  extents.insert(extents.begin() + axis, 1);
  return graph::reshape(std::move(x), extents);
}

Value diagonal(Value x, int64_t offset) {
  const int rows = x->shape.ndim() - 2;
  const int64_t first_row = std::clamp<int64_t>(-std::max(offset, -INT64_MAX), 0, x->shape[rows]);
  const int64_t first_column = std::clamp<int64_t>(offset, 0, x->shape[rows + 1]);
  Shape shape(std::span(x->shape.begin(), rows));
  shape.push_back(std::min(x->shape[rows] - first_row, x->shape[rows + 1] - first_column));
  IndexMap map = IndexMap::identity(shape);
  if (shape[rows] != 1) map.add(rows + 1, rows, 1);
  map.add(rows, IndexMap::constant, first_row);
  map.add(rows + 1, IndexMap::constant, first_column);
  return graph::view(std::move(x), map, shape);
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
  if (is_half(x->type)) x = graph::cast(std::move(x), DType::float32);
  if (over.count > 1) return graph::reduce(reducer, std::move(x), over.axes, over.shape);

  const DType type = ir::result_type(reducer, x->type);
  if (over.count == 0)
    return graph::constant(cast_number(reducer == Reducer::prod, type), over.shape, x->device);
  x = graph::reshape(std::move(x), over.shape);
  if (reducer == Reducer::deviation) return graph::cast(apply(Op::subtract, {x, x}), type);
  if (reducer == Reducer::argmin || reducer == Reducer::argmax)
    return apply(Op::multiply, {graph::cast(x, type), 0});
  return x;
}

Value fold_all(ir::Reducer reducer, Value x) {
  const Reduced over("", x->shape, {});
  return fold(reducer, std::move(x), over);
}

} // namespace afx::ops
