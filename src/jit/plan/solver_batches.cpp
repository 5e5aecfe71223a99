#include "jit/plan/solver_batches.hpp"

namespace afx::jit {
namespace {

using ir::Routine;

/// A routine that a GPU can run on many matrices in one call.
struct Batched {
  Routine routine;
  bool is_square;
  int64_t most_rows;
  int64_t rows_per_matrix; ///< It takes a matrix in the batch for so many rows, to beat a loop.
  int most_at_once;
};

// The limits are where a batched call and a loop take equally long on an H100.
// clang-format off
constexpr std::array<Batched, 7> batched_routines{{
  // routine            square  rows   per matrix  at once
  {Routine::getrf,      true,   512,   64,         1 << 30},
  {Routine::getrs,      false,  512,   128,        1 << 30},
  {Routine::trsm_lower, false,  1024,  128,        1 << 30},
  {Routine::trsm_upper, false,  1024,  128,        1 << 30},
  {Routine::potrf,      true,   1024,  128,        1 << 30},
  {Routine::gesvj,      true,   32,    32,         1 << 24},
  {Routine::syevd,      true,   512,   100,        1 << 14},
}};
// clang-format on

} // namespace

SymInt matrices_at_once(Routine routine, const prim::SolveExtents<SymShape>& extents,
                        const Target& target) {
  const auto& [m, n, batch_shape] = extents;
  const SymInt batch = batch_shape.elements();
  const auto* form = std::ranges::find(batched_routines, routine, &Batched::routine);
  if (!target.is_gpu || form == batched_routines.end() || batch == 1 ||
      (form->is_square && m != n) || m > min(form->most_rows, batch * form->rows_per_matrix) ||
      n > ir::Solver::most_columns)
    return 1;
  // The routines count elements in 32 bits.
  return clamp((1 << 30) / m / max(m, n), 1, min(batch, form->most_at_once));
}

} // namespace afx::jit
