#pragma once

// Which strided matrices, or batches of them along a first axis, BLAS can use where they lie.

#include "ir/routines.hpp"
#include "support/layout.hpp"

#include <optional>

namespace afx::jit {

using MatrixOperand = ir::BasicMatrixOperand<SymInt>;
using GemmCall = ir::BasicGemm<SymInt>;

SymLayout transposed(SymLayout matrix);

/// The flag and leading dimension under which column-major BLAS reads this matrix. There is no flag
/// that conjugates without transposing.
std::optional<MatrixOperand> as_blas_operand(const SymLayout& matrix, bool conjugated);

/// Turns a call into gemv if it can be one. Returns whether A and B change places.
bool prefer_matvec(GemmCall& call);
/// Turns a call whose A and B start at one address into syrk or herk if it can be one.
void prefer_triangle(GemmCall& call);

} // namespace afx::jit
