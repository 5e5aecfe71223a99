#include "graph/evaluate.hpp"
#include "graph/inherit.hpp"
#include "graph/observe.hpp"
#include "graph/transfer.hpp"
#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "ops/scatter.hpp"
#include "ops/steps.hpp"
#include "support/float_mode.hpp"
#include "support/number.hpp"

#include <afx/ops/count.hpp>
#include <afx/ops/make.hpp>
#include <afx/ops/sort.hpp>

#include <algorithm>
#include <cmath>

namespace afx {

using namespace ops;

namespace {

Value true_positions(const Value& mask) {
  const int64_t size = mask->size();
  if (size == 0) return graph::inheriting(zeros(DType::int64, 0, mask->device), {mask});
  const Value flags = graph::reshape(mask, size);
  const Value ranks =
      running(ir::Reducer::sum, cast(flags, size <= INT32_MAX ? DType::int32 : DType::int64), 0);
  graph::evaluate(std::array{flags, ranks});
  const auto count = item_of<int64_t>(narrowed(ranks, 0, size - 1, 1));
  Value found = graph::allocate(DType::int64, count, mask->device);
  if (count == 0) return found;
  found =
      graph::scatter(ir::Scatter::assign, found, where(flags, cast(ranks, DType::int64) - 1, -1),
                     graph::iota(size, mask->device));
  graph::evaluate(found); // So as not to hold on to the ranks.
  return found;
}

/// Waits for the least and the greatest element.
template <class T> std::pair<T, T> extremes_of(const Value& x) {
  const std::array ends{cast(fold_all(ir::Reducer::min, x), detail::dtype_of<T>),
                        cast(fold_all(ir::Reducer::max, x), detail::dtype_of<T>)};
  graph::evaluate(ends);
  return {item_of<T>(ends[0]), item_of<T>(ends[1])};
}

Value counts_in(int64_t bins, const Value& bin) {
  return graph::sealed(totals_at(bins, bin, as_array(1, DType::int64, bin->device)));
}

/// A negative bin is none. `weights` may be null.
Value histogram_of(int64_t bins, const Value& bin, const Value& weights) {
  if (weights.get() == nullptr) return counts_in(bins, bin);
  if (weights->shape != bin->shape)
    fail<ShapeError>("histogram: weights of shape {} do not match shape {}", text(weights->shape),
                     text(bin->shape));
  graph::require_same_device("histogram", bin->device, weights->device);
  const DType type = detail::total_type(weights->type);
  const Value totals = totals_at(bins + 1, where(bin < 0, bins, bin),
                                 is_inexact(type) ? widened(weights) : cast(weights, DType::int64));
  return graph::sealed(cast(narrowed(totals, 0, 0, bins) + 0, type));
}

} // namespace

std::vector<Value> detail::nonzero_indices(Value x) {
  const Shape shape = x->shape;
  if (shape.ndim() == 0) throw ShapeError("nonzero: shape () has no axis to index");
  Value rest = true_positions(cast(std::move(x), DType::boolean));
  std::vector<Value> indices(shape.ndim());
  for (int axis = shape.ndim() - 1; axis > 0; --axis) {
    indices[axis] = divided(Op::fmod, rest, shape[axis], shape.elements());
    rest = divided(Op::divide, rest, shape[axis], shape.elements());
  }
  indices[0] = std::move(rest);
  return indices;
}

Value detail::bin_counts(const Value& x, const Value& weights, std::int64_t minlength) {
  const bool is_weighted = weights.get() != nullptr;
  if (x->shape.ndim() != 1) fail<ShapeError>("bincount: shape {} is not a list", text(x->shape));
  if (is_weighted && weights->shape != x->shape)
    fail<ShapeError>("bincount: weights of shape {} do not match shape {}", text(weights->shape),
                     text(x->shape));
  if (is_weighted) graph::require_same_device("bincount", x->device, weights->device);
  if (minlength < 0) fail<ValueError>("bincount: the least length {} is negative", minlength);

  const Value bin = as_int64(x);
  const auto [least, greatest] =
      x->size() > 0 ? extremes_of<int64_t>(bin) : std::pair<int64_t, int64_t>(0, -1);
  if (least < 0) fail<ValueError>("bincount: {} is negative", least);
  const int64_t bins = std::max(std::min(greatest, INT64_MAX - 1) + 1, minlength);
  require_valid("bincount", bins);
  if (!is_weighted) return counts_in(bins, bin);
  return graph::sealed(totals_at(bins, bin, cast(weights, DType::float64)) + 0.0);
}

std::pair<Value, Value> detail::even_histogram(const Value& x, std::int64_t bins, Interval range,
                                               const Value& weights) {
  if (bins < 1) fail<ValueError>("histogram: {} bins are too few", bins);
  require_valid("histogram", bins);
  const DefaultFloatMode mode;
  auto [low, high] =
      range.is_given || x->size() == 0 ? std::pair(range.low, range.high) : extremes_of<double>(x);
  if (!std::isfinite(low) || !std::isfinite(high) || low > high)
    fail<ValueError>("histogram: [{}, {}] is not a finite range", low, high);
  if (low == high) std::tie(low, high) = std::pair(low - 0.5, high + 0.5);

  const Steps steps = Steps::between(low, high, bins);
  const auto rounded = [&](double edge) {
    return number_as<double>(cast_number(edge, mean_type(x->type)));
  };
  if (std::isinf(rounded(low)) || std::isinf(rounded(high)))
    fail<ValueError>("histogram: [{}, {}] is past the range of {}; write cast<double>(x)", low,
                     high, text(mean_type(x->type)));
  const auto is_lost_beside = [&](double edge, double width) {
    return rounded(rounded(edge) + width) == rounded(edge);
  };
  if (is_lost_beside(low, steps.width()) || is_lost_beside(high, -steps.width()))
    fail<ValueError>("histogram: {} bins over [{}, {}] are too narrow for {}", bins, low, high,
                     text(mean_type(x->type)));
  Value edges = evenly_spaced(mean_type(x->type), low, high, bins + 1, true, x->device);
  graph::evaluate(edges);
  // Arithmetic finds the bin to within one, and the edges themselves settle it.
  const Value guess =
      clip(cast(steps.index_of(cast(x, DType::float64)), DType::int64), 0, bins - 1);
  const Value bin = guess - (x < gathered(edges, 0, guess)) +
                    (x >= gathered(narrowed(edges, 0, 1, bins), 0, guess));
  const Value is_inside = x <= graph::reshape(narrowed(edges, 0, bins, 1), {});
  if (!range.is_given && graph::is_observed(x))
    edges = graph::observe(whole::Opaque{"the edges of a histogram without a range"}, {x},
                           [&] { return edges; });
  return {histogram_of(bins, where(is_inside, minimum(bin, bins - 1), -1), weights),
          std::move(edges)};
}

Value detail::uneven_histogram(const Value& x, const Value& edges, const Value& weights) {
  const int64_t bins = edges->size() - 1;
  if (edges->shape.ndim() != 1 || bins < 1)
    fail<ShapeError>("histogram: edges of shape {} are not a list of two or more",
                     text(edges->shape));
  graph::require_same_device("histogram", x->device, edges->device);

  const Value starts = narrowed(edges, 0, 0, bins);
  const Value is_inside = x <= graph::reshape(narrowed(edges, 0, bins, 1), {});
  return fails_if<ValueError>(
      histogram_of(bins, where(is_inside, insertion_points(starts, x, Side::right) - 1, -1),
                   weights),
      ~(starts <= narrowed(edges, 0, 1, bins)), "histogram: the edges are not in order");
}

} // namespace afx
