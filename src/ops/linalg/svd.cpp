#include "ops/linalg/routes.hpp"

#include <afx/core/options.hpp>
#include <afx/linalg/factor.hpp>
#include <afx/linalg/product.hpp>

namespace afx {

using namespace ops;
using detail::product;
using Needs = Factorization::Needs;

namespace {

Svd by_bidiagonal(Factorization& f, Value a, bool vectors) {
  const int64_t rank = columns_of(a->shape);
  std::vector<jit::ArrayType> types{{real_type(f.type()), rank}};
  if (vectors)
    types.insert(types.end(), {{f.type(), {rank, rows_of(a->shape)}}, {f.type(), {rank, rank}}});
  const auto r = f.run_checked({.routine = ir::Routine::gesvd, .vectors = vectors},
                               {f.working_copy(std::move(a))}, std::move(types), no_convergence);
  return vectors ? Svd{flipped(r[2]), r[1], flipped(r[3])} : Svd{{}, r[1], {}};
}

} // namespace

Svd ops::svd_of(Factorization& f, Value a, bool vectors, SvdRoute route) {
  if (rows_of(a->shape) < columns_of(a->shape)) { // If A^T = U S V^H, then A = (V^H)^T S U^T.
    const Svd tall = svd_of(f, flipped(std::move(a)), vectors, route);
    return vectors ? Svd{flipped(tall.vh), tall.s, flipped(tall.u)} : tall;
  }
  if (route == SvdRoute::automatic) route = svd_route(a->shape, f.type(), f.device());
  if (route == SvdRoute::bidiagonal) return by_bidiagonal(f, std::move(a), vectors);

  const auto [q, r] = qr_of(f, std::move(a));
  Svd factors = by_bidiagonal(f, r, vectors);
  if (vectors) factors.u = product(q, factors.u);
  return factors;
}

detail::Outcome detail::svd_factors(Value a, bool vectors, const Choices& choices) {
  Factorization f(vectors ? "svd" : "svdvals", a, Needs::matrix, choices.reports);
  const auto [u, s, vh] = svd_of(f, std::move(a), vectors, choices.svd);
  return vectors ? f.finish({u, s, vh}) : f.finish({s});
}

/// Subspace iteration from a Gaussian start, as Halko, Martinsson and Tropp describe it.
detail::Outcome detail::sketched_svd_factors(Value a, int64_t rank, Sketch sketch, Stream stream) {
  Factorization f("randomized_svd", a, Needs::matrix);
  if (rank < 0 || rank > f.rank())
    fail<ValueError>("randomized_svd: shape {} has no {} singular values", text(f.shape()), rank);
  if (sketch.oversampling < 0 || sketch.iterations < 0)
    fail<ValueError>("randomized_svd: oversampling {} and iterations {} must not be negative",
                     sketch.oversampling, sketch.iterations);

  a = cast(std::move(a), f.type());
  const ScopedOptions beside_a({.device = f.device()});
  const int64_t width = rank + std::min(sketch.oversampling, f.rank() - rank);
  Value basis = qr_of(f, product(a, normal(f.type(), {f.columns(), width}, stream))).q;
  for (int i = 0; i < sketch.iterations; ++i)
    basis = qr_of(f, product(a, qr_of(f, product(adjoint(a), basis)).q)).q;
  const auto [u, s, vh] = svd_of(f, product(adjoint(basis), a), true);
  return f.finish(
      {product(basis, leading(u, -1, rank)), leading(s, -1, rank), leading(vh, -2, rank)});
}

} // namespace afx
