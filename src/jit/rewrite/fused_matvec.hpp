#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

namespace afx::jit {

/// fused-matvec    A * v  ->  sum(multiply(A, v), 1)
///
/// On a GPU the kernel is as fast as cuBLAS, applies scalars where they are written, and can be
/// part of a CUDA graph. On the CPU it is for where BLAS would make more passes over memory: if the
/// matrix has a scalar that cannot become alpha, is made from two lists, has very short columns, or
/// is multiplied from both sides.
void fuse_matvecs(Program& program, const Target& target);

} // namespace afx::jit
