#include "lower/linalg/limits.hpp"

#include "support/text.hpp"

#include <climits>

namespace afx::lower {
namespace {

using ir::Routine;

/// An upper bound on the elements of the greatest workspace that LAPACK may ask for.
double lapack_workspace(const ir::Solver& call) {
  const double n = call.n;
  const double for_blocks = 256 * n;
  if (info(call.routine).is_by_column || call.routine == Routine::getrf ||
      call.routine == Routine::potrf)
    return 0;
  if (call.routine == Routine::gesvj) return call.m + n;
  if (call.routine == Routine::gesvd && call.vectors)
    return (is_complex(call.type) ? 7 : 4) * n * n + for_blocks;
  return (call.routine == Routine::syevd && call.vectors ? 2 * n * n : 0) + for_blocks;
}

/// The elements that cuSOLVER counts in an int.
double cusolver_elements(const ir::Solver& call) {
  const double m = call.m;
  if (call.routine == Routine::getrs) return m * m;
  const bool is_legacy = call.routine == Routine::getrf || call.routine == Routine::orgqr ||
                         call.routine == Routine::gesvj;
  return is_legacy ? m * call.n : 0;
}

} // namespace

void require_within_limits(const Factorization& f, const prim::Solve& solve, const Value& first) {
  const char* name = f.name();
  const Shape& shape = f.shape();
  const Device device = f.device();
  const auto [m, n, batch] = prim::SolveExtents(solve, first->shape);
  if (std::max({m, n, batch.elements()}) > INT_MAX)
    fail<ShapeError>("{}: shape {} has more than 2^31 - 1 rows, columns or matrices", name,
                     text(shape));
  const ir::Solver call{solve.routine, first->type,         solve.op,
                        solve.vectors, static_cast<int>(m), static_cast<int>(n)};
  if (std::max(call.m, call.columns_at_once()) > ir::longest_solver_side)
    fail<ShapeError>("{}: shape {} is too large for {}, which takes sides of up to 2^27", name,
                     text(shape), name_of(call.routine));
  if ((device.is_cpu() ? lapack_workspace(call) : cusolver_elements(call)) > INT_MAX)
    fail<ShapeError>("{}: shape {} is too large for {}'s {}, which counts its {} in 32 bits", name,
                     text(shape), device.is_cpu() ? "LAPACK" : "cuSOLVER", name_of(call.routine),
                     device.is_cpu() ? "workspace" : "elements");
}

} // namespace afx::lower
