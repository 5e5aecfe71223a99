// The SVD from the polar decomposition A = W H. The eigenvalues of the Hermitian H are the singular
// values, and its eigenvectors are V. Nearly all of the work is products and one eigh, which suit a
// GPU far better than a bidiagonalisation does.

#include "graph/evaluate.hpp"
#include "lower/linalg/routes.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/linalg/product.hpp>
#include <afx/ops/join.hpp>
#include <afx/ops/make.hpp>

#include <cmath>

namespace afx::lower {
namespace {

using detail::product;
using ir::Routine;

/// The map x (a + b x^2) / (1 + c x^2) that best moves [low, 1] towards 1: Nakatsukasa, Bai and
/// Gygi's dynamically weighted Halley step.
struct Halley {
  explicit Halley(double low) {
    const double square = low * low;
    const double d = std::cbrt(4 * (1 - square) / (square * square));
    const double root = std::sqrt(1 + d);
    a = root + std::sqrt(8 - 4 * d + 8 * (2 - square) / (square * root)) / 2;
    b = (a - 1) * (a - 1) / 4;
    c = a + b - 1;
  }

  double operator()(double x) const { return x * (a + b * x * x) / (1 + c * x * x); }

  double a;
  double b;
  double c;
};

/// X (I + c X^H X)^-1. For a large c, forming that matrix would lose the small singular values.
Value damped(Factorization& f, const Value& x, double c) {
  const int64_t rows = rows_of(x->shape);
  const int64_t side = columns_of(x->shape);
  const Value unit = with_batch(detail::identity(f.type(), side, side, f.device()), f.batch());
  if (c > 100) {
    const Value stacked = detail::concatenated({std::sqrt(c) * x, unit}, -2);
    const Value q = qr_of(f, stacked, QrRoute::cholesky).q;
    const Value bottom = narrowed(q, f.batch().ndim(), rows, side);
    return product(leading(q, -2, rows), adjoint(bottom)) / std::sqrt(c);
  }
  const Value r = graph::copy(
      adjoint(detail::cholesky_factor(unit + c * gram_of(x), detail::Choices(with_status))[0]));
  const Value half = f.run({Routine::trsm_lower}, {x, r})[0];
  return f.run({.routine = Routine::trsm_lower, .op = ir::Transpose::conjugate}, {half, r})[0];
}

/// In six steps. Singular values below epsilon do not reach 1, and count for nothing in H.
Value hermitian_factor(Factorization& f, const Value& a) {
  const double epsilon = epsilon_of(f.type());
  Value w = a / with_trailing_axes(maximum(apply(Op::sqrt, {squared_norm(a)}), epsilon), 2);
  for (double low = epsilon; 1 - low > 4 * epsilon;) {
    const Halley step(low);
    graph::evaluate(w);
    w = step.b / step.c * w + (step.a - step.b / step.c) * damped(f, w, step.c);
    low = step(low);
  }
  const Value h = product(adjoint(w), a);
  return (h + adjoint(h)) / 2;
}

} // namespace

std::optional<Svd> svd_by_polar(Factorization& f, const Value& a, bool vectors) {
  Factorization attempt({f.name(), f.call().problem, a->type, detail::Choices(with_status)}, a,
                        a->type);
  // Double has the digits to hold the square of H for a float matrix, and that is just A^H A.
  const bool is_squared =
      real_type(f.type()) == DType::float32 && real_type(widest_cheap_type(a)) == DType::float64;
  const bool is_checked = vectors || !is_squared;
  const Value h = is_squared ? gram_of(a) : hermitian_factor(attempt, a);
  const auto eigen = detail::eigh_factors(0 - h, is_checked, detail::Choices(with_status));
  Value s = maximum(0 - eigen[0], 0);
  if (is_squared) s = cast(apply(Op::sqrt, {s}), DType::float32);
  if (!is_checked)
    return holds_for_all(eigen.back() == 0) ? std::optional(Svd{{}, s, {}}) : std::nullopt;

  // A V = U S. Its QR factorization gives an orthogonal U whatever the rank, and R shows the error.
  const Value& v = eigen[1];
  const auto [q, r] = qr_of(attempt, cast(product(a, v), f.type()), QrRoute::cholesky);
  const Value diagonal = diagonal_of(r);
  const Value phases = where(diagonal == 0, 1, apply(Op::sign, {diagonal}));
  const int64_t side = columns_of(a->shape);
  const Value error = r - where(diagonal_distance(side, side, f.device()) == 0,
                                with_trailing_axes(phases * s, 1), 0);
  const double tolerance = 10 * std::sqrt(rows_of(a->shape)) * epsilon_of(f.type());
  if (!holds_for_all(squared_norm(error) <= tolerance * tolerance * squared_norm(a)))
    return std::nullopt;
  if (!vectors) return Svd{{}, s, {}};
  return Svd{q * with_axis(phases, f.batch().ndim()), s, cast(adjoint(v), f.type())};
}

} // namespace afx::lower
