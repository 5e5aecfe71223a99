#pragma once

#include "jit/advisor.hpp"
#include "jit/trace.hpp"
#include "runtime/plan.hpp"

namespace afx::jit {

/// Runs every pass.
runtime::Plan make_plan(const Trace& trace, const runtime::Target& target, Advisor& advisor,
                        runtime::Caution caution = {});

} // namespace afx::jit
