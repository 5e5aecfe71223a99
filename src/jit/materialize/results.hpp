#pragma once

// Which values outlive an evaluation. A name alone is no reason to store one: it stays pending, and
// is computed again when it is needed, unless that would cost more than keeping it.

#include "jit/program.hpp"

namespace afx::jit {

/// Sets Term::keep, and then marks what is reachable.
void choose_results(Program& program, const Trace& trace);

/// Sets Term::is_reachable from what is kept.
void mark_reachable(Program& program, const Trace& trace);

/// For each entry, how many of its elements the evaluation computes.
std::vector<SymInt> demands_of(const Program& program, const Trace& trace);

/// After a rewrite has left some reachable terms unstored: keeps what lies behind those and is in
/// memory anyway, so that they can be computed again from the same values.
void keep_what_stays_needed(Program& program, const Trace& trace);

} // namespace afx::jit
