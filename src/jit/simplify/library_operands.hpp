#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// Puts a copy before each operand that a library or a write cannot use where it lies. Each factor
/// of a product gets one, which fold_products() removes again if BLAS can read what is under it.
void copy_awkward_operands(Program& program);

} // namespace afx::jit
