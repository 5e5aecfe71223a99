// The matrix exponential, by scaling and squaring: exp(A) is exp(A / 2^s), squared s times.
//
// Only products are used, so a matrix whose rows and columns have very different scales fares like
// a balanced one.

#include "graph/evaluate.hpp"
#include "ops/linalg/factorization.hpp"

#include <afx/linalg/matrix_function.hpp>
#include <afx/linalg/product.hpp>
#include <afx/ops/view.hpp>

#include <cmath>

namespace afx {

using namespace ops;
using detail::product;
using ir::Reducer;

namespace {

/// The Taylor polynomial of exp(A) - I that is exact to rounding if sqrt(|A^2|) is within `reach`.
/// Its remainder is then at most |A| reach^degree / (degree + 1)!.
struct Taylor {
  int degree;
  double reach;

  static Taylor of(DType type) {
    return real_type(type) == DType::float32 ? Taylor{12, 1} : Taylor{20, 1};
  }

  /// Horner's rule in A^4, after Paterson and Stockmeyer.
  Value operator()(const Value& a) const {
    const Value a2 = product(a, a);
    const std::array powers{a, a2, product(a2, a), product(a2, a2)};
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
};

/// The s for each matrix. It follows the norm of the square of the magnitudes, which may be far
/// less than the square of the norm.
Value halvings_for(const Value& a, double reach) {
  const auto [sizes, power] = rescaled(cast(larger_part(a), DType::float64), 2, safe_to_square);
  const Value row_sums = with_trailing_axes(fold_last(Reducer::sum, sizes), 1);
  const Value norm_of_square = greatest_along(product(sizes, row_sums), 2);
  const double bound = is_complex(a->type) ? reach / std::sqrt(2) : reach;
  const Value excess = apply(Op::log2, {apply(Op::sqrt, {norm_of_square}) / bound}) - power;
  return cast(maximum(apply(Op::ceil, {excess}), 0), real_type(a->type));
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
    return {where(is_diagonal, 0, through_others + (diagonal + flipped(diagonal)) * off_diagonal),
            where(is_near_one, next_excess + 1, next), where(is_near_one, next_excess, next - 1)};
  }
};

} // namespace

detail::Value detail::exponential_of_matrix(Value a) {
  Factorization f("expm", a, Factorization::Needs::square);
  a = f.finite_copy(std::move(a));
  if (a->size() == 0) return a;
  const Taylor taylor = Taylor::of(f.type());
  const Value halvings = halvings_for(a, taylor.reach);
  const auto squarings = item_of<int64_t>(fold_all(Reducer::max, halvings));

  const Value start = taylor(unscaled(a, halvings));
  const Value is_diagonal = diagonal_distance(f.rows(), f.rows(), f.device()) == 0;
  const Value excess = with_trailing_axes(diagonal_of(start), 1);
  Squared x{ops::where(is_diagonal, 0, start), excess + 1, excess};
  for (int64_t i = 0; i < squarings; ++i) {
    graph::evaluate(std::array{x.off_diagonal, x.diagonal, x.excess});
    const Squared next = x.square(is_diagonal);
    const auto step = [&](Value Squared::* part) {
      return ops::where(halvings > i, next.*part, x.*part);
    };
    x = {step(&Squared::off_diagonal), step(&Squared::diagonal), step(&Squared::excess)};
  }
  return graph::sealed(ops::where(is_diagonal, x.diagonal, x.off_diagonal));
}

} // namespace afx
