#include "ops/compose.hpp"
#include "ops/selection.hpp"

#include <afx/ops/view.hpp>

#include <algorithm>

namespace afx::detail {

using ops::Selection;

Value permuted(Value x, const Shape& axes) {
  if (axes.ndim() != x->shape.ndim())
    fail<ShapeError>("permute: axes {} do not match shape {}", text(axes), text(x->shape));
  Selection selection;
  AxisSet used = 0;
  for (const int64_t given : axes) {
    const int axis = checked_axis("permute", given, x->shape);
    if (contains(used, axis))
      fail<ValueError>("permute: axes {} name an axis of shape {} twice", text(axes),
                       text(x->shape));
    used |= 1U << axis;
    selection.walk(axis, 0, 1, x->shape[axis]);
  }
  return graph::view(std::move(x), selection.map, selection.shape);
}

Value transposed(Value x, bool conjugate) {
  if (conjugate && is_complex(x->type)) x = graph::sealed(graph::apply(Op::conj, {std::move(x)}));
  const int rank = x->shape.ndim();
  if (rank < 2) return x;
  Shape axes;
  for (int axis = 0; axis < rank; ++axis) axes.push_back(axis);
  std::swap(axes[rank - 2], axes[rank - 1]);
  return permuted(std::move(x), axes);
}

Value reshaped(Value x, const Shape& shape) {
  Shape resolved = shape;
  const auto* unknown = std::find(shape.begin(), shape.end(), -1);
  int64_t* const inferred =
      unknown == shape.end() ? nullptr : &resolved[static_cast<int>(unknown - shape.begin())];
  if (inferred != nullptr) *inferred = 1;
  if (std::count(shape.begin(), shape.end(), -1) > 1)
    fail<ShapeError>("reshape: shape {} has more than one -1", text(shape));
  require_valid("reshape", resolved);
  const int64_t known = resolved.elements();
  if (inferred != nullptr && known > 0) *inferred = x->size() / known;
  if (resolved.elements() != x->size() || (inferred != nullptr && known == 0))
    fail<ShapeError>("reshape: shape {} cannot become {}", text(x->shape), text(shape));
  return graph::reshape(std::move(x), resolved);
}

Value broadcasted(Value x, const Shape& shape) {
  require_valid("broadcast_to", shape);
  if (broadcast(x->shape, shape) != shape)
    fail<ShapeError>("broadcast_to: shape {} does not broadcast to {}", text(x->shape),
                     text(shape));
  const IndexMap map = IndexMap::broadcast(x->shape, shape);
  return graph::view(std::move(x), map, shape);
}

Value mirrored(Value x, const Over& over) {
  const AxisSet axes = ops::Reduced("flip", x->shape, over).axes;
  Selection selection;
  for (int axis = 0; axis < x->shape.ndim(); ++axis) {
    const int64_t extent = x->shape[axis];
    if (contains(axes, axis)) selection.walk(axis, extent - 1, -1, extent);
    else selection.walk(axis, 0, 1, extent);
  }
  return graph::view(std::move(x), selection.map, selection.shape);
}

Value without_unit_axes(Value x, const Over& over) {
  const ops::Reduced dropped("squeeze", x->shape, over);
  if (over.axes && dropped.count != 1)
    fail<ShapeError>("squeeze: axes {} of shape {} are not all of extent 1", text(*over.axes),
                     text(x->shape));
  const Shape shape = over.axes ? dropped.shape : squeezed(x->shape);
  return graph::reshape(std::move(x), shape);
}

Value with_unit_axis(Value x, Axis axis) {
  const int rank = x->shape.ndim() + 1;
  if (axis.index < -rank || axis.index >= rank)
    fail<IndexError>("axis {} is out of range for a new axis in shape {}", axis.index,
                     text(x->shape));
  return ops::with_axis(std::move(x), static_cast<int>(axis.index + rank) % rank);
}

std::vector<Value> equal_parts(const Value& x, std::int64_t count, Axis axis) {
  const int along = checked_axis("split", axis.index, x->shape);
  if (count <= 0 || x->shape[along] % count != 0)
    fail<ValueError>("split: axis {} of shape {} does not divide into {} equal parts", along,
                     text(x->shape), count);
  const int64_t length = x->shape[along] / count;
  std::vector<Value> parts(count);
  for (int64_t i = 0; i < count; ++i) parts[i] = ops::narrowed(x, along, i * length, length);
  return parts;
}

std::vector<Value> parts_between(const Value& x, std::span<const std::int64_t> cuts, Axis axis) {
  std::vector<Index> indices(checked_axis("split", axis.index, x->shape) + 1, slice());
  slice& range = indices.back().range;
  std::vector<Value> parts;
  for (std::size_t i = 0; i <= cuts.size(); ++i) {
    range = slice(range.stop, i < cuts.size() ? cuts[i] : slice::Bound());
    parts.push_back(indexed(x, indices));
  }
  return parts;
}

void spread_over_grid(std::span<Value> coordinates) {
  const int rank = count_of(coordinates);
  graph::Footprint grid;
  for (int i = 0; i < rank; ++i) {
    const int axis = rank > 1 && i < 2 ? 1 - i : i;
    Value& line = coordinates[i];
    line = ops::with_trailing_axes(graph::reshape(line, line->size()), rank - 1 - axis);
    grid.add("meshgrid", line->shape, line->device);
  }
  for (Value& line : coordinates) line = broadcasted(line, grid.shape());
}

} // namespace afx::detail
