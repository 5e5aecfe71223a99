#include "ops/compose.hpp"

#include <afx/linalg/product.hpp>
#include <afx/ops/special.hpp>
#include <afx/ops/statistics.hpp>

namespace afx {

using namespace ops;
using detail::Reduction;

namespace {

/// The variables of x and of y, if there is one, as rows that have lost their means.
struct Deviations {
  Deviations(const char* name, const Value& x, const Value& y) {
    std::vector variables{x};
    if (y.get() != nullptr) variables.push_back(y);
    type = detail::mean_type(promote(x->type, variables.back()->type));
    for (Value& own : variables) {
      if (own->shape.ndim() > 2)
        fail<ShapeError>("{}: shape {} has more than two axes", name, text(own->shape));
      own = widened(cast(std::move(own), type));
      while (own->shape.ndim() < 2) own = with_axis(std::move(own), 0);
    }
    if (variables[0]->shape[1] != variables.back()->shape[1])
      fail<ShapeError>("{}: shapes {} and {} differ in their numbers of observations", name,
                       text(x->shape), text(y->shape));
    rows = detail::concatenated(std::move(variables), 0);
    rows = rows - detail::reduced(Reduction::mean, rows, {Shape(1), true});
  }

  DType type;
  Value rows;
};

Value inner_products(const Value& rows) {
  return detail::product(rows, detail::transposed(rows, true));
}

} // namespace

// Each factor takes its share of the divisor first, so that the sum cannot overflow before it.
Value detail::covariance(const Value& x, const Value& y, double ddof) {
  const auto [type, rows] = Deviations("cov", x, y);
  const double freedom = std::max(static_cast<double>(rows->shape[1]) - ddof, 0.0);
  const double scale = freedom > 1 ? std::ldexp(1.0, -(std::ilogb(freedom) + 2) / 2) : 1;
  return graph::sealed(ops::cast(inner_products(rows * scale) / (freedom * scale * scale), type));
}

Value detail::correlation(const Value& x, const Value& y) {
  const auto [type, rows] = Deviations("corrcoef", x, y);
  Value all = inner_products(rows / reduced(Reduction::norm, rows, {Shape(1), true}));
  if (rows->shape[1] == 0) all = all / 0;
  // Rounding could take one past 1.
  const auto bounded = [](const Value& part) {
    return ops::where(ops::abs(part) > 1, ops::apply(Op::sign, {part}), part);
  };
  return graph::sealed(
      is_complex(type) ? joined_parts(type, bounded(real_part(all)), bounded(imaginary_part(all)))
                       : ops::cast(bounded(all), type));
}

Value detail::weighted_mean(const Value& x, const Value& weights, const Over& over) {
  const DType type = mean_type(promote(x->type, weights->type));
  const Reduced axes("average", x->shape, over);
  Value w = widened(ops::cast(weights, type));
  if (w->shape != x->shape) {
    const int axis = over.axes && over.axes->ndim() == 1
                         ? checked_axis("average", (*over.axes)[0], x->shape)
                         : -1;
    if (axis < 0 || w->shape != Shape(x->shape[axis]))
      fail<ShapeError>(
          "average: weights of shape {} have neither shape {} nor that of one given axis",
          text(w->shape), text(x->shape));
    w = with_trailing_axes(std::move(w), x->shape.ndim() - 1 - axis);
    while (w->shape.ndim() < x->shape.ndim()) w = with_axis(std::move(w), 0);
  }
  // Means, unlike sums, stay in range.
  const Value typical = reduced(Reduction::mean, w, {over.axes, true});
  const Value result = reduced(Reduction::mean, ops::cast(x, w->type) * (w / typical), over);
  return graph::sealed(fails_if<ValueError>(ops::cast(result, type),
                                            (typical == 0) | (axes.count == 0),
                                            "average: the weights sum to zero"));
}

Value detail::range_of(const Value& x, const Over& over) {
  if (Reduced("ptp", x->shape, over).count == 0)
    fail<ValueError>("ptp: there is nothing to choose from in shape {}", text(x->shape));
  return graph::sealed(reduced(Reduction::max, x, over) - reduced(Reduction::min, x, over));
}

} // namespace afx
