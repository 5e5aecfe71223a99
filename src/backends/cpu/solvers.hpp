#pragma once

#include "runtime/backend.hpp"

namespace afx::cpu {

/// One LAPACK routine on one matrix. `arrays` are as ir::Routine lists them.
void run_solver(const ir::Solver& call, std::span<void* const> arrays,
                runtime::Workspace& workspace);

} // namespace afx::cpu
