#include "graph/checks.hpp"
#include "ops/gather.hpp"
#include "ops/windows.hpp"

#include <afx/ops/rearrange.hpp>

#include <algorithm>

namespace afx {

using namespace ops;

namespace {

/// Indices that must lie in [0, extent): negative ones do not count from the end here.
Value natural_indices(const char* operation, const Value& given, int64_t extent,
                      const Shape& shape) {
  if (is_inexact(given->type) || given->type == DType::boolean)
    fail<ValueError>("{}: indices are integers, and not {}", operation, text(given->type));
  const Value index = as_int64(given);
  return fails_if<IndexError>(
      index, (index < 0) | (index >= extent),
      fmt::format("{}: an index is out of range for shape {}", operation, text(shape)));
}

} // namespace

detail::ArrayList::ArrayList(std::initializer_list<AnyArray> items) {
  for (const AnyArray& item : items) {
    if (item.value.get() == nullptr) throw ValueError("a list of arrays has {} in it");
    values.push_back(item.value);
  }
}

Value detail::with_axes_moved(const Value& x, const Shape& from, const Shape& to) {
  if (from.ndim() != to.ndim())
    fail<ValueError>("moveaxis: axes {} and places {} differ in number", text(from), text(to));
  std::vector<int64_t> order(x->shape.ndim(), -1);
  AxisSet moved = 0;
  for (int i = 0; i < from.ndim(); ++i) {
    const int axis = checked_axis("moveaxis", from[i], x->shape);
    if (std::exchange(order[checked_axis("moveaxis", to[i], x->shape)], axis) >= 0 ||
        contains(moved, axis))
      fail<ValueError>("moveaxis: {} to {} names an axis twice", text(from), text(to));
    moved |= 1U << axis;
  }
  for (int axis = 0; axis < x->shape.ndim(); ++axis)
    if (!contains(moved, axis)) *std::ranges::find(order, -1) = axis;
  return permuted(x, order);
}

Value detail::with_axes_swapped(const Value& x, Axis a, Axis b) {
  const int first = checked_axis("swapaxes", a.index, x->shape);
  const int second = checked_axis("swapaxes", b.index, x->shape);
  return first == second ? x : with_axes_moved(x, {first, second}, {second, first});
}

Value detail::stacked_as(Stacking how, std::vector<Value> pieces) {
  for (Value& piece : pieces) {
    if (piece->shape.ndim() == 0) piece = with_axis(std::move(piece), 0);
    if (piece->shape.ndim() == 1 && how != Stacking::hstack)
      piece = with_axis(std::move(piece), how == Stacking::vstack ? 0 : 1);
  }
  const bool is_first = how == Stacking::vstack || pieces.empty() || pieces[0]->shape.ndim() == 1;
  return concatenated(std::move(pieces), is_first ? 0 : 1);
}

std::vector<Value> detail::unstacked(const Value& x, Axis axis) {
  const int along = checked_axis("unstack", axis.index, x->shape);
  std::vector<Value> slices(x->shape[along]);
  for (int64_t i = 0; i < x->shape[along]; ++i) slices[i] = slice_at(x, along, i);
  return slices;
}

Shape detail::common_shape(const Shape& a, const Shape& b) {
  const std::optional<Shape> common = broadcast(a, b);
  if (!common) fail<ShapeError>("shapes {} and {} do not broadcast", text(a), text(b));
  for (const Shape& shape : {a, b, *common}) require_valid("broadcast_shapes", shape);
  return *common;
}

void detail::broadcast_together(std::span<Value> arrays) {
  Shape common;
  for (const Value& x : arrays) common = common_shape(common, x->shape);
  for (Value& x : arrays) x = broadcasted(std::move(x), common);
}

Value detail::windows_of(const Value& x, const Shape& window, const Over& over) {
  const char* name = "sliding_window_view";
  if (window.ndim() != (over.axes ? over.axes->ndim() : x->shape.ndim()))
    fail<ShapeError>("{}: window {} does not have an extent for each {} of shape {}", name,
                     text(window), over.axes ? "given axis" : "axis", text(x->shape));
  std::vector<Window> windows(window.ndim());
  for (int i = 0; i < window.ndim(); ++i)
    windows[i] = {over.axes ? checked_axis(name, (*over.axes)[i], x->shape) : i, window[i]};
  return slid(name, x, windows);
}

Value detail::rolled(Value x, const Shape& shifts, const Shape& axes) {
  if (shifts.ndim() != 1 && shifts.ndim() != axes.ndim())
    fail<ValueError>("roll: shifts {} and axes {} differ in number", text(shifts), text(axes));
  for (int i = 0; i < axes.ndim(); ++i)
    x = rolled(x, shifts[i % shifts.ndim()], checked_axis("roll", axes[i], x->shape));
  return x;
}

std::vector<Value> detail::unravelled(const Value& positions, const Shape& shape) {
  require_valid("unravel_index", shape);
  Value rest = natural_indices("unravel_index", positions, shape.elements(), shape);
  std::vector<Value> along(shape.ndim());
  for (int axis = shape.ndim() - 1; axis >= 0; --axis) {
    const int64_t extent = std::max<int64_t>(shape[axis], 1);
    along[axis] = graph::sealed(divided(Op::fmod, rest, extent, shape.elements()));
    rest = divided(Op::divide, rest, extent, shape.elements());
  }
  return along;
}

Value detail::ravelled(const ArrayList& indices, const Shape& shape) {
  const char* name = "ravel_multi_index";
  require_valid(name, shape);
  if (shape.ndim() == 0 || count_of(indices.values) != shape.ndim())
    fail<ShapeError>("{}: {} index arrays do not suit shape {}", name, indices.values.size(),
                     text(shape));
  Value position = natural_indices(name, indices.values[0], shape[0], shape);
  for (int axis = 1; axis < shape.ndim(); ++axis)
    position =
        position * shape[axis] + natural_indices(name, indices.values[axis], shape[axis], shape);
  return graph::sealed(std::move(position));
}

Value detail::index_grids(DType type, const Shape& shape) {
  const Device device = default_device();
  require_valid("indices", joined(shape.ndim(), shape));
  if (shape.ndim() == 0) return ops::zeros(type, 0, device);
  std::vector<Value> grids(shape.ndim());
  for (int axis = 0; axis < shape.ndim(); ++axis)
    grids[axis] = broadcasted(ops::cast(positions(shape, axis, device), type), shape);
  return stacked(std::move(grids), 0);
}

Value detail::powers_of(double base, DType type, const Value& exponents) {
  return graph::sealed(ops::cast(ops::apply(Op::pow, {base, exponents}), type));
}

Array<std::int64_t> ravel_multi_index(const detail::ArrayList& indices, const Shape& shape) {
  return detail::like<Array<std::int64_t>>(detail::ravelled(indices, shape));
}

} // namespace afx
