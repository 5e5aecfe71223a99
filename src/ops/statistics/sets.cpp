#include "graph/inherit.hpp"
#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "ops/scatter.hpp"

#include <afx/ops/count.hpp>
#include <afx/ops/statistics.hpp>

namespace afx {

using namespace ops;

namespace {

/// Of a sorted list: whether each element starts a run of equal ones.
Value starts_run(const Value& list) {
  const Value at = graph::iota(list->size(), list->device);
  return (at == 0) | (list != gathered(list, 0, maximum(at - 1, 0)));
}

Value flat(const Value& x) { return graph::reshape(x, x->size()); }

} // namespace

Value detail::bins_of(const Value& x, const Value& edges, bool right) {
  if (edges->shape.ndim() != 1)
    fail<ShapeError>("digitize: edges of shape {} are not a list", text(edges->shape));
  const Side side = right ? Side::left : Side::right;
  const int64_t count = edges->size();
  if (count < 2) return insertion_points(edges, x, side);
  const Value lower = narrowed(edges, 0, 0, count - 1);
  const Value upper = narrowed(edges, 0, 1, count - 1);
  const Value rises = fold_all(ir::Reducer::min, lower <= upper);
  const Value below = insertion_points(ops::where(rises, edges, mirrored(edges, {})), x, side);
  return graph::sealed(fails_if<ValueError>(ops::where(rises, below, count - below),
                                            ~(rises | fold_all(ir::Reducer::min, lower >= upper)),
                                            "digitize: the edges neither rise nor fall"));
}

Value detail::is_among(const Value& x, const Value& values) {
  graph::require_same_device("isin", x->device, values->device);
  if (values->size() == 0)
    return graph::inheriting(ops::zeros(DType::boolean, x->shape, x->device), {x, values});
  const Value list = sorted(flat(values), 0);
  const Value place = ops::minimum(insertion_points(list, x, Side::left), list->size() - 1);
  return graph::sealed(gathered(list, 0, place) == x);
}

// Each sort is stable, so the last one decides first.
Value detail::lexical_order(const ArrayList& keys, Axis axis) {
  if (keys.values.empty()) throw ValueError("lexsort: there is no key");
  const Shape& shape = keys.values[0]->shape;
  const int along = checked_axis("lexsort", axis.index, shape);
  Value order;
  for (const Value& key : keys.values) {
    if (key->shape != shape)
      fail<ShapeError>("lexsort: keys of shapes {} and {} differ", text(shape), text(key->shape));
    if (is_complex(key->type)) throw ValueError("lexsort: complex numbers have no order");
    order = order.get() == nullptr
                ? sorting_order(key, along)
                : gathered_by_line(order, along,
                                   sorting_order(gathered_by_line(key, along, order), along));
  }
  return graph::sealed(std::move(order));
}

int detail::axis_with_rank(const char* name, const Shape& shape, int64_t rank, Axis axis) {
  const int along = checked_axis(name, axis.index, shape);
  if (shape[along] > 0 && (rank < -shape[along] || rank >= shape[along]))
    fail<IndexError>("{}: {} is out of range for axis {} of shape {}", name, rank, along,
                     text(shape));
  return along;
}

std::pair<Value, Value> detail::distinct_and_counts(const Value& x) {
  const Value list = sorted(flat(x), 0);
  const Value starts = nonzero_indices(starts_run(list))[0];
  const int64_t count = starts->size();
  if (count == 0) return {list, starts};
  const Value ends = concatenated(
      {narrowed(starts, 0, 1, count - 1), graph::constant(list->size(), 1, x->device)}, 0);
  return {graph::sealed(gathered(list, 0, starts)), graph::sealed(ends - starts)};
}

std::pair<Value, Value> detail::distinct_and_inverse(const Value& x) {
  const Value order = sorting_order(flat(x), 0);
  if (x->size() == 0) return {flat(x), graph::reshape(order, x->shape)};
  const Value list = gathered(flat(x), 0, order);
  const Value is_first = starts_run(list);
  const Value ranks = running(ir::Reducer::sum, ops::cast(is_first, DType::int64), 0) - 1;
  return {graph::sealed(gathered(list, 0, nonzero_indices(is_first)[0])),
          assigned_at(ops::zeros(DType::int64, x->shape, x->device), order, ranks)};
}

Array<std::int64_t> lexsort(const detail::ArrayList& keys, detail::Axis axis) {
  return detail::like<Array<std::int64_t>>(detail::lexical_order(keys, axis));
}

} // namespace afx
