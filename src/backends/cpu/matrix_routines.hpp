#pragma once

#include "ir/matrix_routine.hpp"

namespace afx::cpu {

/// Runs a routine of prelude/matrices on one matrix, for the interpreter.
void run_routine(const ir::MatrixCall& call, DType type, const void* in, void* out);

} // namespace afx::cpu
