#include "lower/linalg/problems.hpp"

namespace afx::lower {

Outcome route(const composite::Factorize& call, const Inputs& inputs) {
  using Problem = composite::Factorize::Problem;
  const Value& a = inputs.front();
  const Value& b = inputs.back();
  // A rank is decided in double, whatever the type of the result.
  const bool decides_rank = call.problem == Problem::least_squares ||
                            call.problem == Problem::pseudo_inverse ||
                            call.problem == Problem::rank;
  Factorization f(call, a, decides_rank ? promote(call.type, DType::float64) : call.type);
  if (std::optional<Outcome> outcome = try_in_registers(f, a, b)) return *std::move(outcome);
  switch (call.problem) {
  case Problem::lu: return lu_factors(f, a);
  case Problem::packed_lu: return packed_lu_factors(f, a);
  case Problem::cholesky: return cholesky_factor(f, a);
  case Problem::qr: return qr_factors(f, a);
  case Problem::svd: return svd_factors(f, a);
  case Problem::sketched_svd: return sketched_svd_factors(f, a, b);
  case Problem::eigh: return eigh_factors(f, a);
  case Problem::eig: return eig_factors(f, a);
  case Problem::solve: return solution(f, a, b);
  case Problem::lu_solve: return solution_from_lu(f, a, inputs[1], b);
  case Problem::cholesky_solve: return solution_from_cholesky(f, a, b);
  case Problem::triangular_solve: return triangular_solution(f, a, b);
  case Problem::least_squares: return least_squares_solution(f, a, b);
  case Problem::inverse: return f.finish({inverse_of(f, a)});
  case Problem::pseudo_inverse: return f.finish({pseudo_inverse_of(f, a)});
  case Problem::exponential: return f.finish({exponential_of(f, a)});
  case Problem::determinant: return f.finish({determinant_of(f, a)});
  case Problem::log_determinant: return log_determinant(f, a);
  case Problem::rank: return f.finish({rank_of(f, a)});
  case Problem::norm: return f.finish({norm_of(f, a, call.norm)});
  case Problem::condition: return f.finish({condition_of(f, a, call.norm)});
  }
  return {};
}

} // namespace afx::lower
