// Forward mode: the tape is repeated, with a tangent beside each value.

#include "transforms/replay.hpp"
#include "transforms/rules/rules.hpp"
#include "transforms/transforms.hpp"

namespace afx::transforms {
namespace {

Values starting_values(const Tape& tape, const Values& xs) {
  Values values = tape.held;
  std::ranges::copy(xs, values.begin());
  return values;
}

Values at_results(const Tape& tape, const Values& values) {
  Values results;
  for (const int variable : tape.results()) results.push_back(values[variable]);
  return results;
}

} // namespace

Values repeated(const Tape& tape, const Values& xs) {
  Values values = starting_values(tape, xs);
  Replay replay(tape, values, {0, tape.size()}, tape.results());
  replay.run(tape.checkpoints(), [&](int entry) { replay.repeat(entry); });
  return at_results(tape, values);
}

std::pair<Values, Values> push_forward(const Tape& tape, const Values& xs, const Values& given) {
  Values values = starting_values(tape, xs);
  Values tangents(values.size());
  for (int i = 0; i < tape.arguments(); ++i)
    if (tape.variables()[i].varies) tangents[i] = given[i];

  Replay replay(tape, values, {0, tape.size()}, tape.results());
  replay.run(tape.checkpoints(), [&](int entry) {
    const std::span<const Tape::Use> inputs = tape.inputs_of(entry);
    const std::span<const Tape::Use> results = tape.results_of(entry);
    Inputs incoming;
    for (const Tape::Use use : inputs) incoming.push_back(tangents[use.variable]);
    for (const Tape::Use use : inputs)
      if (replay.is_last_use(use.variable, entry)) tangents[use.variable] = {};
    const auto varies = [&](Tape::Use use) { return tape.variables()[use.variable].varies; };
    if (std::ranges::all_of(incoming, is_null) || std::ranges::none_of(results, varies))
      return replay.repeat(entry);

    Step step = replay.take_step(entry);
    Inputs outcome;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      step.inputs[i].varies = !is_null(incoming[i]);
      outcome.push_back(step.inputs[i].value);
    }
    if (const auto* opaque = std::get_if<whole::Opaque>(&step.operation))
      refuse_derivative(opaque->name);
    outcome = perform(step, std::move(outcome));
    for (std::size_t i = 0; i < results.size(); ++i) step.results[i].value = outcome[i];
    Inputs outgoing = forward_rule(step, std::move(incoming));
    step.inputs.clear();
    replay.give(entry, std::move(outcome));

    for (std::size_t i = 0; i < outgoing.size(); ++i) {
      const int variable = results[i].variable;
      if (is_null(outgoing[i]) || !varies(results[i]) || !replay.is_used(variable)) continue;
      tangents[variable] = cast(std::move(outgoing[i]), step.results[i].type());
      if (tape.variables()[variable].was_assigned) treat_as_assigned(tangents[variable]);
    }
  });
  return {at_results(tape, values), at_results(tape, tangents)};
}

Values push_forward(const Function& f, const Values& xs, const Values& tangents) {
  Values results = xs;
  const Tape tape(Tape::Purpose::repeat, f, results);
  results.clear();
  return push_forward(tape, xs, tangents).second;
}

} // namespace afx::transforms
