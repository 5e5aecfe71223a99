#include "graph/inherit.hpp"
#include "ops/linalg/lu.hpp"
#include "ops/linalg/routes.hpp"

#include <afx/linalg/matrix_function.hpp>
#include <afx/linalg/product.hpp>
#include <afx/linalg/solve.hpp>
#include <afx/ops/make.hpp>

#include <cmath>

namespace afx {

using namespace ops;
using detail::product;
using ir::Reducer;
using Needs = Factorization::Needs;

namespace {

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

} // namespace

detail::Value detail::norm_of_matrix(Value a, Norm norm) {
  Factorization f("matrix_norm", a, Needs::matrix);
  return graph::sealed(norm_of(f, std::move(a), norm));
}

detail::Value detail::condition_number(Value a, Norm norm) {
  Factorization f("cond", a, norm == Norm::two ? Needs::matrix : Needs::square);
  if (f.rank() == 0) fail<ShapeError>("cond: shape {} has no elements", text(f.shape()));
  a = rescaled(graph::cast(std::move(a), f.type()), 2, near_one).values;
  if (norm == Norm::two || norm == Norm::nuclear) {
    const Value s = svd_of(f, std::move(a), false).s;
    const Reducer total = norm == Norm::two ? Reducer::max : Reducer::sum;
    const Value ratio = fold_last(total, with_trailing_axes(fold_last(total, s), 1) / s);
    return graph::sealed(ops::where(ops::isnan(ratio), INFINITY, ratio));
  }
  Value zero_pivots;
  const Value ratio = norm_of(f, a, norm) * norm_of(f, inverse_of(f, a, &zero_pivots), norm);
  return graph::sealed(ops::where((zero_pivots != 0) | ops::isnan(ratio), INFINITY, ratio));
}

detail::Value detail::power_of_matrix(Value a, int64_t exponent) {
  Factorization f("matrix_power", a, Needs::square);
  const DType type = a->type;
  if (exponent == 0)
    return graph::inheriting(with_batch(identity(type, f.rows(), f.rows(), f.device()), f.batch()),
                             {a});
  if (exponent < 0 && !is_inexact(type))
    fail<ValueError>("matrix_power: {} matrices have no power {}; cast them to double", text(type),
                     exponent);
  a = exponent < 0 ? inverse_of(f, std::move(a)) : widened(std::move(a));

  Value result;
  const auto magnitude = static_cast<std::uint64_t>(exponent);
  for (std::uint64_t bits = exponent < 0 ? -magnitude : magnitude; bits != 0; bits /= 2) {
    if (bits % 2 == 1) result = result.get() == nullptr ? a : product(result, a);
    if (bits > 1) a = product(a, a);
  }
  return graph::sealed(graph::cast(std::move(result), type));
}

} // namespace afx
