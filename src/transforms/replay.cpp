#include "transforms/replay.hpp"

namespace afx::transforms {

Replay::Replay(const Tape& tape, Values& values, Stretch stretch, std::span<const int> targets)
    : tape_(tape), values_(values), stretch_(stretch), first_(tape.first_variable(stretch.first)),
      last_uses_(tape.first_variable(stretch.last) - first_, none) {
  for (const int variable : targets)
    if (variable >= first_) last_uses_[variable - first_] = INT_MAX;
  for (int entry = stretch.last - 1; entry >= stretch.first; --entry) {
    if (!is_needed(entry)) continue;
    // A constant is there for any further replay.
    for (const Tape::Use use : tape.inputs_of(entry))
      if (const int variable = use.variable; variable >= first_ && !is_used(variable))
        last_uses_[variable - first_] = is_null(values[variable]) ? entry : INT_MAX;
  }
}

bool Replay::is_needed(int entry) const {
  return std::ranges::any_of(tape_.results_of(entry),
                             [&](Tape::Use use) { return is_used(use.variable); });
}

void Replay::run(std::span<const Tape::Checkpoint> checkpoints,
                 const std::function<void(int)>& visit) {
  run(stretch_, checkpoints, visit);
}

void Replay::run(Stretch stretch, std::span<const Tape::Checkpoint> checkpoints,
                 const std::function<void(int)>& visit) {
  for (const Tape::Checkpoint& checkpoint : checkpoints) {
    run({stretch.first, checkpoint.stretch.first}, {}, visit);
    const CheckpointScope scope;
    run(checkpoint.stretch, checkpoint.inner, visit);
    stretch.first = checkpoint.stretch.last;
  }
  for (int entry = stretch.first; entry < stretch.last; ++entry) {
    if (!is_needed(entry)) continue;
    const graph::ScopedSettings settings(tape_[entry].settings);
    visit(entry);
    for (const Tape::Use use : tape_.results_of(entry))
      if (tape_.variables()[use.variable].was_assigned && !is_null(values_[use.variable]))
        treat_as_assigned(values_[use.variable]);
  }
}

Step Replay::take_step(int entry) {
  Step step = tape_.step(entry);
  const std::span<const Tape::Use> inputs = tape_.inputs_of(entry);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    step.inputs[i].value = values_[inputs[i].variable];
  for (const Tape::Use use : inputs)
    if (is_last_use(use.variable, entry)) values_[use.variable] = {};
  return step;
}

void Replay::give(int entry, Inputs results) {
  for (int i = 0; const Tape::Use use : tape_.results_of(entry)) {
    if (is_used(use.variable)) values_[use.variable] = std::move(results[i]);
    ++i;
  }
}

void Replay::repeat(int entry) {
  Step step = take_step(entry);
  // The tape holds what cannot be repeated.
  if (std::ranges::none_of(tape_.results_of(entry),
                           [&](Tape::Use use) { return is_null(values_[use.variable]); }))
    return;
  Inputs inputs;
  for (StepArray& input : step.inputs) inputs.push_back(std::move(input.value));
  give(entry, perform(step, std::move(inputs)));
}

} // namespace afx::transforms
