#include "transforms/rules/reductions.hpp"

#include "ops/gather.hpp"
#include "ops/scan.hpp"
#include "transforms/algebra.hpp"

#include <cfloat>
#include <cmath>

namespace afx::transforms {
namespace {

using ir::Reducer;

/// The product of the other elements along the axes, with no division.
Value product_of_others(const Value& x, AxisSet axes) {
  Value total;
  Value rest = x; // The products over the axes so far.
  for (const int64_t listed_axis : listed(axes)) {
    const auto axis = static_cast<int>(listed_axis);
    const auto of_earlier = [&](const Value& line) {
      return running(Reducer::prod, shifted(line, axis, 1, 1), axis);
    };
    const detail::Over along{Shape(axis)};
    const Value others = of_earlier(rest) * mirrored(of_earlier(mirrored(rest, along)), along);
    total = is_null(total) ? others : total * others;
    rest = fold_along(axis, Reducer::prod, rest);
  }
  return total;
}

/// A running product may leave the range where the whole does not, so it divides where it can.
Value weights_of_product(const Value& x, const Value& product, AxisSet axes) {
  const double least = real_type(x->type) == DType::float32 ? FLT_MIN : DBL_MIN;
  const Value others = product_of_others(cast(x, promote(x->type, DType::float64)), axes);
  return where(isfinite(product) & (abs(product) >= least), product / x, cast(others, x->type));
}

/// Equal extremes share it.
Value weights_of_extreme(const Value& x, const Value& extreme, const Reduced& over) {
  const Value is_extreme = cast((x == extreme) | isnan(x), x->type);
  return is_extreme * (1.0 / fold(Reducer::sum, is_extreme, over));
}

Value less_mean(const Value& x, const Reduced& over) { return x - fold(Reducer::mean, x, over); }

/// x over a length. It is zero at a length of zero, and unknown at one that has overflowed.
Value direction(const Value& x, const Value& length) {
  const Value divisor = where(isfinite(length), length, NAN);
  return where(length == 0, 0, apply(Op::chain_divide, {x, divisor}));
}

/// For a prim::Reduce or a whole::Statistic.
AxisSet reduced_axes(const Step& step) {
  const auto* reduce = std::get_if<prim::Reduce>(&step.operation);
  return reduce != nullptr ? reduce->axes : std::get<whole::Statistic>(step.operation).axes;
}

} // namespace

bool is_linear_reduction(const Step& step) {
  const auto* reduce = std::get_if<prim::Reduce>(&step.operation);
  return reduce != nullptr && (info(reduce->reducer).adds || reduce->reducer == Reducer::mean);
}

Value weights_of(const Step& step) {
  const Value x = widened(step.input().value);
  const Reduced over("", x->shape, {listed(reduced_axes(step)), true});
  const Value y = graph::reshape(widened(step.result().value), over.shape);
  if (const auto* reduce = std::get_if<prim::Reduce>(&step.operation))
    return reduce->reducer == Reducer::prod ? weights_of_product(x, y, over.axes)
                                            : weights_of_extreme(x, y, over);

  const auto& statistic = std::get<whole::Statistic>(step.operation);
  if (statistic.reduction == detail::Reduction::norm) return direction(x, y);
  const double freedom = std::max(static_cast<double>(over.count) - statistic.ddof, 0.0);
  // A deviation may overflow, and its half cannot. The second centring makes up for the rounding of
  // the mean, which may be as large as the deviations themselves.
  const Value scale = cast(where(y > 1, 0.5, 1), y->type);
  const Value deviations = less_mean(x * scale - fold(Reducer::mean, x, over) * scale, over);
  return statistic.reduction == detail::Reduction::var ? deviations * (2 / freedom / scale)
                                                       : direction(deviations, y * scale) / freedom;
}

Value effective_tangent(const Step& step, const Value& tangent) {
  const auto* statistic = std::get_if<whole::Statistic>(&step.operation);
  if (statistic == nullptr || statistic->reduction == detail::Reduction::norm) return tangent;
  return less_mean(widened(tangent), Reduced("", tangent->shape, {listed(statistic->axes), true}));
}

} // namespace afx::transforms
