#include "ops/gather.hpp"

#include "graph/checks.hpp"
#include "graph/inherit.hpp"
#include "graph/observe.hpp"
#include "support/number.hpp"

#include <afx/ops/gather.hpp>

#include <algorithm>

namespace afx {

using namespace ops;

namespace {

std::optional<std::pair<int64_t, int64_t>> known_bounds(const Value& x) {
  const runtime::Lock lock;
  return x->notes != nullptr ? x->notes->bounds : std::nullopt;
}

} // namespace

Value ops::as_int64(const Value& x) {
  return cast(x->type == DType::uint64 ? minimum(x, INT64_MAX) : x, DType::int64);
}

Value ops::checked_indices(const char* operation, const Value& indices, int axis,
                           const Shape& shape) {
  Value given = as_int64(indices);
  const int64_t extent = shape[axis];
  if (given->size() == 0) return given;
  if (extent == 0)
    fail<IndexError>("{}: axis {} of shape {} has nothing to index", operation, axis, text(shape));

  if (const auto bounds = known_bounds(indices);
      bounds && bounds->first >= -extent && bounds->second < extent)
    return bounds->first >= 0 ? given : where(given < 0, given + extent, given);
  return graph::with_index_check(given, extent, [=](int64_t index) {
    fail<IndexError>("{}: {} is out of range for axis {} of shape {}", operation, index, axis,
                     text(shape));
  });
}

Value ops::counting(int64_t count, Device device, int64_t limit) {
  return cast(graph::iota(count, device),
              std::max(count, limit) < INT32_MAX / 4 ? DType::int32 : DType::int64);
}

Value ops::gathered(Value x, std::span<const Pick> picks, int at) {
  AxisSet axes = 0;
  Shape common;
  for (const Pick& pick : picks) {
    graph::require_same_device("index", x->device, pick.array->device);
    const auto wider = broadcast(common, pick.array->shape);
    if (!wider)
      fail<IndexError>("index: arrays of shapes {} and {} do not broadcast", text(common),
                       text(pick.array->shape));
    common = *wider;
    axes |= 1U << pick.axis;
  }

  Selection rest;
  int axis = 0;
  const auto keep_whole = [&](int count) {
    for (; count > 0; --count, ++axis) {
      while (contains(axes, axis)) ++axis;
      rest.walk(axis, 0, 1, x->shape[axis]);
    }
  };
  const int after = x->shape.ndim() - count_of(picks) - at;
  keep_whole(at);
  for (const int64_t extent : common) rest.shape.push_back(extent);
  keep_whole(after);
  require_valid("index", rest.shape);

  graph::Inputs indices;
  for (const Pick& pick : picks)
    indices.push_back(with_trailing_axes(cast(pick.array, DType::int64), after));
  return graph::gather(std::move(x), rest.map, axes, {indices.data(), indices.size()}, rest.shape);
}

Value ops::gathered(Value x, int axis, Value indices) {
  const Pick pick{axis, std::move(indices)};
  return gathered(std::move(x), {&pick, 1}, axis);
}

Value ops::gathered_by_line(Value x, int axis, const Value& indices) {
  Shape lines = x->shape;
  lines[axis] = 1;
  const auto shape = broadcast(lines, indices->shape);
  if (!shape || indices->shape.ndim() != lines.ndim())
    fail<ShapeError>("take_along_axis: indices of shape {} do not match shape {} outside axis {}",
                     text(indices->shape), text(x->shape), axis);
  graph::require_same_device("take_along_axis", x->device, indices->device);
  return graph::gather(std::move(x), IndexMap::identity(lines), 1U << axis, {&indices, 1}, *shape);
}

Value ops::placed_at(Value x, int axis, int64_t start, int64_t extent) {
  const Value at = clip(counting(extent, x->device) - start, 0, x->shape[axis] - 1);
  return gathered(std::move(x), axis, at);
}

Value ops::resized(Value x, const Shape& shape) {
  Shape before = shape;
  for (int axis = 0; axis < shape.ndim(); ++axis) {
    before[axis] = 0;
    if (x->shape[axis] > shape[axis]) x = narrowed(std::move(x), axis, 0, shape[axis]);
  }
  const Number zero = cast_number(0, x->type);
  return x->shape == shape ? x : padded_to(std::move(x), before, shape, zero);
}

Value ops::padded_to(Value x, const Shape& before, const Shape& shape, const Number& filler) {
  if (x->size() == 0) return graph::inheriting(graph::constant(filler, shape, x->device), {x});
  if (graph::is_observed(x))
    return graph::observe(whole::Pad{before, filler}, {x},
                          [&] { return padded_to(x, before, shape, filler); });
  const Shape inner = x->shape;
  Value is_inside = graph::constant(true, {}, x->device);
  for (int axis = 0; axis < inner.ndim(); ++axis) {
    if (shape[axis] == inner[axis]) continue;
    const Value at = with_trailing_axes(counting(shape[axis], x->device), inner.ndim() - 1 - axis) -
                     before[axis];
    is_inside = is_inside & (at == clip(at, 0, inner[axis] - 1));
    x = placed_at(std::move(x), axis, before[axis], shape[axis]);
  }
  return graph::sealed(where(is_inside, x, filler));
}

Value ops::shifted(const Value& x, int axis, int64_t places, int filler) {
  Shape before = x->shape;
  for (int other = 0; other < before.ndim(); ++other) before[other] = 0;
  before[axis] = std::max<int64_t>(places, 0);
  return padded_to(narrowed(x, axis, before[axis] - places, x->shape[axis] - std::abs(places)),
                   before, x->shape, cast_number(filler, x->type));
}

Value ops::with_margins(Value x, int axis, int64_t before, int64_t after) {
  Shape start = x->shape;
  Shape shape = x->shape;
  for (int other = 0; other < start.ndim(); ++other) start[other] = other == axis ? before : 0;
  shape[axis] += before + after;
  require_valid("pad", shape);
  const Number zero = cast_number(0, x->type);
  return padded_to(std::move(x), start, shape, zero);
}

Value ops::divided(Op op, const Value& x, int64_t divisor, int64_t limit) {
  const DType type = std::max(divisor, limit) <= UINT32_MAX ? DType::uint32 : DType::uint64;
  return cast(apply(op, {cast(x, type), divisor}), x->type);
}

Value detail::taken(Value x, const Value& indices, Axis axis) {
  const int along = checked_axis("take", axis.index, x->shape);
  Value safe = checked_indices("take", indices, along, x->shape);
  return graph::sealed(gathered(std::move(x), along, std::move(safe)));
}

Value detail::taken_along_axis(Value x, const Value& indices, Axis axis) {
  const int along = checked_axis("take_along_axis", axis.index, x->shape);
  const Value safe = checked_indices("take_along_axis", indices, along, x->shape);
  return graph::sealed(gathered_by_line(std::move(x), along, safe));
}

} // namespace afx
