#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// share-axes    sum(f(X), 1) and sum(g(X), 0)  ->  one kernel that uses each row of X twice
///
/// The reduction down the columns becomes a partial reduction of blocks of rows, which shares the
/// kernel of the one along the rows, and a small reduction of those. g may use the rows' results,
/// as in X.t() * tanh(X * w). A reduction of the whole of X shares the kernel of either.
void share_pass_across_axes(Program& program, const Target& target);

/// Whether that gains for a row-major matrix.
bool gains_by_sharing_axes(SymInt rows, SymInt columns, DType type, const Target& target);

} // namespace afx::jit
