#pragma once

// The prelude's functions over blocks of elements whose type is known only at run time.

#include "ir/kernel.hpp"

namespace afx::cpu {

using ir::BlockFunction;

/// `from` is the type of the last operand.
BlockFunction block_function(Op op, DType from, DType to);

} // namespace afx::cpu
