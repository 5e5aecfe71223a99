#include "transforms/sweep.hpp"

#include "graph/evaluate.hpp"
#include "transforms/loops/unwind.hpp"
#include "transforms/replay.hpp"
#include "transforms/rules/rules.hpp"
#include "transforms/transforms.hpp"

namespace afx::transforms {

void Sweep::unwind(Stretch stretch, const Checkpoints& checkpoints) {
  for (auto checkpoint = checkpoints.rbegin(); checkpoint != checkpoints.rend(); ++checkpoint) {
    unwind({checkpoint->stretch.last, stretch.last});
    unwind_checkpoint(*checkpoint);
    stretch.last = checkpoint->stretch.first;
  }
  for (int entry = stretch.last - 1; entry >= stretch.first; --entry) {
    pass_on(entry);
    for (int v = tape_.first_variable(entry); v < tape_.first_variable(entry + 1); ++v)
      values[v] = {};
  }
}

void Sweep::unwind_checkpoint(const Tape::Checkpoint& checkpoint) {
  const Stretch stretch = checkpoint.stretch;
  if (!try_finish_later_work(stretch)) return;
  if (checkpoint.period > 0) return unwind_loop(*this, tape_, checkpoint, open_checkpoints_ > 0);
  const Checkpoints inner = checkpoint.inner.empty() ? divided(stretch) : checkpoint.inner;
  std::vector<int> targets;
  int entry = stretch.first;
  const auto add_needs_up_to = [&](int last) {
    for (; entry < last; ++entry)
      for (const auto [variable, is_needed, enters_loop] : tape_.uses_of(entry))
        if (is_needed) targets.push_back(variable);
  };
  for (const Tape::Checkpoint& part : inner) {
    add_needs_up_to(part.stretch.first);
    for (const int variable : tape_.sources_of(part.stretch)) targets.push_back(variable);
    entry = part.stretch.last;
  }
  add_needs_up_to(stretch.last);

  Replay replay(tape_, values, stretch, targets);
  replay.run({}, [&](int needed) { replay.repeat(needed); });
  ++open_checkpoints_;
  unwind(stretch, inner);
  --open_checkpoints_;
}

/// Computes the cotangents that a stretch starts from or adds to, so that what they were made of
/// is gone before it is repeated. False if none reaches it.
bool Sweep::try_finish_later_work(Stretch stretch) {
  const int first = tape_.first_variable(stretch.first);
  Values pending;
  bool is_reached = false;
  for (int entry = stretch.first; entry < stretch.last; ++entry)
    for (const Tape::Use use : tape_.uses_of(entry))
      if (const std::unique_ptr<Cotangent>& total = cotangents_[use.variable]) {
        is_reached = is_reached || use.variable >= first;
        if (const Value& value = total->settled(); !is_null(value)) pending.push_back(value);
      }
  if (is_reached) graph::evaluate(graph::own_parts(pending), graph::Manner::flush);
  return is_reached;
}

/// A stretch that would hold much memory is made checkpoints again, of about equal need.
Sweep::Checkpoints Sweep::divided(Stretch stretch) const {
  constexpr int64_t plenty = 64 * mebibyte;
  constexpr int most_parts = 32;
  const int first = tape_.first_variable(stretch.first);
  std::vector<int64_t> needs(stretch.last - stretch.first);
  std::vector<bool> is_counted(tape_.first_variable(stretch.last) - first);
  int64_t total = 0;
  int64_t largest = 0;
  for (int entry = stretch.first; entry < stretch.last; ++entry)
    for (const auto [variable, is_needed, enters_loop] : tape_.uses_of(entry)) {
      const Tape::Variable& own = tape_.variables()[variable];
      if (!is_needed || variable < first || own.maker == none || is_counted[variable - first])
        continue;
      is_counted[variable - first] = true;
      const int64_t bytes = own.spec->bytes();
      needs[entry - stretch.first] += bytes;
      total += bytes;
      largest = std::max(largest, bytes);
    }
  const int64_t share = std::max({plenty, 4 * most_parts * largest, total / most_parts});
  Checkpoints parts;
  if (total <= 2 * share) return parts;
  int64_t held = share;
  for (int entry = stretch.first; entry < stretch.last; ++entry) {
    if (held >= share) parts.push_back({{entry, entry}});
    held = (held >= share ? 0 : held) + needs[entry - stretch.first];
    ++parts.back().stretch.last;
  }
  return parts.size() > 1 ? parts : Checkpoints();
}

void Sweep::pass_on(int entry) {
  const std::span<const Tape::Use> results = tape_.results_of(entry);
  if (std::ranges::none_of(results, [&](Tape::Use use) { return !!cotangents_[use.variable]; }))
    return;
  const graph::ScopedSettings settings(tape_[entry].settings);
  // Taking it once is quicker, but the program's own code must run without it.
  std::optional<runtime::Lock> lock;
  if (!std::holds_alternative<whole::Custom>(*tape_[entry].operation)) lock.emplace();
  Inputs seeds;
  for (const Tape::Use use : results) seeds.push_back(take_rounded(use.variable));
  if (std::ranges::all_of(seeds, is_null)) return;

  Step step = tape_.step(entry);
  SmallVector<Cotangent*, 8> totals;
  for (std::size_t i = 0; const auto [variable, is_needed, enters_loop] : tape_.uses_of(entry)) {
    const bool is_input = i < step.inputs.size();
    StepArray& operand = is_input ? step.inputs[i] : step.results[i - step.inputs.size()];
    if (is_needed) operand.value = value_of(variable);
    if (is_input) totals.push_back(cotangent_of(variable));
    ++i;
  }
  reverse_rule(step, std::move(seeds), {totals.data(), totals.size()});
}

const Value& Sweep::value_of(int variable) {
  if (!is_null(values[variable])) return values[variable];
  const int entry = tape_.variables()[variable].maker;
  Inputs inputs;
  for (const Tape::Use use : tape_.inputs_of(entry)) inputs.push_back(value_of(use.variable));
  return values[variable] = perform(tape_.step(entry), std::move(inputs))[0];
}

/// Null if it has no derivative.
Cotangent* Sweep::cotangent_of(int variable) {
  const Tape::Variable& own = tape_.variables()[variable];
  std::unique_ptr<Cotangent>& total = cotangents_[variable];
  if (own.varies && !total) total = std::make_unique<Cotangent>(*own.spec);
  return total.get();
}

Value Sweep::take(int variable) {
  const std::unique_ptr<Cotangent> total = std::move(cotangents_[variable]);
  Value value = total ? total->take() : Value();
  if (!is_null(value) && tape_.variables()[variable].was_assigned) treat_as_assigned(value);
  return value;
}

Value Sweep::take_rounded(int variable) {
  Value value = take(variable);
  return is_null(value) ? value : cast(std::move(value), tape_.spec_of(variable).type);
}

void Sweep::add(int variable, Value term) {
  if (is_null(term)) return;
  if (Cotangent* total = cotangent_of(variable)) total->add(std::move(term));
}

Values pull_back(const Tape& tape, Values held, const Values& seeds) {
  Sweep sweep(tape, std::move(held));
  for (std::size_t i = 0; i < seeds.size(); ++i) sweep.add(tape.results()[i], seeds[i]);
  sweep.unwind({0, tape.size()}, tape.checkpoints());
  Values gradients;
  for (int i = 0; i < tape.arguments(); ++i) gradients.push_back(sweep.take_rounded(i));
  return gradients;
}

Values pull_back(const Function& f, Values xs, const Values& seeds) {
  Tape tape(Tape::Purpose::reverse, f, xs);
  xs.clear();
  return pull_back(tape, std::move(tape.held), seeds);
}

} // namespace afx::transforms
