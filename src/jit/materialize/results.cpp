#include "jit/materialize/results.hpp"

#include "jit/indexing.hpp"

namespace afx::jit {
namespace {

using prim::Kind;

bool is_of(Kind kind, const Trace::Entry& entry) {
  return (entry.primitive == nullptr ? Kind::memory : traits_of(*entry.primitive).kind) == kind;
}

bool is_view(const Trace::Entry& entry) {
  return std::get_if<prim::View>(entry.primitive) != nullptr;
}

/// What computing the demanded elements of an entry asks of each of its inputs.
void pass_on_demand(const Program& program, const Trace& trace, int entry,
                    std::vector<SymInt>& demands) {
  const bool is_by_element = is_of(Kind::elementwise, trace[entry]) ||
                             is_of(Kind::reindexing, trace[entry]) ||
                             is_of(Kind::join, trace[entry]);
  if (demands[entry] == 0) return;
  for (const int input : trace.inputs_of(entry)) {
    const SymInt size = program[program.entries[input]].size();
    demands[input] = is_by_element ? min(demands[input] + demands[entry], size) : size;
  }
}

class ResultChooser {
public:
  ResultChooser(Program& program, const Trace& trace)
      : program_(program), trace_(trace), facts_(trace.size()), demands_(trace.size()) {}

  void run() {
    for (int entry = 0; entry < trace_.size(); ++entry) {
      for (const int input : trace_.inputs_of(entry)) ++facts_[input].uses;
      if (is_of(Kind::write, trace_[entry])) facts_[trace_.inputs_of(entry)[0]].is_written = true;
    }
    for (int entry = 0; entry < trace_.size(); ++entry) {
      look_at_inputs(entry);
      if (trace_[entry].standing.is_requested) term_of(to_store_for(entry)).keep = Keep::yes;
    }
    for (int entry = trace_.size() - 1; entry >= 0; --entry) {
      if (trace_[entry].primitive == nullptr) continue;
      Term& term = term_of(entry);
      const bool is_reachable = facts_[entry].is_reachable || trace_[entry].standing.is_named;
      if (is_reachable && !term.is_kept()) term.keep = choice_for(entry);
      if (term.is_kept()) demands_[entry] = term.size();
      pass_on_demand(program_, trace_, entry, demands_);
      if (is_reachable && !term.is_kept())
        for (const int input : trace_.inputs_of(entry)) facts_[input].is_reachable = true;
    }
  }

private:
  struct Facts {
    int uses = 0;
    bool is_written = false; ///< It is the base of a write.
    bool is_reachable = false;
    /// The elements of the largest array that it is made from, or 0 if that is only numbers.
    SymInt largest_source = 0;
    /// Likewise, of the bases that writes could take over but for it.
    SymInt largest_base = 0;
  };

  Term& term_of(int entry) { return program_[program_.entries[entry]]; }

  bool is_reduction(int entry) {
    const Term& term = term_of(entry);
    return term.is<prim::Reduce>() ||
           (term.is<prim::Result>() && program_[term.operands[0]].is<prim::Reduce>());
  }

  bool can_be_taken_over(int entry) const {
    const Trace::Entry& base = trace_[entry];
    if (base.primitive == nullptr) return base.memory.is_updatable || base.memory.is_donatable;
    return !base.standing.is_named && !base.standing.is_requested;
  }

  void look_at_inputs(int entry) {
    Facts& own = facts_[entry];
    for (const int input : trace_.inputs_of(entry)) {
      const Facts& below = facts_[input];
      own.largest_source = max(own.largest_source, below.largest_source);
      if (!below.is_written) own.largest_base = max(own.largest_base, below.largest_base);
      else if (can_be_taken_over(input))
        own.largest_base = max(own.largest_base, term_of(input).size());
    }
    const SymInt size = term_of(entry).size();
    if (is_reduction(entry)) own.largest_source = min(own.largest_source, size);
    else if (!is_of(Kind::elementwise, trace_[entry]) && !is_view(trace_[entry]))
      own.largest_source = size;
  }

  /// A view costs nothing once its source is stored. So the source is, unless the view is a small
  /// part of something that is cheap to compute in part, or that a write will overwrite.
  int to_store_for(int entry) {
    if (!is_view(trace_[entry])) return entry;
    const int source = trace_.inputs_of(entry)[0];
    const Term& whole = term_of(source);
    const Term& part = term_of(entry);
    if (whole.is<prim::Input>() || whole.is<prim::View>()) return entry;
    if (facts_[source].is_written && can_be_taken_over(source))
      return 2 * part.size() <= whole.size() ? entry : source;
    if (whole.is<prim::Product>()) {
      const bool is_private = facts_[source].uses == 1 && !trace_[source].standing.is_named;
      return is_private && whole.marks.reassociate && 2 * part.size() <= whole.size() ? entry
                                                                                      : source;
    }
    const bool is_cheap_in_part = whole.is(Kind::elementwise) || whole.is(Kind::source) ||
                                  whole.is(Kind::reindexing) || whole.is(Kind::join);
    const int share = part.is_flat_view() ? 2 : 1; // A reshape may have to store it anyway.
    return is_cheap_in_part && share * part.size() < whole.size() ? entry : source;
  }

  /// Whether it is a broadcast of things far smaller than itself.
  bool expands(int entry) {
    const SymInt source = facts_[entry].largest_source;
    return source > 0 && term_of(entry).size() > 4 * source;
  }

  /// Whether this evaluation and the earlier ones compute half as much again as storing it would.
  bool has_paid_for_storing(int entry) {
    const int halves = trace_[entry].standing.recomputed_halves;
    const int missing = trace_.flushes() ? 1 : Standing::most_halves - halves;
    return missing < Standing::most_halves && demands_[entry] > 0 &&
           2 * demands_[entry] >= missing * term_of(entry).size();
  }

  /// For a pending node that the program can reach.
  Keep choice_for(int entry) {
    const Term& term = term_of(entry);
    const auto keep_if = [](bool condition) { return condition ? Keep::yes : Keep::no; };
    if (term.result_count > 0) return Keep::no;
    // Left pending, it would make a write copy the whole of an array that is much larger.
    if (2 * term.size() <= facts_[entry].largest_base) return Keep::yes;

    if (is_reduction(entry)) {
      constexpr int short_sum = 16;
      const int reduce = term.is<prim::Result>() ? term.operands[0] : program_.entries[entry];
      if (expands(entry))
        return keep_if(!trace_.flushes() && has_paid_for_storing(entry) &&
                       reduced_extents(program_, reduce).elements() > short_sum);
      return term.marks.unfused || has_paid_for_storing(entry) ? Keep::yes : Keep::unless_nested;
    }
    if (term.is<prim::Product>() && !is_used_often(entry)) return Keep::unless_tiled;
    // What no consumer can compute by itself is in memory anyway.
    const Term& maker = term.is<prim::Result>() ? program_[term.operands[0]] : term;
    if (!program_.is_fusible(program_.entries[entry]) || maker.traits().barrier != nullptr ||
        (term.marks.unfused && demands_[entry] > 0))
      return Keep::yes;
    if (is_view(trace_[entry])) {
      const int source = trace_.inputs_of(entry)[0];
      if (!is_of(Kind::elementwise, trace_[source]) || 2 * term.size() >= term_of(source).size())
        return Keep::no;
    }
    if (trace_.inputs_of(entry).empty() || !has_paid_for_storing(entry) || expands(entry))
      return Keep::no;
    return is_used_often(entry) ? Keep::yes : Keep::unless_tiled;
  }

  /// Whether it has been computed twice, and there is likely to be room for it.
  bool is_used_often(int entry) {
    return trace_[entry].standing.recomputed_halves == Standing::most_halves &&
           term_of(entry).bytes() <= 256 * mebibyte;
  }

  Program& program_;
  const Trace& trace_;
  std::vector<Facts> facts_;
  std::vector<SymInt> demands_;
};

} // namespace

void choose_results(Program& program, const Trace& trace) {
  ResultChooser(program, trace).run();
  mark_reachable(program, trace);
}

void keep_what_stays_needed(Program& program, const Trace& trace) {
  std::vector<bool> is_held(trace.size());
  for (int entry = trace.size() - 1; entry >= 0; --entry) {
    const int id = program.entries[entry];
    Term& term = program[id];
    if (is_held[entry] && !term.is_reachable && term.is_live() && !term.is_kept() &&
        term.result_count == 0 && trace[entry].primitive != nullptr && !term.is<prim::Input>()) {
      const Term& maker = term.is<prim::Result>() ? program[term.operands[0]] : term;
      if (maker.is<prim::Reduce>()) term.keep = Keep::unless_nested;
      else if (maker.is(Kind::library) || maker.traits().barrier != nullptr) term.keep = Keep::yes;
    }
    if ((is_held[entry] || trace[entry].standing.is_named) && !term.is_kept())
      for (const int input : trace.inputs_of(entry)) is_held[input] = true;
  }
  mark_reachable(program, trace);
}

void mark_reachable(Program& program, const Trace& trace) {
  for (const int term : program.entries) program[term].is_reachable = false;
  // By the edges of the trace, since a rewrite does not change what a pending node holds.
  std::vector<bool> is_held(trace.size());
  for (int entry = trace.size() - 1; entry >= 0; --entry) {
    if (!is_held[entry] && !trace[entry].standing.is_named) continue;
    Term& term = program[program.entries[entry]];
    term.is_reachable = true;
    if (term.is_kept()) continue;
    for (const int input : trace.inputs_of(entry)) is_held[input] = true;
  }
}

std::vector<SymInt> demands_of(const Program& program, const Trace& trace) {
  std::vector<SymInt> demands(trace.size());
  for (int entry = trace.size() - 1; entry >= 0; --entry) {
    const Term& term = program[program.entries[entry]];
    if (term.is_kept()) demands[entry] = term.size();
    pass_on_demand(program, trace, entry, demands);
  }
  return demands;
}

} // namespace afx::jit
