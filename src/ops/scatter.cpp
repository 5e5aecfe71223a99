#include "ops/scatter.hpp"
#include "graph/composite.hpp"
#include "graph/inherit.hpp"
#include "ops/compose.hpp"
#include "ops/gather.hpp"

#include <afx/ops/gather.hpp>

namespace afx {

using namespace ops;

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
  const int along = checked_axis("scatter_add", axis.index, x->shape);
  const Value places = checked_indices("scatter_add", indices, along, x->shape);
  graph::require_same_device("scatter_add", x->device, places->device);
  const Shape before = std::span(x->shape.begin(), along);
  const Shape selection = joined(joined(before, places->shape),
                                 std::span(x->shape.begin() + along + 1, x->shape.end()));
  require_valid("scatter_add", selection);
  const Value terms = fitted("scatter_add", as_array(values, x->type, x->device), selection);
  graph::require_same_device("scatter_add", x->device, terms->device);
  if (selection.elements() == 0) return graph::inheriting(x, {places, terms});
  return graph::record(composite::ScatterAdd{along}, {x, places, terms}, {x->type, x->shape});
}

} // namespace afx
