#pragma once

#include "ir/primitives.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// See ir::Solver::at_once.
SymInt matrices_at_once(ir::Routine routine, const prim::SolveExtents<SymShape>& extents,
                        const Target& target);

} // namespace afx::jit
