#pragma once

#include "jit/advisor.hpp"
#include "jit/plan_template.hpp"
#include "jit/target.hpp"
#include "jit/trace.hpp"

namespace afx::jit {

/// Runs every pass. The tape's arguments are the trace's extents, and then its offsets.
PlanTemplate make_plan(const Trace& trace, Target target, Advisor& advisor,
                       runtime::Caution caution = {}, Trust trust = {});

} // namespace afx::jit
