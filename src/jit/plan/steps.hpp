#pragma once

#include "jit/advisor.hpp"
#include "jit/fuse/stages.hpp"
#include "runtime/plan.hpp"

namespace afx::jit {

/// Turns stages into steps that can run. `given` is the number of entries in the trace.
runtime::Plan assemble(const Program& program, const std::vector<Stage>& stages, int given,
                       const runtime::Target& target, Advisor& advisor);

} // namespace afx::jit
