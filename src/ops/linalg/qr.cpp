#include "ops/linalg/routes.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/linalg/product.hpp>
#include <afx/ops/make.hpp>

namespace afx {

using namespace ops;
using ir::Routine;

namespace {

Qr by_householder(Factorization& f, Value a) {
  const int64_t rank = std::min(rows_of(a->shape), columns_of(a->shape));
  const auto packed = f.run({Routine::geqrf}, {f.working_copy(std::move(a))}, {{f.type(), rank}});
  const Value reflectors = graph::copy(leading(packed[0], -2, rank));
  return {flipped(f.run({Routine::orgqr}, {reflectors, packed[1]})[0]),
          triangle(leading(flipped(packed[0]), -2, rank), Op::less_equal)};
}

/// In double, which lets a float matrix have a condition number of 1e7 rather than 3e3.
Value gram_of(const Value& a) {
  const Value wide = cast(a, promote(a->type, DType::float64));
  return detail::product(adjoint(wide), wide);
}

/// R from the Cholesky factor of A^H A, and Q = A / R. Both are NaN if there is no such factor.
Qr orthogonalised(const Factorization& f, const Value& a, const Value& gram) {
  const Value lower = detail::cholesky_factor(gram, detail::Choices(with_status))[0];
  const Value r = cast(adjoint(lower), a->type);
  return {f.run({Routine::trsm_lower}, {a, r})[0], r}; // To the routine, Q^T = R^T \ A^T.
}

/// One pass leaves Q only roughly orthogonal, or worse, even when its Cholesky factorization
/// succeeds. If the second pass finds it near enough, that makes it orthogonal to rounding.
std::optional<Qr> by_cholesky(const Factorization& f, const Value& a) {
  const int64_t side = columns_of(a->shape);
  if (a->size() == 0 || rows_of(a->shape) < side) return std::nullopt;
  const Qr first = orthogonalised(f, a, gram_of(a));
  const Value gram = gram_of(first.q);
  const Value error = abs(gram - detail::identity(gram->type, side, side, f.device()));
  const Value is_near = fold_last(ir::Reducer::sum, error * error, 2) <= 0.25; // NaN is not.
  if (!item_of<bool>(fold_all(ir::Reducer::min, is_near))) return std::nullopt;

  const Qr second = orthogonalised(f, first.q, gram);
  return Qr{second.q, triangle(detail::product(second.r, first.r), Op::less_equal)};
}

} // namespace

Qr ops::qr_of(Factorization& f, Value a, QrRoute route) {
  if (route == QrRoute::automatic) route = qr_route(a->shape, f.type(), f.device());
  if (route == QrRoute::cholesky)
    if (auto factors = by_cholesky(f, cast(a, f.type()))) return *factors;
  return by_householder(f, std::move(a));
}

detail::Outcome detail::qr_factors(Value a, const Choices& choices) {
  Factorization f("qr", a, Factorization::Needs::matrix, choices.reports);
  const auto [q, r] = qr_of(f, std::move(a), choices.qr);
  return f.finish({q, r});
}

} // namespace afx
