#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// scaled-matvec    (s * A) * v  ->  sum(multiply(s * A, v), 1)
///
/// for a scalar that cannot become alpha. The kernel scales A as it reads it, where BLAS would need
/// a scaled copy.
void fuse_scaled_matvecs(Program& program);

} // namespace afx::jit
