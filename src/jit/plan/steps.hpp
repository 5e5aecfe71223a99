#pragma once

#include "jit/advisor.hpp"
#include "jit/fuse/stages.hpp"
#include "jit/plan_template.hpp"

namespace afx::jit {

/// Turns stages into steps that can run, and adds them to `result`.
void assemble(PlanTemplate& result, const Program& program, const Trace& trace,
              const std::vector<Stage>& stages, const Target& target, Advisor& advisor);

} // namespace afx::jit
