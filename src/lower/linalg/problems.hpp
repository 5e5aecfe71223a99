#pragma once

#include "lower/linalg/factorization.hpp"

namespace afx::lower {

// The route of each composite::Factorize::Problem. `f` has the call's options.

/// For a large batch of small matrices, if the problem has an ir::MatrixRoutine. Without right-hand
/// sides, `b` is ignored.
std::optional<Outcome> try_in_registers(Factorization& f, Value a, Value b);

Outcome lu_factors(Factorization& f, Value a);
Outcome packed_lu_factors(Factorization& f, Value a);
Outcome cholesky_factor(Factorization& f, Value a);
Outcome qr_factors(Factorization& f, const Value& a);
Outcome svd_factors(Factorization& f, Value a);
Outcome sketched_svd_factors(Factorization& f, Value a, const Value& start);
Outcome eigh_factors(Factorization& f, Value a);
Outcome eig_factors(Factorization& f, Value a);

Outcome solution(Factorization& f, Value a, Value b);
Outcome solution_from_lu(Factorization& f, Value packed, const Value& pivots, Value b);
Outcome solution_from_cholesky(Factorization& f, Value lower, Value b);
Outcome triangular_solution(Factorization& f, Value a, Value b);
Outcome least_squares_solution(Factorization& f, Value a, Value b);

/// A singular matrix is a failure of `f`, unless `zero_pivots` is given. That then receives the
/// first such pivot of each matrix, or 0.
Value inverse_of(Factorization& f, Value a, Value* zero_pivots = nullptr);
Value pseudo_inverse_of(Factorization& f, Value a);
Value exponential_of(Factorization& f, Value a);

Value determinant_of(Factorization& f, Value a);
Outcome log_determinant(Factorization& f, Value a);
Value rank_of(Factorization& f, Value a);
Value norm_of(Factorization& f, Value a, Norm norm);
Value condition_of(Factorization& f, Value a, Norm norm);

} // namespace afx::lower
