// The matrix exponential, by scaling and squaring: exp(A) is exp(A / 2^s), squared s times.
//
// Only products are used, so a matrix whose rows and columns have very different scales fares like
// a balanced one.

#include "graph/evaluate.hpp"
#include "lower/linalg/factorization.hpp"
#include "lower/linalg/problems.hpp"
#include "support/number.hpp"

#include <afx/linalg/matrix_function.hpp>
#include <afx/linalg/product.hpp>
#include <afx/ops/view.hpp>

#include <cfloat>
#include <cmath>

namespace afx::lower {

using detail::product;
using ir::Reducer;

namespace {

/// A, A^2, A^3 and A^4.
using Powers = std::array<Value, 4>;

Powers powers_of(const Value& a) {
  const Value square = product(a, a);
  return {a, square, product(square, a), product(square, square)};
}

/// exp(A) - I by its Taylor series, which is exact to rounding if some power of A has a norm within
/// 1. It is Horner's rule in A^4, after Paterson and Stockmeyer.
Value taylor_series(const Powers& powers) {
  const int degree = real_type(powers[0]->type) == DType::float32 ? 12 : 20;
  Value total;
  for (int skipped = degree - 4; skipped >= 0; skipped -= 4) {
    Value terms = total.get() == nullptr ? Value() : product(powers[3], total);
    for (int k = 4; k >= 1; --k) {
      const Value term = powers[k - 1] * (1 / std::tgamma(skipped + k + 1));
      terms = terms.get() == nullptr ? term : terms + term;
    }
    total = terms;
  }
  return total;
}

/// The least s, for each matrix, that gives some power of A / 2^s a norm within 1. The norm of A
/// itself may ask for far more halvings, and those would lose its small elements.
Value halvings_for(const Powers& powers) {
  const DType real = real_type(powers[0]->type);
  const double most = (real == DType::float32 ? FLT_MAX_EXP : DBL_MAX_EXP) + 1 +
                      std::log2(static_cast<double>(rows_of(powers[0]->shape)));
  Value least = graph::constant(cast_number(most, real), {}, powers[0]->device);
  for (int p = 1; p <= count_of(powers); ++p) {
    const Value row_sums = with_trailing_axes(fold_last(Reducer::sum, abs(powers[p - 1])), 1);
    const Value enough = apply(Op::log2, {greatest_along(row_sums, 2)}) / p;
    least = where(enough < least, enough, least); // A power that has overflowed is passed over.
  }
  return maximum(apply(Op::ceil, {least}), 0);
}

/// Those of A / 2^s.
Powers halved(const Powers& powers, const Value& halvings) {
  if (!holds_for_all(isfinite(powers[2]) & isfinite(powers[3])))
    return powers_of(unscaled(powers[0], halvings));
  Powers result;
  for (int p = 1; p <= count_of(powers); ++p) result[p - 1] = unscaled(powers[p - 1], halvings * p);
  return result;
}

/// For each matrix, keeping its axes.
Value is_triangular(const Value& a) {
  const auto is_zero = [&](Op side, int offset) {
    return greatest_along(triangle(a, side, offset), 2) == 0;
  };
  return is_zero(Op::less_equal, 1) | is_zero(Op::greater_equal, -1);
}

/// A matrix on its way through the squarings. An element of the diagonal that is near 1 would lose
/// its digits, and with them a slow rate beside a fast one, so its difference from 1 is kept too.
struct Squared {
  Value off_diagonal;
  Value diagonal; ///< As a column.
  Value excess;   ///< The diagonal less 1.

  Squared square(const Value& is_diagonal) const {
    const Value through_others = product(off_diagonal, off_diagonal);
    const Value round_trips = with_trailing_axes(diagonal_of(through_others), 1);
    const Value next = diagonal * diagonal + round_trips;
    const Value next_excess = excess * (excess + 2) + round_trips;
    const Value is_near_one = abs(next_excess) < 0.5;
    // A diagonal that has overflowed leaves the zeros beside it alone.
    const Value direct = where(off_diagonal == 0, 0, (diagonal + flipped(diagonal)) * off_diagonal);
    return {where(is_diagonal, 0, through_others + direct),
            where(is_near_one, next_excess + 1, next), where(is_near_one, next_excess, next - 1)};
  }
};

} // namespace

Value exponential_of(Factorization& f, Value a) {
  a = f.finite_copy(std::move(a));
  if (a->size() == 0) return a;
  const Powers powers = powers_of(a);
  const Value halvings = halvings_for(powers);
  const Value has_known_diagonal = is_triangular(a);
  graph::evaluate(std::array{halvings, has_known_diagonal, powers[1], powers[2], powers[3]});
  const auto squarings = item_of<int64_t>(without_checks(fold_all(Reducer::max, halvings)));

  const Value start = taylor_series(squarings == 0 ? powers : halved(powers, halvings));
  const Value is_diagonal = diagonal_distance(f.rows(), f.rows(), f.device()) == 0;
  const Value rates = with_trailing_axes(diagonal_of(a), 1);
  const Value excess = with_trailing_axes(diagonal_of(start), 1);
  Squared x{where(is_diagonal, 0, start), excess + 1, excess};
  for (int64_t i = 0; i < squarings; ++i) {
    graph::evaluate(std::array{x.off_diagonal, x.diagonal, x.excess});
    Squared next = x.square(is_diagonal);
    const Value exact = graph::apply(Op::exp, {unscaled(rates, halvings - (i + 1))});
    next.diagonal = where(has_known_diagonal, exact, next.diagonal);
    const auto step = [&](Value Squared::* part) {
      return where(halvings > i, next.*part, x.*part);
    };
    x = {step(&Squared::off_diagonal), step(&Squared::diagonal), step(&Squared::excess)};
  }
  return where(is_diagonal, x.diagonal, x.off_diagonal);
}

} // namespace afx::lower
