#include "ops/gather.hpp"
#include "ops/order.hpp"

#include <afx/ops/missing.hpp>
#include <afx/ops/sort.hpp>

#include <cmath>

namespace afx {

using namespace ops;
using detail::Over;
using detail::Reduction;

namespace {

Over keeping_axes(Over over) {
  over.keepdims = true;
  return over;
}

/// A floating array, and the axes along which its numbers are reduced.
class Numbers {
public:
  Numbers(const char* name, Value x, const Over& over)
      : name_(name), x_(widened(std::move(x))), is_nan_(isnan(x_)), over_(keeping_axes(over)),
        length_(static_cast<double>(Reduced(name, x_->shape, over).count)) {}

  Value reduced(Reduction reduction) const {
    switch (reduction) {
    case Reduction::sum: return with_nan_as(0, reduction);
    case Reduction::prod: return with_nan_as(1, reduction);
    case Reduction::mean: return mean();
    case Reduction::min:
    case Reduction::max: return where(count() > 0, extreme(reduction), NAN);
    case Reduction::argmin: return position_of(extreme(Reduction::min));
    case Reduction::argmax: return position_of(extreme(Reduction::max));
    default: return spread(reduction);
    }
  }

private:
  Value with_nan_as(const Argument& stand_in, Reduction reduction) const {
    return detail::reduced(reduction, where(is_nan_, stand_in, x_), {over_.axes, true});
  }
  Value count() const {
    return cast(detail::reduced(Reduction::count_nonzero, ~is_nan_, over_), DType::float64);
  }

  /// Only the plain mean is safe from overflow, and only the sum from underflow.
  Value mean() const {
    const Value total = with_nan_as(0, Reduction::sum);
    return where(isfinite(total), total / count(),
                 with_nan_as(0, Reduction::mean) * (length_ / count()));
  }

  /// A value at the mean adds nothing to the squared deviations.
  Value spread(Reduction reduction) const {
    const Value freedom = count() - over_.ddof;
    const Value ratio = where(freedom > 0, length_ / freedom, NAN);
    return with_nan_as(cast(mean(), x_->type), reduction) *
           (reduction == Reduction::var ? ratio : sqrt(ratio));
  }

  Value extreme(Reduction reduction) const {
    if (length_ == 0)
      fail<ValueError>("{}: there is nothing to choose from in shape {}", name_, text(x_->shape));
    return with_nan_as(reduction == Reduction::min ? INFINITY : -INFINITY, reduction);
  }
  Value position_of(const Value& extreme) const {
    return fails_if<ValueError>(detail::reduced(Reduction::argmax, x_ == extreme, over_),
                                count() == 0, fmt::format("{}: a line has only NaN", name_));
  }

  const char* name_;
  Value x_;
  Value is_nan_;
  Over over_;
  double length_;
};

} // namespace

Value detail::reduced_without_nan(const char* name, Reduction reduction, const Value& x,
                                  const Over& over) {
  if (!is_inexact(x->type)) return reduced(reduction, x, over);
  const Value result = Numbers(name, x, over).reduced(reduction);
  return graph::sealed(ops::cast(graph::reshape(result, Reduced(name, x->shape, over).shape),
                                 reduced_type(reduction, x->type)));
}

// A sort puts NaN last, so the rank follows from the count of each line.
Value detail::quantile_without_nan(const char* name, const Value& x, double fraction,
                                   const Over& over) {
  const Reduced axes(name, x->shape, over);
  if (!is_inexact(x->type) || x->size() == 0) return quantiles(name, x, {&fraction, 1}, over)[0];
  require_fraction(name, fraction);
  const Value lines = sorted(lines_of(x, axes), -1);
  const int last = lines->shape.ndim() - 1;
  const Value count =
      fold_along(last, ir::Reducer::sum, ops::cast(~ops::isnan(lines), DType::int64));
  const Value rank = fraction * ops::cast(ops::maximum(count - 1, 0), DType::float64);
  const auto ranked = [&](Op rounding) {
    return ops::cast(
        gathered_by_line(lines, last, ops::cast(ops::apply(rounding, {rank}), DType::int64)),
        DType::float64);
  };
  const Value result = between(ranked(Op::floor), ranked(Op::ceil), rank - ops::floor(rank));
  return graph::sealed(ops::cast(graph::reshape(result, axes.shape), x->type));
}

} // namespace afx
