#pragma once

// Matrix algebra for the rules of factorizations. Axes before the last two are a batch.

#include "transforms/algebra.hpp"

#include <afx/ops/make.hpp>

namespace afx::transforms {

/// Vectors, shaped to scale the columns or the rows of matrices.
inline Value across(const Value& v) { return with_axis(v, v->shape.ndim() - 1); }
inline Value down(const Value& v) { return with_trailing_axes(v, 1); }

inline Value diagonal_of(Value a) {
  return indexed(std::move(a), std::array<detail::Index, 1>{detail::Diagonal{0}});
}
inline Value is_on_diagonal(const Value& a) {
  return diagonal_distance(rows_of(a->shape), columns_of(a->shape), a->device) == 0;
}
inline Value identity_like(const Value& a) { return cast(is_on_diagonal(a), a->type); }
inline Value trace_of_product(const Value& a, const Value& b) {
  const Value terms = chained(transposed(a, false), b);
  return fold(ir::Reducer::sum, terms, Reduced("", terms->shape, {Shape(-2, -1)}));
}

inline Value rows_between(const Value& a, int64_t first, int64_t last) {
  return narrowed(a, a->shape.ndim() - 2, first, last - first);
}
inline Value columns_between(const Value& a, int64_t first, int64_t last) {
  return narrowed(a, a->shape.ndim() - 1, first, last - first);
}

/// Solves on behalf of a factorization, and fails as that would: by an error, or by NaN.
class Solver {
public:
  explicit Solver(const composite::Factorize& call) { choices.reports = call.choices.reports; }

  Value solve(Value a, Value b) const { return solution(std::move(a), std::move(b), choices)[0]; }
  /// T^-1 b, and b T^-1.
  Value from_left(Value t, Triangle part, Value b) const {
    return triangular_solution(std::move(t), std::move(b), part, choices)[0];
  }
  Value from_right(Value b, Value t, Triangle part) const {
    if (b->is_split) return matmul(std::move(b), from_left(t, part, identity_like(t)));
    return adjoint(from_left(adjoint(std::move(t)), opposite(part), adjoint(std::move(b))));
  }

  static Triangle opposite(Triangle part) {
    return part == Triangle::lower ? Triangle::upper : Triangle::lower;
  }

  detail::Choices choices;
};

inline Value part_of(Value a, Triangle part) {
  return part == Triangle::lower ? lower(std::move(a)) : upper(std::move(a));
}

/// The factors of a factorization, and then their tangents for a tangent `da` of the matrix.
Inputs tangents_of_lu(const Solver& solver, const Value& p, const Value& l, const Value& u,
                      const Value& da);
Value tangent_of_cholesky(const Solver& solver, const Value& l, const Value& da);
Inputs tangents_of_qr(const Solver& solver, const Value& a, const Value& q, const Value& r,
                      const Value& da);
Inputs tangents_of_svd(const Value& u, const Value& s, const Value& vh, const Value& da);
Inputs tangents_of_eigh(const Value& w, const Value& v, const Value& da);
Inputs tangents_of_eig(const Solver& solver, const Value& w, const Value& v, const Value& da);
Value tangent_of_pseudo_inverse(const Value& a, const Value& p, const Value& da);
Value tangent_of_exponential(const Value& a, const Value& da);
Value adjugate_of(const Solver& solver, const Value& a);

} // namespace afx::transforms
