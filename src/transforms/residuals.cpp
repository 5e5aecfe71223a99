// Which values a tape holds for the reverse rules. They are called residuals.

#include "graph/loops/journal.hpp"
#include "transforms/rules/rules.hpp"
#include "transforms/tape.hpp"

namespace afx::transforms {
namespace {

/// In instructions for each element; nothing if it is neither elementwise nor a view.
std::optional<int> cost_of_repeating(const Operation& operation) {
  if (std::holds_alternative<prim::View>(operation)) return 0;
  const auto* statement = std::get_if<prim::Statement>(&operation);
  if (statement == nullptr) return std::nullopt;
  int cost = 0;
  for (const Instruction instruction : statement->code)
    if (instruction.op < Op::input) cost += info(instruction.op).cost;
  return cost;
}

} // namespace

/// For the newest entry.
void Tape::keep_residuals(std::span<const Value> inputs, std::span<const Value> results) {
  const int entry = size() - 1;
  if (loop_) {
    const Likeness likeness = likeness_of(*this, entry, loop_->period);
    if (likeness == Likeness::different) close_loop(entry);
    else if (likeness == Likeness::uneven) loop_->is_even = false;
  }
  mark_needs(entry);

  Use* use = &uses_[entries_[entry].first_use];
  if (!variables_.back().is_tracked && !loop_ &&
      std::holds_alternative<prim::View>(*entries_[entry].operation)) {
    // A slice of a constant is held by itself, since the program may go on to overwrite the rest.
    if (!open_.empty()) held.back() = results[0];
  } else {
    const bool may_recompute = !loop_ && cost_of_repeating(*entries_[entry].operation);
    for (const Value& x : inputs) keep(*use++, x, may_recompute);
    for (const Value& y : results) keep(*use++, y, may_recompute);
  }

  if (loop_) {
    if ((size() - loop_->stretch.first) % loop_->period == 0) unfinished_.clear();
  } else if (const int period = finder_.period_of_next(*this); period > 0) {
    loop_ = {.stretch = {size(), size()}, .period = period};
    graph::Journal::own().restart_search(); // What is held so far would keep it from rolling.
  }
}

void Tape::mark_needs(int entry) {
  Use* const uses = &uses_[entries_[entry].first_use];
  const Operation* const operation = entries_[entry].operation;
  if (loop_ && operation == entries_[entry - loop_->period].operation) {
    for (int i = 0; const Use model : uses_of(entry - loop_->period))
      uses[i++].is_needed = model.is_needed;
  } else if (std::ranges::any_of(results_of(entry),
                                 [&](Use use) { return variables_[use.variable].varies; })) {
    for (const int position : needed_by_reverse_rule(step(entry))) uses[position].is_needed = true;
  }
}

void Tape::keep(Use& use, const Value& x, bool may_recompute) {
  const int variable = use.variable;
  const bool is_constant = variables_[variable].identity != 0;
  use.enters_loop = loop_ && variable < first_variable(loop_->stretch.first);
  if ((loop_ && is_constant) || (use.enters_loop && open_.empty())) {
    held[variable] = x;
  } else if (!open_.empty()) {
    if (is_constant || variable < first_variable(open_.front().checkpoint.stretch.first))
      open_.front().inputs.emplace_back(variable, x);
  } else if (use.is_needed) {
    if (loop_) unfinished_.emplace_back(variable, x);
    else hold(variable, x, may_recompute);
  }
}

/// What a library reads is in memory anyway, so only an elementwise rule `may_recompute` it.
void Tape::hold(int variable, const Value& x, bool may_recompute) {
  if (!is_null(held[variable])) return;
  if (may_recompute && (variables_[variable].recipe_depth > 0 || try_plan_recipe(variable, *x)))
    return;
  held[variable] = x;
}

/// Holds the inputs of a cheap value in its place, if that takes no more memory.
bool Tape::try_plan_recipe(int variable, graph::Node& node) {
  constexpr int deepest = 3;
  constexpr int most_cost = 128;
  const int entry = variables_[variable].maker;
  if (entry == none || node.was_assigned || !(node.is<prim::Statement>() || node.is<prim::View>()))
    return false;
  const std::span<const Use> inputs = inputs_of(entry);
  const std::optional<int> own_cost = cost_of_repeating(*entries_[entry].operation);
  if (!own_cost || node.inputs.size() != inputs.size()) return false;

  int64_t bytes = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const int source = inputs[i].variable;
    const int tracked = variable_of(*node.inputs[i], *observation_);
    if (tracked != (variables_[source].is_tracked ? source : none)) return false;
    const auto is_source = [&](Use use) { return use.variable == source; };
    if (is_null(held[source]) && variables_[source].recipe_depth == 0 &&
        std::ranges::none_of(inputs.first(i), is_source))
      bytes += node.inputs[i]->bytes();
  }
  if (bytes > node.bytes() + node.bytes() / 2) return false;

  int depth = 0;
  int cost = *own_cost;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Variable& source = variables_[inputs[i].variable];
    depth = std::max<int>(depth, source.recipe_depth);
    cost += source.recipe_cost;
  }
  if (depth >= deepest || cost > most_cost) return false;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (variables_[inputs[i].variable].recipe_depth == 0) held[inputs[i].variable] = node.inputs[i];
  variables_[variable].recipe_depth = static_cast<std::uint8_t>(depth + 1);
  variables_[variable].recipe_cost = static_cast<std::int16_t>(cost);
  return true;
}

std::vector<int> Tape::sources_of(Stretch stretch) const {
  const int first = first_variable(stretch.first);
  std::vector<bool> is_wanted(first_variable(stretch.last) - first);
  std::vector<int> sources;
  const auto want = [&](int variable) {
    if (variable < first || variables_[variable].maker == none) sources.push_back(variable);
    else is_wanted[variable - first] = true;
  };
  for (int entry = stretch.last - 1; entry >= stretch.first; --entry) {
    for (const Use use : uses_of(entry))
      if (use.is_needed || use.enters_loop) want(use.variable);
    if (std::ranges::any_of(results_of(entry),
                            [&](Use use) { return is_wanted[use.variable - first]; }))
      for (const Use use : inputs_of(entry)) want(use.variable);
  }
  std::ranges::sort(sources);
  sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
  return sources;
}

void Tape::open_checkpoint() {
  close_loop(size());
  open_.push_back({{{size(), size()}}});
}

void Tape::close_checkpoint() {
  close_loop(size());
  auto [checkpoint, inputs] = std::move(open_.back());
  open_.pop_back();
  checkpoint.stretch.last = size();
  if (checkpoint.stretch.first == checkpoint.stretch.last) return;
  if (!inputs.empty()) {
    const std::vector<int> sources = sources_of(checkpoint.stretch);
    for (auto& [variable, x] : inputs)
      if (std::ranges::binary_search(sources, variable)) held[variable] = std::move(x);
  }
  (open_.empty() ? checkpoints_ : open_.back().checkpoint.inner).push_back(std::move(checkpoint));
}

/// It has the whole iterations before the `last` entry.
void Tape::close_loop(int last) {
  finder_.restart(size());
  if (!loop_) return;
  Checkpoint loop = *std::exchange(loop_, std::nullopt);
  for (auto& [variable, x] : unfinished_) held[variable] = std::move(x);
  unfinished_.clear();
  loop.stretch.last = last - (last - loop.stretch.first) % loop.period;
  if (loop.stretch.last > loop.stretch.first)
    (open_.empty() ? checkpoints_ : open_.back().checkpoint.inner).push_back(std::move(loop));
}

} // namespace afx::transforms
