#include "graph/split.hpp"
#include "lower/linalg/problems.hpp"
#include "lower/linalg/routes.hpp"

#include <afx/core/options.hpp>
#include <afx/linalg/factor.hpp>
#include <afx/linalg/product.hpp>
#include <afx/ops/make.hpp>

namespace afx::lower {

using detail::product;
using ir::Routine;

namespace {

Svd by_bidiagonal(Factorization& f, const Value& a, bool vectors) {
  const auto [columns, powers] = f.scaled_copy(a, 2, safe_to_square);
  const auto r =
      f.run_checked({.routine = Routine::gesvd, .vectors = vectors}, {columns}, no_convergence);
  const Value s = unscaled_values(r[1], powers);
  return vectors ? Svd{flipped(r[2]), s, flipped(r[3])} : Svd{{}, s, {}};
}

/// The routine may not converge, and may leave out the vectors of singular values that are zero.
std::optional<Svd> by_jacobi(const Factorization& f, const Value& a, bool vectors) {
  const auto r = f.run({.routine = Routine::gesvj, .vectors = vectors}, {graph::copy(flipped(a))});
  const Value converged = r.back() == 0;
  if (!vectors) return holds_for_all(converged) ? std::optional(Svd{{}, r[1], {}}) : std::nullopt;

  const Value u = flipped(r[2]);
  const int64_t rank = columns_of(a->shape);
  const double tolerance = 10 * static_cast<double>(rows_of(a->shape)) * epsilon_of(f.type());
  const Value error = product(adjoint(u), u) - detail::identity(f.type(), rank, rank, f.device());
  if (!holds_for_all(converged & (squared_norm(error) <= tolerance * tolerance * rank)))
    return std::nullopt;
  return Svd{u, r[1], adjoint(flipped(r[3]))};
}

Svd by_qr(Factorization& f, const Value& a, bool vectors, SvdRoute route_of_r) {
  const auto [q, r] = qr_of(f, a);
  Svd factors = svd_of(f, r, vectors, route_of_r);
  if (vectors) factors.u = product(q, factors.u);
  return factors;
}

/// These routes square the elements, so they are given a matrix scaled by a power of two. They see
/// zeros in place of what is not finite, so that one such matrix does not set back a whole batch.
std::optional<Svd> by_iteration(Factorization& f, const Value& a, bool vectors, SvdRoute route) {
  const auto [scaled, powers] = rescaled(where(isfinite(a), a, 0), 2, near_one);
  auto factors =
      route == SvdRoute::jacobi ? by_jacobi(f, scaled, vectors) : svd_by_polar(f, scaled, vectors);
  if (!factors) return std::nullopt;

  factors->s = unscaled_values(factors->s, powers);
  f.require_finite(
      vectors ? std::vector{factors->u, factors->s, factors->vh} : std::vector{factors->s}, a);
  return factors;
}

} // namespace

Svd svd_of(Factorization& f, Value a, bool vectors, SvdRoute route) {
  if (a->is_split ? graph::split_of(a)->axis == 1 : rows_of(a->shape) < columns_of(a->shape)) {
    // If A^T = U S V^H, then A = (V^H)^T S U^T.
    const Svd tall = svd_of(f, flipped(std::move(a)), vectors, route);
    return vectors ? Svd{flipped(tall.vh), tall.s, flipped(tall.u)} : tall;
  }
  if (a->is_split) return by_qr(f, a, vectors, route);
  if (route == SvdRoute::automatic) route = svd_route(a->shape, f.type(), f.device(), vectors);
  if (route == SvdRoute::bidiagonal || a->size() == 0) return by_bidiagonal(f, a, vectors);
  if (route == SvdRoute::qr_first) return by_qr(f, a, vectors, SvdRoute::automatic);
  // The batched routine is for square matrices, and the other refuses very long ones.
  const int64_t most_jacobi_rows =
      std::max<int64_t>(columns_of(a->shape), f.batch().elements() > 1 ? 0 : 1 << 16);
  if (route == SvdRoute::jacobi && rows_of(a->shape) > most_jacobi_rows)
    return by_qr(f, a, vectors, route);
  if (auto factors = by_iteration(f, cast(a, f.type()), vectors, route)) return *factors;
  return by_bidiagonal(f, a, vectors);
}

Outcome svd_factors(Factorization& f, Value a) {
  const bool vectors = f.call().vectors;
  const auto [u, s, vh] = svd_of(f, std::move(a), vectors, f.call().choices.svd);
  return vectors ? f.finish({u, s, vh}) : f.finish({s});
}

/// Subspace iteration from a Gaussian start, as Halko, Martinsson and Tropp describe it.
Outcome sketched_svd_factors(Factorization& f, Value a, const Value& start) {
  const int64_t rank = f.call().rank;
  const Rescaled scaled = rescaled(cast(std::move(a), f.type()), 2, safe_to_square);
  a = scaled.values;
  Value basis = qr_of(f, product(a, start)).q;
  for (int i = 0; i < f.call().iterations; ++i)
    basis = qr_of(f, product(a, qr_of(f, product(adjoint(a), basis)).q)).q;
  const auto [u, s, vh] = svd_of(f, product(adjoint(basis), a), true);
  return f.finish({product(basis, leading(u, -1, rank)),
                   unscaled_values(leading(s, -1, rank), scaled.powers), leading(vh, -2, rank)});
}

} // namespace afx::lower
