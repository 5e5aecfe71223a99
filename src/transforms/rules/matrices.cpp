#include "transforms/rules/matrices.hpp"

#include "ops/scaling.hpp"
#include "support/number.hpp"

#include <afx/ops/join.hpp>

namespace afx::transforms {
namespace {

using ir::Reducer;

/// The Hermitian matrix whose lower triangle this is.
Value hermitian_from_lower(const Value& a) {
  const Value below = lower(a, -1);
  return where(is_on_diagonal(a), real_part(a), below + adjoint(below));
}

/// Each element (i, j) over w[j] - w[i], and zero on the diagonal.
Value over_gaps(const Value& m, const Value& w) {
  return where(is_on_diagonal(m), false, apply(Op::chain_divide, {m, across(w) - down(w)}));
}

Value side_by_side(Value a, Value b) {
  return detail::concatenated({std::move(a), std::move(b)}, -1);
}
Value one_above(Value a, Value b) { return detail::concatenated({std::move(a), std::move(b)}, -2); }

} // namespace

Inputs tangents_of_lu(const Solver& solver, const Value& p, const Value& l, const Value& u,
                      const Value& da) {
  const int64_t m = rows_of(l->shape);
  const int64_t k = columns_of(l->shape);
  const int64_t n = columns_of(u->shape);
  const Value permuted = matmul(transposed(p, false), da);
  const Value l1 = rows_between(l, 0, k);
  const Value u1 = columns_between(u, 0, k);
  const Value top = solver.from_left(l1, Triangle::lower, rows_between(permuted, 0, k));
  const Value f = solver.from_right(columns_between(top, 0, k), u1, Triangle::upper);
  Value dl = matmul(l1, lower(f, -1));
  Value du = matmul(upper(f), u1);
  if (m > k)
    dl = one_above(
        dl, solver.from_right(rows_between(permuted, k, m) - matmul(rows_between(l, k, m), du), u1,
                              Triangle::upper));
  if (n > k)
    du = side_by_side(du,
                      columns_between(top, k, n) - matmul(lower(f, -1), columns_between(u, k, n)));
  return {Value(), dl, du};
}

Value tangent_of_cholesky(const Solver& solver, const Value& l, const Value& da) {
  const Value half = solver.from_left(l, Triangle::lower, hermitian_from_lower(da));
  const Value m = solver.from_left(l, Triangle::lower, adjoint(half));
  return matmul(l, where(is_on_diagonal(m), m * 0.5, lower(m)));
}

Inputs tangents_of_qr(const Solver& solver, const Value& a, const Value& q, const Value& r,
                      const Value& da) {
  const int64_t k = columns_of(q->shape);
  const int64_t n = columns_of(r->shape);
  const Value r1 = columns_between(r, 0, k);
  const Value b = solver.from_right(columns_between(da, 0, k), r1, Triangle::upper);
  const Value m = matmul(adjoint(q), b);
  // What is left of m without its skew-Hermitian part, which turns q. R's diagonal stays real.
  const Value rest = where(is_on_diagonal(m), real_part(m), upper(m + adjoint(m)));
  const Value dq = b - matmul(q, rest);
  const Value dr = matmul(rest, r1);
  if (n == k) return {dq, dr};
  return {dq, side_by_side(dr, matmul(adjoint(dq), columns_between(a, k, n)) +
                                   matmul(adjoint(q), columns_between(da, k, n)))};
}

Inputs tangents_of_svd(const Value& u, const Value& s, const Value& vh, const Value& da) {
  const Value v = adjoint(vh);
  const Value moved = matmul(da, v);
  const Value m = matmul(adjoint(u), moved);
  const auto over = [](const Value& x, const Value& divisor) {
    return apply(Op::chain_divide, {x, divisor});
  };
  // The Hermitian part of m turns u and v together, and the rest turns them against each other.
  const Value together = over_gaps((m + adjoint(m)) * 0.5, s);
  const Value against = over((m - adjoint(m)) * 0.5, across(s) + down(s));
  Value du = matmul(u, together + against);
  Value dv = matmul(v, together - against);
  if (rows_of(u->shape) > columns_of(u->shape)) du = du + over(moved - matmul(u, m), across(s));
  if (rows_of(v->shape) > columns_of(v->shape))
    dv = dv + over(matmul(adjoint(da), u) - matmul(v, adjoint(m)), across(s));
  return {du, real_part(diagonal_of(m)), adjoint(dv)};
}

Inputs tangents_of_eigh(const Value& w, const Value& v, const Value& da) {
  const Value m = matmul(adjoint(v), matmul(hermitian_from_lower(da), v));
  return {real_part(diagonal_of(m)), matmul(v, over_gaps(m, w))};
}

Inputs tangents_of_eig(const Solver& solver, const Value& w, const Value& v, const Value& da) {
  const Value m = solver.solve(v, matmul(da, v));
  const Value dv = matmul(v, over_gaps(m, w));
  // Each column keeps its length, and its phase.
  const Value along = fold_along(dv->shape.ndim() - 2, Reducer::sum, chained(conjugated(v), dv));
  return {diagonal_of(m), dv - chained(v, along)};
}

// It forms no square matrix of the longer side.
Value tangent_of_pseudo_inverse(const Value& a, const Value& p, const Value& da) {
  if (rows_of(a->shape) < columns_of(a->shape))
    return adjoint(tangent_of_pseudo_inverse(adjoint(a), adjoint(p), adjoint(da)));
  const Value beside_range = adjoint(da) - matmul(matmul(adjoint(da), a), p);
  const Value turn = matmul(adjoint(da), adjoint(p));
  const Value beside_rows = turn - matmul(matmul(p, a), turn);
  return matmul(beside_rows - matmul(p, da), p) + matmul(matmul(p, adjoint(p)), beside_range);
}

// It is the upper right block of the exponential of [[a, da], [0, a]]. A large da would only add
// squarings, so it is scaled down.
Value tangent_of_exponential(const Value& a, const Value& da) {
  const int64_t n = rows_of(a->shape);
  const auto [direction, powers] = rescaled(da, 2, near_one);
  const Value both = exponential_of_matrix(
      one_above(side_by_side(a, direction), side_by_side(zeros(a->type, a->shape, a->device), a)));
  return unscaled(columns_between(rows_between(both, 0, n), n, 2 * n), powers);
}

// det(a) inv(a) is accurate however ill-conditioned a is, if both come from the same factors. So a
// pivot of zero can be replaced by one that rounding might have left.
Value adjugate_of(const Solver& solver, const Value& a) {
  const detail::Outcome factors = packed_lu_factors(a, solver.choices);
  const Value& pivots = factors[1];
  const int last = pivots->shape.ndim() - 1;
  const Value size = greatest_along(factors[0], 2);
  const Value tiny = scalbn(epsilon_of(size->type) / 256, exponent(size));
  const Value packed = factors[0] + where(is_on_diagonal(a) & (factors[0] == 0), tiny, false);
  const Value signs = where(pivots == positions(pivots->shape, last, a->device), 1.0F, -1.0F);
  const Value determinant = fold_along(last, Reducer::prod, diagonal_of(packed) * signs);
  const Value inverse = solution_from_lu(packed, pivots, identity_like(a), solver.choices)[0];
  return where(size == 0, rows_of(a->shape) == 1, chained(down(determinant), inverse));
}

} // namespace afx::transforms
