#include "lower/linalg/problems.hpp"
#include "lower/linalg/routes.hpp"

#include <afx/linalg/matrix_function.hpp>
#include <afx/linalg/solve.hpp>

#include <cmath>

namespace afx::lower {

using ir::Reducer;

Value norm_of(Factorization& f, Value a, Norm norm) {
  a = cast(std::move(a), f.type());
  switch (norm) {
  case Norm::frobenius: return reduced(detail::Reduction::norm, std::move(a), {Shape(-2, -1)});
  case Norm::one: return norm_of(f, flipped(std::move(a)), Norm::infinity);
  case Norm::infinity: return fold_last(Reducer::max, fold_last(Reducer::sum, abs(a)));
  default:
    return fold_last(norm == Norm::two ? Reducer::max : Reducer::sum,
                     svd_of(f, std::move(a), false).s);
  }
}

Value condition_of(Factorization& f, Value a, Norm norm) {
  a = rescaled(graph::cast(std::move(a), f.type()), 2, near_one).values;
  if (norm == Norm::two || norm == Norm::nuclear) {
    const Value s = svd_of(f, std::move(a), false).s;
    const Reducer total = norm == Norm::two ? Reducer::max : Reducer::sum;
    const Value ratio = fold_last(total, with_trailing_axes(fold_last(total, s), 1) / s);
    return where(isnan(ratio), INFINITY, ratio);
  }
  Value zero_pivots;
  const Value ratio = norm_of(f, a, norm) * norm_of(f, inverse_of(f, a, &zero_pivots), norm);
  return where((zero_pivots != 0) | isnan(ratio), INFINITY, ratio);
}

} // namespace afx::lower
