#pragma once

#include "jit/trace.hpp"
#include "runtime/plan.hpp"

#include <memory>
#include <span>

namespace afx::jit {

/// Runs every pass.
runtime::Plan make_plan(const Trace& trace, const runtime::Target& target, bool reassociate = true);

/// The plan for a trace and its numbers, from the cache if it is there. The caller holds the Lock.
std::shared_ptr<runtime::Plan> plan_for(const Trace& trace, std::span<const Number> numbers,
                                        runtime::Backend& backend);

} // namespace afx::jit
