#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

namespace afx::jit {

/// fused-matvec    A * v  ->  sum(multiply(A, v), 1)
///
/// On a GPU the kernel is as fast as cuBLAS, applies scalars where they are written, and can be
/// part of a CUDA graph. On the CPU it is for a matrix whose scalar cannot become alpha: the kernel
/// scales as it reads, where BLAS would need a scaled copy. It is also for a matrix of all pairs of
/// two lists, which is then never stored.
void fuse_matvecs(Program& program, const Target& target);

} // namespace afx::jit
