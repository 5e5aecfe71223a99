#pragma once

// When pending work starts by itself. Otherwise it starts only when a value is read or evaluated.
//
// Work must not pile up without bound, nor keep arrays alive that the program has dropped. The
// limits follow the structure of the graph, so a loop with a fixed body starts its work at the same
// place each time, and needs only a few distinct kernels.

#include "graph/loops/journal.hpp"

namespace afx::graph {

/// For a value that has just been assigned to a variable, which is where a loop carries its state.
void limit_backlog_of_variable(const Value& x);

/// For the arguments of a derivative, which is several times as deep as its function and gains from
/// being planned whole. It starts any deep work behind them, and allows more depth until work next
/// starts. So a training loop without `eval` is cut between its steps.
void make_room_for_derivative(std::span<const Value> arguments);

/// For an operand. The limits are looser: this catches recursion and the like.
void apply_limits_to_operand(const Value& x);
inline void limit_backlog_of_operand(const Value& x) {
  if (!Journal::own().is_quiet()) apply_limits_to_operand(x);
}

/// For a node that was recorded while work was postponed. See loops/journal.hpp.
void apply_postponed_limits(Node& node);

/// For a new reduction, gather, product or transform. A program may collect many, each small but
/// holding on to large arrays; the oldest are evaluated once they pass the budget of retention.hpp.
/// Views, scatters and the results of tuples are watched without this call.
void add_to_watch_list(const Value& x);
inline void watch(const Value& x) {
  if (!Journal::own().is_postponing()) add_to_watch_list(x);
}

/// Before a write to x: moves the small views of its buffer out, if there are so many that checking
/// them against each write would cost more.
void limit_views_of(const Value& x);

/// Frees the underused buffers that are due, by relocating their views. Returns whether any was
/// due.
bool compact_buffers();

} // namespace afx::graph
