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

Value identities(const Factorization& f, DType type) {
  return with_batch(detail::identity(type, f.rows(), f.rows(), f.device()), f.batch());
}

/// The diagonal Pade approximant to exp that is exact to rounding up to a 1-norm, after Higham
/// (2005).
struct Pade {
  int degree;
  double reach;

  static Pade of(DType type) {
    return real_type(type) == DType::float32 ? Pade{7, 3.925724783138660}
                                             : Pade{13, 5.371920351148152};
  }

  double coefficient(int power) const {
    double c = 1;
    for (int j = 0; j < power; ++j) c *= (degree - j) / (2.0 * degree - j) / (j + 1);
    return c;
  }

  Value operator()(const Value& a, const Value& unit) const {
    const Value a2 = product(a, a);
    const Value a4 = product(a2, a2);
    const Value a6 = product(a4, a2);
    const auto three_terms = [&](int power) {
      return coefficient(power + 4) * a6 + coefficient(power + 2) * a4 + coefficient(power) * a2;
    };
    const auto every_other_term = [&](int first) {
      const Value low = three_terms(first + 2) + coefficient(first) * unit;
      return degree > 7 ? product(a6, three_terms(first + 8)) + low : low;
    };
    const Value even = every_other_term(0);
    const Value odd = product(a, every_other_term(1));
    return solution(even - odd, even + odd, detail::Choices())[0];
  }
};

} // namespace

detail::Value detail::norm_of_matrix(Value a, Norm norm) {
  Factorization f("matrix_norm", a, Needs::matrix);
  return graph::sealed(norm_of(f, std::move(a), norm));
}

detail::Value detail::condition_number(Value a, Norm norm) {
  Factorization f("cond", a, norm == Norm::two ? Needs::matrix : Needs::square);
  if (f.rank() == 0) fail<ShapeError>("cond: shape {} has no elements", text(f.shape()));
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
  if (exponent == 0) return identities(f, type);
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

/// exp(A) is exp(A / 2^s), squared s times.
detail::Value detail::exponential_of_matrix(Value a) {
  Factorization f("expm", a, Needs::square);
  a = f.finite_copy(std::move(a));
  const Pade pade = Pade::of(f.type());
  const int most_halvings = real_type(f.type()) == DType::float32 ? 126 : 1022;
  const Value excess = graph::apply(Op::log2, {norm_of(f, a, Norm::one) / pade.reach});
  const Value halvings = with_trailing_axes(
      ops::clip(graph::cast(graph::apply(Op::ceil, {excess}), DType::int64), 0, most_halvings), 2);
  const auto squarings = item_of<int64_t>(fold_all(Reducer::max, halvings));

  const Value scale = graph::bit_cast((1023 - halvings) << 52, DType::float64); // Exactly 2^-s.
  Value result = pade(a * graph::cast(scale, real_type(f.type())), identities(f, f.type()));
  for (int64_t i = 0; i < squarings; ++i)
    result = ops::where(halvings > i, product(result, result), result);
  return graph::sealed(std::move(result));
}

} // namespace afx
