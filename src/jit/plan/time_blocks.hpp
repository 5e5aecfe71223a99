#pragma once

#include "jit/fuse/nest.hpp"
#include "jit/plan/buffers.hpp"
#include "jit/plan_template.hpp"

namespace afx::jit {

/// For the body of a loop that is one write with a frame, and has this nest: gives the plan a
/// Stencil, if that is what it is and its array is large enough to gain.
void block_in_time(PlanTemplate& result, Nest nest, const Program& program, const Buffers& buffers,
                   const Target& target);

} // namespace afx::jit
