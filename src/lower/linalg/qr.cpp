#include "graph/split.hpp"
#include "lower/linalg/problems.hpp"
#include "lower/linalg/routes.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/linalg/product.hpp>
#include <afx/ops/join.hpp>
#include <afx/ops/make.hpp>

#include <numeric>

namespace afx::lower {

using ir::Routine;

namespace {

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
  const Value error = gram - detail::identity(gram->type, side, side, f.device());
  if (!holds_for_all(squared_norm(error) <= 0.25)) return std::nullopt; // NaN fails too.

  const Qr second = orthogonalised(f, first.q, gram);
  return Qr{second.q, triangle(detail::product(second.r, first.r), Op::less_equal)};
}

/// Q depends on the leading square alone, and the rest of R is one product. cuSOLVER would want a
/// workspace of a thousand elements for each column.
Qr by_leading_square(Factorization& f, const Value& a, QrRoute route) {
  const int64_t side = rows_of(a->shape);
  const auto [columns, powers] = f.scaled_copy(a, 1, safe_to_square);
  const Value scaled = flipped(columns);
  const auto [q, r] = qr_of(f, leading(scaled, -1, side), route);
  const Value rest = narrowed(scaled, a->shape.ndim() - 1, side, columns_of(a->shape) - side);
  return {q, unscaled(detail::concatenated({r, detail::product(adjoint(q), rest)}, -1),
                      flipped(powers))};
}

/// Each process factors its own rows, and then all factor the stack of their triangles: TSQR.
Qr by_parts(Factorization& f, const Value& a, const graph::Split& split, QrRoute route) {
  if (a->shape.ndim() != 2 || split.axis != 0)
    graph::refuse_split("be factored unless it is one matrix, split by rows", a->shape);
  const graph::Partition& partition = *split.partition;
  std::vector<int64_t> heights = partition.counts();
  for (int64_t& height : heights) height = std::min(height, columns_of(a->shape));
  const int64_t above =
      std::accumulate(heights.begin(), heights.begin() + partition.rank(), int64_t{0});

  const Qr own = qr_of(f, graph::own_part(f.finite_copy(a)), route);
  const Qr all = qr_of(f, partition.joined(own.r, 0, heights), route);
  const Value q = detail::product(own.q, narrowed(all.q, 0, above, heights[partition.rank()]));
  return {graph::make_split(q, split), all.r};
}

} // namespace

Value gram_of(const Value& a) {
  const auto squared = [](const Value& x) { return detail::product(adjoint(x), x); };
  const Value wide = cast(a, widest_cheap_type(a));
  const int64_t side = columns_of(a->shape);
  const int64_t height = std::max<int64_t>(512, 4 * side);
  const int64_t blocks = rows_of(a->shape) / height;
  if (real_type(wide->type) == DType::float64 || blocks < 2 || a->shape.ndim() == Shape::max_ndim)
    return squared(wide);

  // The error of a product grows with its depth, and that of a sum of short products does not.
  const int axis = a->shape.ndim() - 2;
  Shape stack = batch_of(a->shape);
  for (const int64_t extent : {blocks, height, side}) stack.push_back(extent);
  const Value parts = squared(graph::reshape(leading(wide, -2, blocks * height), stack));
  return fold_along(axis, ir::Reducer::sum, parts, false) +
         squared(narrowed(wide, axis, blocks * height, rows_of(a->shape) % height));
}

Qr qr_of(Factorization& f, const Value& a, QrRoute route) {
  if (const graph::Split* split = graph::split_of(a)) return by_parts(f, a, *split, route);
  if (const int64_t side = rows_of(a->shape); side > 0 && columns_of(a->shape) > 2 * side)
    return by_leading_square(f, a, route);
  if (route == QrRoute::automatic) route = qr_route(a->shape, f.type(), f.device());
  if (route == QrRoute::cholesky)
    if (auto factors = by_cholesky(f, cast(a, f.type()))) return *factors;
  return qr_by_householder(f, a);
}

Outcome qr_factors(Factorization& f, const Value& a) {
  const auto [q, r] = qr_of(f, a, f.call().choices.qr);
  return f.finish({q, r});
}

} // namespace afx::lower
