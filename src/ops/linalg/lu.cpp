// The LU factorization, and what follows from it.

#include "ops/linalg/lu.hpp"

#include "ops/gather.hpp"
#include "ops/linalg/system.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/linalg/solve.hpp>
#include <afx/ops/make.hpp>

namespace afx {

using namespace ops;
using ir::Reducer;
using ir::Routine;
using Needs = Factorization::Needs;

namespace {

/// The packed factors, column-major; the pivots; and the first of those that is zero.
std::vector<Value> lu_of(Factorization& f, Value a) {
  const auto factor = [&](Value columns) {
    return f.run({Routine::getrf}, {std::move(columns)}, {{DType::int32, f.rank()}});
  };
  if (!is_complex(f.type()) || f.batch().elements() == 1)
    return factor(f.working_copy(std::move(a)));

  // cuBLAS's batched routine takes a small complex pivot for zero. Scaling a column by a power of
  // two changes nothing but that column of U.
  const Value columns = f.working_copy(std::move(a));
  const Value scales = balancing_scale(columns, 1);
  std::vector<Value> factors = factor(columns * scales);
  factors[0] = where(diagonal_distance(f.columns(), f.rows(), f.device()) >= 0,
                     factors[0] * (1 / scales), factors[0]);
  return factors;
}

std::vector<Value> regular_lu_of(Factorization& f, Value a) {
  std::vector<Value> factors = lu_of(f, std::move(a));
  if (factors[0]->size() > 0) f.require(std::span(factors).first(2), factors[2], singular);
  return factors;
}

detail::Outcome solved(const Factorization& f, const System& system, Value packed, Value pivots) {
  return system.finish_columns(
      f.run({Routine::getrs}, {system.columns(), system.beside_columns(std::move(packed)),
                               system.beside_columns(std::move(pivots), 1)})[0]);
}

/// Where each row of the factors came from, as a row vector.
Value origins_of(const Factorization& f, const Value& pivots) {
  Value origins = with_batch(graph::iota({1, f.rows()}, f.device()), f.batch());
  constexpr int64_t most_fused_swaps = 32;
  if (f.batch().elements() == 1 || f.rank() > most_fused_swaps)
    return f.run({Routine::laswp}, {cast(origins, DType::float64), pivots})[0];
  for (int64_t row = f.rank() - 1; row >= 0; --row) { // There is no batched laswp.
    const Value other = with_trailing_axes(narrowed(pivots, f.batch().ndim(), row, 1), 1) - 1;
    origins = where(origins == row, other, where(origins == other, row, origins));
  }
  return origins;
}

/// The factors of the determinant, in double.
Value signed_pivots(Factorization& f, Value a) {
  const auto factors = lu_of(f, std::move(a));
  const Value pivots = cast(diagonal_of(factors[0]), promote(f.type(), DType::float64));
  return where(factors[1] == graph::iota(f.rows(), f.device()) + 1, pivots,
               apply(Op::negative, {pivots}));
}

Value sign_of_product(const Value& terms) {
  return fold_last(Reducer::prod, apply(Op::sign, {terms}));
}
Value log_size_of_product(const Value& terms) {
  return fold_last(Reducer::sum, apply(Op::log, {abs(terms)}));
}

} // namespace

detail::Outcome detail::lu_factors(Value a, const Choices& choices) {
  Factorization f("lu", a, Needs::matrix, choices.reports);
  const auto factors = lu_of(f, std::move(a));
  const Value origins = origins_of(f, factors[1]);
  const Value packed = flipped(factors[0]);
  const Value distance = diagonal_distance(f.rows(), f.rank(), f.device());
  return f.finish({graph::cast(graph::iota({f.rows(), 1}, f.device()) == origins, f.type()),
                   ops::where(distance > 0, leading(packed, -1, f.rank()), distance == 0),
                   triangle(leading(packed, -2, f.rank()), Op::less_equal)});
}

detail::Outcome detail::packed_lu_factors(Value a, const Choices& choices) {
  Factorization f("lu_factor", a, Needs::matrix, choices.reports);
  const auto factors = lu_of(f, std::move(a));
  return f.finish({flipped(factors[0]), factors[1] - 1});
}

detail::Outcome detail::solution_from_lu(Value packed, const Value& pivots, Value b,
                                         const Choices& choices) {
  Factorization f("lu_solve", packed, Needs::square, choices.reports, b->type);
  graph::require_same_device("lu_solve", f.device(), pivots->device);
  if (pivots->shape != joined(f.batch(), f.rows()))
    fail<ShapeError>("lu_solve: factors of shape {} have no pivots of shape {}", text(f.shape()),
                     text(pivots->shape));

  packed = flipped(graph::cast(std::move(packed), f.type()));
  const Value rows = graph::cast(
      checked_indices("lu_solve", pivots, f.shape().ndim() - 2, f.shape()) + 1, DType::int32);
  f.require_finite({&rows, 1}, packed);
  f.require({&rows, 1}, first_zero_pivot(packed), singular);
  return solved(f, System(f, std::move(b)), packed, rows);
}

detail::Outcome detail::solution(Value a, Value b, const Choices& choices) {
  Factorization f("solve", a, Needs::square, choices.reports, b->type);
  const auto factors = regular_lu_of(f, std::move(a));
  return solved(f, System(f, std::move(b)), factors[0], factors[1]);
}

Value ops::inverse_of(Factorization& f, Value a, Value* zero_pivots) {
  const auto factors =
      zero_pivots == nullptr ? regular_lu_of(f, std::move(a)) : lu_of(f, std::move(a));
  if (zero_pivots != nullptr) *zero_pivots = factors[2];
  const Value unit =
      with_batch(detail::identity(f.type(), f.rows(), f.rows(), f.device()), f.batch());
  return flipped(f.run({Routine::getrs}, {unit, factors[0], factors[1]})[0]);
}

detail::Outcome detail::inverse(Value a, const Choices& choices) {
  Factorization f("inv", a, Needs::square, choices.reports);
  return f.finish({inverse_of(f, std::move(a))});
}

detail::Outcome detail::determinant(Value a, const Choices& choices) {
  Factorization f("det", a, Needs::square, choices.reports);
  const Value terms = signed_pivots(f, std::move(a));
  // The plain product is exact where it can be, but may leave the range on its way.
  const Value plain = fold_last(Reducer::prod, terms);
  const Value by_logs =
      sign_of_product(terms) * graph::apply(Op::exp, {log_size_of_product(terms)});
  const Value is_in_range =
      graph::apply(Op::logical_and, {graph::apply(Op::isfinite, {plain}), plain});
  return f.finish({graph::cast(ops::where(is_in_range, plain, by_logs) + 0, f.type())});
}

detail::Outcome detail::log_determinant(Value a, const Choices& choices) {
  Factorization f("slogdet", a, Needs::square, choices.reports);
  const Value terms = signed_pivots(f, std::move(a));
  return f.finish({graph::cast(sign_of_product(terms) + 0, f.type()),
                   graph::cast(log_size_of_product(terms), real_type(f.type()))});
}

} // namespace afx
