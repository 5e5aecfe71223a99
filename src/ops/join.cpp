// Each of these but a join is a gather at computed indices, so it fuses with what comes before and
// after it.

#include "graph/evaluate.hpp"
#include "graph/inherit.hpp"
#include "graph/observe.hpp"
#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "support/number.hpp"

#include <afx/ops/join.hpp>
#include <afx/ops/sort.hpp>

#include <algorithm>

namespace afx {

using namespace ops;

namespace {

int64_t checked_sum(const char* operation, int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum))
    fail<ShapeError>("{}: the result has too many elements", operation);
  require_valid(operation, sum);
  return sum;
}

int64_t checked_product(const char* operation, int64_t extent, int64_t count) {
  if (count < 0) fail<ValueError>("{}: the count {} is negative", operation, count);
  require_valid(operation, {extent, count});
  return extent * count;
}

/// `(i - shift) mod period` for each i below `count`.
Value cycle(int64_t count, int64_t shift, int64_t period, Device device) {
  const int64_t first = (period - shift % period) % period;
  const Value at = counting(count, device, period);
  if (first + count > 3 * period) return divided(Op::fmod, at + first, period, first + count);
  // x + step, less one period if it reaches that. Loops record this often, so it is one node.
  const auto advanced = [&](const Value& x, int64_t step) {
    using enum Op;
    std::array<Instruction, 8> code{};
    std::ranges::transform(std::array{input, input, number, less, number, number, where, add},
                           code.begin(), [&](Op op) { return Instruction{op, x->type}; });
    const std::array numbers{convert(period - step, x->type), convert(step, x->type),
                             convert(step - period, x->type)};
    std::array inputs{x, x};
    return graph::statement(code, numbers, inputs, x->shape, device);
  };
  return count <= period ? advanced(at, first) : advanced(advanced(at, first), 0);
}

Value extended(Value x, int axis, int64_t before, int64_t extent, Pad how) {
  const int64_t length = x->shape[axis];
  if (how == Pad::edge || length == 1) return placed_at(std::move(x), axis, before, extent);
  const int64_t period = how == Pad::wrap ? length : 2 * length - (how == Pad::reflect ? 2 : 0);
  Value at = cycle(extent, before, period, x->device);
  if (how != Pad::wrap) at = minimum(at, (how == Pad::reflect ? period : period - 1) - at);
  return gathered(std::move(x), axis, std::move(at));
}

/// Of pieces that are not empty.
Value joined_along(std::span<const Value> pieces, int axis, const Shape& shape) {
  if (pieces.size() == 1) return pieces[0];
  return graph::sealed(graph::concatenate({axis}, pieces, shape));
}

struct Padding {
  Padding(const Shape& inner, const detail::Margins& margins) {
    if (margins.axes.size() != 1 && count_of(margins.axes) != inner.ndim())
      fail<ShapeError>("pad: {} pairs of widths do not match shape {}", margins.axes.size(),
                       text(inner));
    for (int axis = 0; axis < inner.ndim(); ++axis) {
      const auto [first, last] = margins.axes[axis % margins.axes.size()];
      if (first < 0 || last < 0)
        fail<ValueError>("pad: the width {} is negative", std::min(first, last));
      before.push_back(first);
      shape.push_back(checked_sum("pad", checked_sum("pad", first, last), inner[axis]));
    }
    require_valid("pad", shape);
  }

  Shape before;
  Shape shape;
};

} // namespace

Value detail::concatenated(std::vector<Value> pieces, Axis axis) {
  if (pieces.empty()) throw ValueError("concatenate: there is nothing to join");
  const Value first = pieces[0];
  const int along = checked_axis("concatenate", axis.index, first->shape);
  Shape shape = first->shape;
  int64_t extent = 0;
  for (const Value& piece : pieces) {
    graph::require_same_device("concatenate", first->device, piece->device);
    shape[along] = piece->shape[along];
    if (piece->shape != shape)
      fail<ShapeError>("concatenate: shapes {} and {} differ outside axis {}", text(first->shape),
                       text(piece->shape), along);
    extent = checked_sum("concatenate", extent, shape[along]);
  }
  shape[along] = extent;
  require_valid("concatenate", shape);

  const auto is_empty = [](const Value& piece) { return piece->size() == 0; };
  if (std::none_of(pieces.begin(), pieces.end(), is_empty))
    return joined_along(pieces, along, shape);
  Value nothing = ops::zeros(first->type, 0, first->device); // It carries the deferred errors.
  for (const Value& piece : pieces)
    if (is_empty(piece)) nothing = graph::inheriting(std::move(nothing), {piece});
  std::erase_if(pieces, is_empty);
  if (pieces.empty()) return graph::reshape(std::move(nothing), shape);
  return graph::inheriting(joined_along(pieces, along, shape), {nothing});
}

Value detail::stacked(std::vector<Value> pieces, Axis axis) {
  if (pieces.empty()) throw ValueError("stack: there is nothing to join");
  const Shape& shape = pieces[0]->shape;
  for (const Value& piece : pieces) {
    if (piece->shape != shape)
      fail<ShapeError>("stack: shapes {} and {} differ", text(shape), text(piece->shape));
    graph::require_same_device("stack", pieces[0]->device, piece->device);
  }
  if (pieces.size() == 1 || pieces[0]->size() == 0) {
    for (Value& piece : pieces) piece = with_unit_axis(std::move(piece), axis);
    return concatenated(std::move(pieces), axis);
  }
  Shape stack = shape;
  stack.push_back(std::ssize(pieces));
  const int along = checked_axis("stack", axis.index, stack);
  for (int i = shape.ndim(); i > along; --i) std::swap(stack[i], stack[i - 1]);
  require_valid("stack", stack);
  return graph::sealed(graph::concatenate({along, true}, pieces, stack));
}

Value detail::tiled(Value x, const Shape& counts) {
  while (x->shape.ndim() < counts.ndim()) x = with_axis(std::move(x), 0);
  for (int i = 0; i < counts.ndim(); ++i) {
    const int axis = x->shape.ndim() - counts.ndim() + i;
    const int64_t length = x->shape[axis];
    const int64_t extent = checked_product("tile", length, counts[i]);
    if (extent != length) x = gathered(x, axis, cycle(extent, 0, length, x->device));
  }
  return graph::sealed(std::move(x));
}

Value detail::repeated(const Value& x, const Source& counts, Axis axis) {
  const int along = checked_axis("repeat", axis.index, x->shape);
  const int64_t length = x->shape[along];
  if (counts.is_plain()) {
    const auto count = number_as<int64_t>(convert(counts.number, DType::int64));
    const int64_t extent = checked_product("repeat", length, count);
    return graph::sealed(
        gathered(x, along, divided(Op::divide, graph::iota(extent, x->device), count, extent)));
  }

  graph::require_same_device("repeat", x->device, counts.value->device);
  if (broadcast(counts.value->shape, length) != Shape(length))
    fail<ShapeError>("repeat: counts of shape {} do not match axis {} of shape {}",
                     text(counts.value->shape), along, text(x->shape));
  const Value each = broadcasted(as_int64(counts.value), length);
  if (length == 0) return graph::inheriting(x, {each});
  // A total in double cannot wrap.
  const std::array facts{fold_all(ir::Reducer::min, each),
                         fold_all(ir::Reducer::sum, ops::cast(each, DType::float64))};
  graph::evaluate(facts);
  checked_product("repeat", 1, item_of<int64_t>(facts[0]));
  const int64_t extent = checked_product("repeat", 1, item_of<int64_t>(facts[1]));
  const Value ends = running(ir::Reducer::sum, each, 0);
  return graph::sealed(
      gathered(x, along, insertion_points(ends, graph::iota(extent, x->device), Side::right)));
}

Value detail::rolled(const Value& x, std::int64_t shift, std::optional<Axis> axis) {
  if (!axis) return graph::reshape(rolled(graph::reshape(x, x->size()), shift, 0), x->shape);
  const int along = checked_axis("roll", axis->index, x->shape);
  const int64_t length = x->shape[along];
  if (length <= 1) return x;
  if (graph::is_observed(x))
    return graph::observe(whole::Roll{along, shift % length}, {x},
                          [&] { return rolled(x, shift, along); });
  return graph::sealed(gathered(x, along, cycle(length, shift, length, x->device)));
}

Value detail::padded(Value x, const Margins& margins, const Number& value) {
  const Padding padding(x->shape, margins);
  const Number filler = convert(value, x->type);
  return padded_to(std::move(x), padding.before, padding.shape, filler);
}

Value detail::padded(Value x, const Margins& margins, Pad how) {
  const Shape inner = x->shape;
  const Padding padding(inner, margins);
  for (int axis = 0; axis < inner.ndim(); ++axis) {
    if (padding.shape[axis] == inner[axis]) continue;
    if (inner[axis] == 0)
      fail<ValueError>("pad: axis {} of shape {} has nothing to continue", axis, text(inner));
    x = extended(std::move(x), axis, padding.before[axis], padding.shape[axis], how);
  }
  return graph::sealed(std::move(x));
}

} // namespace afx
