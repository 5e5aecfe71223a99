#include "graph/composite.hpp"
#include "graph/inherit.hpp"
#include "ops/gather.hpp"
#include "ops/order.hpp"
#include "support/float_mode.hpp"
#include "support/number.hpp"

#include <afx/ops/count.hpp>
#include <afx/ops/sort.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace afx {

using namespace ops;

namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

using Gives = composite::Sort::Gives;

void require_sortable(const char* operation, const Value& x, int axis) {
  const int64_t length = x->shape[axis];
  const int64_t lines = x->size() / length;
  if (std::max(length, lines) > INT32_MAX)
    fail<ShapeError>("{}: {} lines of {} elements are past the limit of 2^31 - 1 for each",
                     operation, lines, length);
}

Value sorted_along(const char* operation, Value x, int axis, Gives gives) {
  if (x->shape[axis] == 1 || x->size() == 0)
    return gives == Gives::values ? x : graph::sealed(cast(x, DType::int64) * 0);
  require_sortable(operation, x, axis);
  const graph::ArrayType result{gives == Gives::values ? x->type : DType::int64, x->shape};
  return graph::record(composite::Sort{axis, gives}, {std::move(x)}, result);
}

Value positions_of_greatest(const Value& x, int axis, int64_t count) {
  Shape shape = x->shape;
  shape[axis] = count;
  if (x->shape[axis] == 1 || shape.elements() == 0)
    return narrowed(graph::sealed(cast(x, DType::int64) * 0), axis, 0, count);
  require_sortable("topk", x, axis);
  return graph::record(composite::Greatest{axis, count}, {x}, {DType::int64, shape});
}

/// The element of each line at each rank, in a last axis of extent 1.
std::vector<Value> at_ranks(const char* operation, const Value& lines, std::vector<int64_t> ranks) {
  const int axis = lines->shape.ndim() - 1;
  Value first = narrowed(lines, axis, 0, 1);
  if (lines->size() == first->size()) return {ranks.size(), first};
  require_sortable(operation, lines, axis);
  const std::vector<graph::ArrayType> results(ranks.size(), {lines->type, first->shape});
  return graph::record(composite::Ranked{std::move(ranks)}, {lines}, results);
}

} // namespace

Value ops::lines_of(Value x, const Reduced& over) {
  Shape axes;
  for (const bool is_reduced : {false, true})
    for (int axis = 0; axis < x->shape.ndim(); ++axis)
      if (contains(over.axes, axis) == is_reduced) axes.push_back(axis);
  Shape shape = squeezed(over.shape);
  shape.push_back(over.count);
  return graph::reshape(detail::permuted(std::move(x), axes), shape);
}

void ops::require_fraction(const char* operation, double fraction) {
  if (std::isnan(fraction) || fraction < 0 || fraction > 1)
    fail<ValueError>("{}: {} is not between 0 and 1", operation, fraction);
}

// Rounding could take the sum past either end, and so past the greatest double.
Value ops::between(const Value& low, const Value& high, const Argument& share) {
  const Argument rest =
      share.is_plain() ? Argument(1 - number_as<double>(share.number)) : 1 - share.value;
  return where(low == high, low, minimum(maximum(low * rest + high * share, low), high));
}

Value detail::sorted(Value x, Axis axis) {
  const int along = checked_axis("sort", axis.index, x->shape);
  return sorted_along("sort", std::move(x), along, Gives::values);
}

Value detail::sorting_order(Value x, Axis axis) {
  const int along = checked_axis("argsort", axis.index, x->shape);
  return sorted_along("argsort", std::move(x), along, Gives::order);
}

std::pair<Value, Value> detail::greatest(const Value& x, std::int64_t k, Axis axis) {
  const int along = checked_axis("topk", axis.index, x->shape);
  if (k < 0 || k > x->shape[along])
    fail<ValueError>("topk: axis {} of shape {} does not have {} elements", along, text(x->shape),
                     k);
  Value indices = positions_of_greatest(x, along, k);
  Value values = graph::sealed(gathered_by_line(x, along, indices));
  return {std::move(values), std::move(indices)};
}

// A binary search without branches, written out step by step, so that it fuses.
Value detail::insertion_points(const Value& list, const Source& values, Side side) {
  if (list->shape.ndim() != 1)
    fail<ShapeError>("searchsorted: shape {} is not a list", text(list->shape));
  const Value sought = as_array(values, values.type(), list->device);
  graph::require_same_device("searchsorted", list->device, sought->device);

  Value place = zeros(DType::int64, sought->shape, list->device);
  if (list->size() == 0) return graph::inheriting(std::move(place), {list, sought});
  for (int64_t left = list->size(); left > 0;) {
    const int64_t step = std::max<int64_t>(left / 2, 1);
    const Value probe = gathered(narrowed(list, 0, step - 1, list->size() - step + 1), 0, place);
    const Value is_before = side == Side::left ? ~((probe >= sought) | isnan(probe))
                                               : (probe <= sought) | isnan(sought);
    place = place + where(is_before, step, int64_t{0});
    left -= step;
  }
  return graph::sealed(std::move(place));
}

Value detail::distinct(Value x) {
  const int64_t size = x->size();
  if (is_inexact(x->type)) x = x + 0; // The two zeros count as one.
  const Value in_order =
      sorted_along("unique", graph::reshape(std::move(x), size), 0, Gives::values);
  const Value at = graph::iota(size, in_order->device);
  const Value previous = gathered(in_order, 0, ops::maximum(at - 1, 0));
  const Value is_first = (at == 0) | ((in_order != previous) & ~ops::isnan(previous));
  return graph::sealed(gathered(in_order, 0, nonzero_indices(is_first)[0]));
}

std::vector<Value> detail::quantiles(const char* name, Value x, std::span<const double> fractions,
                                     const Over& over) {
  if (fractions.empty()) fail<ValueError>("{}: no fraction is given", name);
  const DefaultFloatMode mode;
  for (const double fraction : fractions) require_fraction(name, fraction);
  const Reduced axes(name, x->shape, over);
  const DType type = mean_type(x->type);
  if (axes.count == 0)
    return {fractions.size(),
            graph::inheriting(
                graph::constant(cast_number(not_a_number, type), axes.shape, x->device), {x})};

  const auto last = static_cast<double>(axes.count - 1);
  std::vector ranks{axes.count - 1};
  for (const double fraction : fractions)
    for (const double rank : {std::floor(fraction * last), std::ceil(fraction * last)})
      ranks.push_back(static_cast<int64_t>(rank));
  std::ranges::sort(ranks);
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  const std::vector<Value> found = at_ranks(name, lines_of(std::move(x), axes), ranks);
  const auto ranked = [&](double rank) {
    const auto position =
        std::ranges::lower_bound(ranks, static_cast<int64_t>(rank)) - ranks.begin();
    return cast(graph::reshape(found[position], axes.shape), DType::float64);
  };
  std::vector<Value> results;
  for (const double fraction : fractions) {
    const double rank = fraction * last;
    const Value value =
        between(ranked(std::floor(rank)), ranked(std::ceil(rank)), rank - std::floor(rank));
    results.push_back(graph::sealed(cast(where(isnan(ranked(last)), not_a_number, value), type)));
  }
  return results;
}

} // namespace afx
