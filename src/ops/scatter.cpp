#include "ops/scatter.hpp"
#include "graph/composite.hpp"
#include "graph/inherit.hpp"
#include "ops/compose.hpp"
#include "ops/gather.hpp"

#include <afx/ops/gather.hpp>

namespace afx {

using namespace ops;

namespace {

/// The checked arguments of a scatter along one axis.
struct Scattered {
  Scattered(const char* name, const Value& x, const Value& indices, const detail::Source& values,
            detail::Axis along)
      : axis(checked_axis(name, along.index, x->shape)),
        places(checked_indices(name, indices, axis, x->shape)),
        selection(joined(joined(std::span(x->shape.begin(), axis), places->shape),
                         std::span(x->shape.begin() + axis + 1, x->shape.end()))) {
    graph::require_same_device(name, x->device, places->device);
    require_valid(name, selection);
    terms = fitted(name, as_array(values, x->type, x->device), selection);
    graph::require_same_device(name, x->device, terms->device);
  }

  int axis;
  Value places;
  Shape selection;
  Value terms;
};

/// The int64 that is greater for the element that an Op::minimum or Op::maximum would give.
Value rank_for(Op op, const Value& x) {
  Value rank = cast(x->type == DType::uint64 ? x ^ (std::uint64_t{1} << 63) : x, DType::int64);
  if (is_inexact(x->type)) {
    const Value bits = graph::bit_cast(cast(x, DType::float64), DType::int64);
    rank = where(bits < 0, bits ^ INT64_MAX, bits);
  }
  return where(isnan(x), INT64_MAX, op == Op::minimum ? ~rank : rank);
}

} // namespace

Value ops::assigned_at(Value x, Value offsets, Value values) {
  return graph::sealed(
      graph::scatter(ir::Scatter::assign, std::move(x), std::move(offsets), std::move(values)));
}

Value ops::last_mentions(const Value& indices, int64_t places) {
  return graph::record(composite::LastMentions{places}, {indices}, {DType::int64, indices->shape});
}

Value ops::totals_at(int64_t places, const Value& offsets, const Value& values, int64_t most) {
  const DType type =
      is_inexact(values->type) ? promote(values->type, DType::float64) : DType::int64;
  return graph::record(composite::Totals{places, std::min(most, offsets->size())},
                       {offsets, values}, {type, places});
}

Value detail::added_at(const Value& x, const Value& indices, const Source& values, Axis axis) {
  const auto [along, places, selection, terms] = Scattered("scatter_add", x, indices, values, axis);
  if (selection.elements() == 0) return graph::inheriting(x, {places, terms});
  return graph::record(composite::ScatterAdd{along}, {x, places, terms}, {x->type, x->shape});
}

// One scatter finds the best rank at each place, and another a value that has it.
Value detail::extremes_at(Op op, const Value& x, const Value& indices, const Source& values,
                          Axis axis) {
  const auto [along, places, selection, given] =
      Scattered(op == Op::minimum ? "scatter_min" : "scatter_max", x, indices, values, axis);
  if (selection.elements() == 0) return graph::inheriting(x, {places, given});
  const auto flat = [](const Value& all) { return graph::reshape(all, all->size()); };
  const Value offsets = gathered(graph::iota(x->shape, x->device), along, places);
  const Value ranks = rank_for(op, given);
  const Value best = graph::scatter(ir::Scatter::max, rank_for(op, x), offsets, ranks);
  const Value winners =
      graph::scatter(ir::Scatter::max, graph::constant(int64_t{-1}, x->shape, x->device),
                     ops::where(gathered(best, along, places) == ranks, offsets, -1),
                     graph::iota(given->shape, x->device));
  return graph::sealed(
      ops::where(winners < 0, x, gathered(flat(given), 0, ops::maximum(winners, 0))));
}

void detail::put_at(Handle& x, const Value& indices, const Source& values, Axis axis) {
  const Shape shape = x.shape();
  const int along = checked_axis("put_along_axis", axis.index, shape);
  Shape lines = shape;
  lines[along] = 1;
  if (indices->shape.ndim() != shape.ndim() || !broadcast(lines, indices->shape))
    fail<ShapeError>("put_along_axis: indices of shape {} do not match shape {} outside axis {}",
                     text(indices->shape), text(shape), along);
  std::vector<Index> picks(shape.ndim(), Index(0));
  for (int other = 0; other < shape.ndim(); ++other) {
    picks[other].form = Index::Form::array;
    picks[other].array = other == along ? indices : positions(shape, other, indices->device);
  }
  if (values.is_plain()) write(x, picks, values.number);
  else write(x, picks, values.value);
}

} // namespace afx
