// The back ends sort only unsigned keys. Everything else about order is composed here.

#include "graph/inherit.hpp"
#include "ops/gather.hpp"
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

/// A one-to-one map from elements to unsigned integers in the same order.
class Keys {
public:
  explicit Keys(DType type)
      : type_(type), key_(detail::integer_type(std::max(size_of(type), 4), false)),
        sign_(std::uint64_t{1} << (8 * size_of(key_) - 1)) {}

  Value of(const Value& x) const {
    if (!is_inexact(type_))
      return is_signed_integer(type_) ? cast(x, key_) ^ sign_ : graph::copy(cast(x, key_));
    const Value bits = graph::bit_cast(widened(x), key_);
    return where(isnan(x), sign_ + (sign_ - 1), where(bits >= number(sign_), ~bits, bits ^ sign_));
  }

  /// The two zeros get one key.
  Value of_equals(const Value& x) const { return of(is_inexact(type_) ? x + 0 : x); }

  Value elements(const Value& keys) const {
    if (!is_inexact(type_)) return cast(is_signed_integer(type_) ? keys ^ sign_ : keys, type_);
    return cast(graph::bit_cast(where(keys >= number(sign_), keys ^ sign_, ~keys),
                                promote(type_, DType::float32)),
                type_);
  }

private:
  Number number(std::uint64_t value) const { return cast_number(value, key_); }

  DType type_;
  DType key_;
  std::uint64_t sign_;
};

/// Swaps an axis with the last.
Value swapped(Value x, int axis) {
  Shape axes;
  for (int i = 0; i < x->shape.ndim(); ++i) axes.push_back(i);
  std::swap(axes[axis], axes[axes.ndim() - 1]);
  return detail::permuted(std::move(x), axes);
}

/// Along the last axis. `keys` is a new node, and so will be stored row-major.
std::vector<Value> sort_lines(const char* operation, Value keys, bool with_origins) {
  const Shape shape = keys->shape;
  const int64_t length = shape[shape.ndim() - 1];
  if (length == 1 || keys->size() == 0) return {keys, cast(keys, DType::int64) * 0};
  const int64_t lines = keys->size() / length;
  if (std::max(length, lines) > INT32_MAX)
    fail<ShapeError>("{}: {} lines of {} elements are past the limit of 2^31 - 1 for each",
                     operation, lines, length);
  const ir::Solver call{.routine = ir::Routine::sort,
                        .type = keys->type,
                        .vectors = with_origins,
                        .m = static_cast<int>(length),
                        .n = static_cast<int>(lines)};
  return with_origins ? graph::solver(call, {std::move(keys)}, {{DType::int32, shape}})
                      : graph::solver(call, {std::move(keys)}, {});
}

Value sorted_keys(const char* operation, Value keys) {
  return sort_lines(operation, std::move(keys), false)[0];
}

/// Where each of the sorted keys came from.
Value origins_of(const char* operation, Value keys) {
  return cast(sort_lines(operation, std::move(keys), true)[1], DType::int64);
}

/// The reduced axes, as one last axis.
Value lines_of(Value x, const Reduced& over) {
  Shape axes;
  for (const bool is_reduced : {false, true})
    for (int axis = 0; axis < x->shape.ndim(); ++axis)
      if (contains(over.axes, axis) == is_reduced) axes.push_back(axis);
  Shape shape = squeezed(over.shape);
  shape.push_back(over.count);
  return graph::reshape(detail::permuted(std::move(x), axes), shape);
}

} // namespace

Value detail::sorted(Value x, Axis axis) {
  const int along = checked_axis("sort", axis.index, x->shape);
  const Keys keys(x->type);
  const Value in_order = sorted_keys("sort", keys.of(swapped(std::move(x), along)));
  return swapped(graph::sealed(keys.elements(in_order)), along);
}

Value detail::sorting_order(Value x, Axis axis) {
  const int along = checked_axis("argsort", axis.index, x->shape);
  const Keys keys(x->type);
  return swapped(graph::sealed(origins_of("argsort", keys.of_equals(swapped(std::move(x), along)))),
                 along);
}

std::pair<Value, Value> detail::greatest(const Value& x, std::int64_t k, Axis axis) {
  const int along = checked_axis("topk", axis.index, x->shape);
  if (k < 0 || k > x->shape[along])
    fail<ValueError>("topk: axis {} of shape {} does not have {} elements", along, text(x->shape),
                     k);
  const Value order =
      swapped(origins_of("topk", ~Keys(x->type).of_equals(swapped(x, along))), along);
  Value indices = narrowed(order, along, 0, k);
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
  const Keys keys(x->type);
  const Value in_order = sorted_keys("unique", keys.of_equals(graph::reshape(std::move(x), size)));
  const Value at = graph::iota(size, in_order->device);
  const Value is_first = (at == 0) | (in_order != gathered(in_order, 0, maximum(at - 1, 0)));
  return graph::sealed(keys.elements(gathered(in_order, 0, nonzero_indices(is_first)[0])));
}

std::vector<Value> detail::quantiles(const char* name, Value x, std::span<const double> fractions,
                                     const Over& over) {
  if (fractions.empty()) fail<ValueError>("{}: no fraction is given", name);
  const DefaultFloatMode mode;
  for (const double fraction : fractions)
    if (std::isnan(fraction) || fraction < 0 || fraction > 1)
      fail<ValueError>("{}: {} is not between 0 and 1", name, fraction);
  const Reduced axes(name, x->shape, over);
  const DType type = mean_type(x->type);
  if (axes.count == 0)
    return {fractions.size(),
            graph::inheriting(
                graph::constant(cast_number(not_a_number, type), axes.shape, x->device), {x})};

  const Keys keys(x->type);
  const Value in_order = sorted_keys(name, keys.of(lines_of(std::move(x), axes)));
  const auto ranked = [&](double rank) {
    const Value line =
        narrowed(in_order, in_order->shape.ndim() - 1, static_cast<int64_t>(rank), 1);
    return cast(keys.elements(graph::reshape(line, axes.shape)), DType::float64);
  };
  const auto last = static_cast<double>(axes.count - 1);
  std::vector<Value> results;
  for (const double fraction : fractions) {
    const double rank = fraction * last;
    const double share = rank - std::floor(rank);
    const Value low = ranked(std::floor(rank));
    const Value high = ranked(std::ceil(rank));
    // Rounding could take the sum past either end, and so past the greatest double.
    const Value between =
        where(low == high, low, minimum(maximum(low * (1 - share) + high * share, low), high));
    results.push_back(graph::sealed(cast(where(isnan(ranked(last)), not_a_number, between), type)));
  }
  return results;
}

} // namespace afx
