#pragma once

// Keeps laziness invisible: pending work must not pile up without bound, nor keep arrays alive that
// the program has dropped. Cuts follow the structure of the graph, so a loop with a fixed body is
// cut at the same place each time, and needs only a few distinct kernels.

#include "graph/node.hpp"

namespace afx::graph {

/// For a value that has just been assigned to a variable, which is where a loop carries its state.
void limit_backlog_of_variable(const Value& x);

/// For an operand. The limits are looser: this catches recursion and the like.
void limit_backlog_of_operand(const Value& x);

/// For a new reduction, gather, product or transform. A program may collect many, each small but
/// holding on to large arrays; the oldest are evaluated once they pass the budget of retention.hpp.
/// Views, scatters and the results of solvers are watched without this call.
void watch(const Value& x);

/// Before a write to x: evaluates the watched gathers from it, which is cheaper than a copy for
/// them.
void evaluate_small_gathers(const Node& x);

} // namespace afx::graph
