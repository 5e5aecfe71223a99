#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

namespace afx::jit {

/// Gives every product its BLAS call, and moves into that call what would otherwise cost a pass
/// over memory:
///
///   fold-view    A.t(), A.h(), A(rows, columns)  ->  a flag, an offset and a leading dimension
///   fold-alpha   (s * A) * B, (A * B) / s, -(A * B)  ->  alpha
///   fold-beta    A * B + s * C  ->  beta, accumulating into C or a copy of it
///   fold-store   C(rows, columns) = A * B  ->  the call writes the block itself
///
/// and on a GPU:
///
///   fold-bias    A * B + v  ->  an epilogue, unless a kernel follows anyway
///   fold-cast    a product of float16 or bf16 matrices  ->  tensor cores, which add in float
///
/// Whether alpha and beta are safe depends on their values, so that is checked at each launch: see
/// runtime::Caution.
void fold_products(Program& program, const Target& target);

} // namespace afx::jit
