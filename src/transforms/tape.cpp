#include "transforms/tape.hpp"

#include "graph/backlog.hpp"
#include "transforms/rules/rules.hpp"

#include <boost/container_hash/hash.hpp>

namespace afx::transforms {
namespace {

thread_local std::vector<Tape*> recording_tapes;

/// Keeps a tape among those of its thread, and stops it however its function ends.
class Recording {
public:
  Recording(Tape& tape, graph::Observation& observation) : observation_(observation) {
    recording_tapes.push_back(&tape);
  }
  ~Recording() {
    const runtime::Lock lock;
    observation_.observer = nullptr;
    recording_tapes.pop_back();
  }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

private:
  graph::Observation& observation_;
};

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

std::size_t Tape::SpecHash::operator()(const Spec& spec) const {
  return boost::hash_range(spec.shape.begin(), spec.shape.end());
}

Tape::Tape(Purpose purpose, const Function& f, Values& values)
    : purpose_(purpose), observation_(std::make_shared<graph::Observation>(
                             graph::Observation{this, nullptr, purpose == Purpose::map})),
      arguments_(count_of(values)) {
  const Recording recording(*this, *observation_);
  for (Value& x : values) {
    const runtime::Lock lock;
    // Each argument is a node of its own, even if the program has passed one array twice.
    x = graph::observe(whole::Reshape(), {x}, [&] { return x; });
    const int variable = add_variable(x, none, is_inexact(x->type) && purpose != Purpose::map);
    if (x->size() > 0) add_track(*x, observation_, variable);
  }
  values = f(std::move(values));
  const runtime::Lock lock;
  for (const Value& y : values) {
    results_.push_back(variable_for(y));
    if (variables_[results_.back()].maker == none && results_.back() >= arguments_)
      held[results_.back()] = y;
  }
}

std::span<const Tape::Use> Tape::uses_of(int entry) const {
  const Entry& own = entries_[entry];
  return std::span(uses_).subspan(own.first_use, own.inputs + own.results);
}

Step Tape::step(int entry) const {
  Step step{entries_[entry].operation};
  for (const Use use : inputs_of(entry))
    step.inputs.push_back({variables_[use.variable].spec, {}, variables_[use.variable].varies});
  for (const Use use : results_of(entry))
    step.results.push_back({variables_[use.variable].spec, {}, variables_[use.variable].varies});
  return step;
}

int Tape::add_variable(const Value& x, int maker, bool varies) {
  variables_.push_back({&*specs_.insert(Spec(x)).first, maker, varies && x->size() > 0});
  held.emplace_back();
  return count_of(variables_) - 1;
}

int Tape::variable_for(const Value& x) {
  const int variable = variable_of(*x, *observation_);
  if (variable == none) return add_variable(x, none, false);
  variables_[variable].was_assigned = x->was_assigned;
  return variable;
}

void Tape::record(const Operation& operation, std::span<const Value> inputs,
                  std::span<const Value> results) {
  const int entry = size();
  const int first_use = count_of(uses_);
  entries_.push_back({operation, graph::Settings::current(), first_use, count_of(inputs),
                      count_of(results), count_of(variables_)});
  bool varies = false;
  for (const Value& x : inputs) {
    uses_.push_back({variable_for(x)});
    varies = varies || variables_[uses_.back().variable].varies;
  }
  varies = varies && !std::holds_alternative<whole::StopGradient>(operation);
  bool has_derivative = false;
  for (const Value& y : results) {
    uses_.push_back({add_variable(y, entry, varies && is_inexact(y->type))});
    has_derivative = has_derivative || variables_.back().varies;
    if (y->size() > 0) add_track(*y, observation_, uses_.back().variable);
  }

  const std::span uses = std::span(uses_).subspan(first_use);
  if (std::holds_alternative<whole::Opaque>(operation)) {
    depends_on_values_ = true;
    for (int i = 0; i < count_of(results); ++i) held[uses[inputs.size() + i].variable] = results[i];
  }
  if (purpose_ != Purpose::reverse) {
    for (int i = 0; i < count_of(inputs); ++i)
      if (uses[i].variable >= entries_.back().first_variable) held[uses[i].variable] = inputs[i];
    return;
  }
  if (has_derivative)
    for (const int position : needed_by_reverse_rule(step(entry))) uses[position].is_needed = true;
  for (int i = 0; i < count_of(uses); ++i) {
    const int variable = uses[i].variable;
    const Value& x = i < count_of(inputs) ? inputs[i] : results[i - inputs.size()];
    if (open_.empty()) {
      if (uses[i].is_needed) hold(variable, x, cost_of_repeating(operation).has_value());
    } else if (variable < first_variable(open_.front().checkpoint.stretch.first) ||
               variables_[variable].maker == none) {
      open_.front().inputs.emplace_back(variable, x);
    }
  }
}

void Tape::note_exit(int variable, graph::Exit exit) {
  if (exit == graph::Exit::pointer && variables_[variable].varies)
    throw ValueError("there is no derivative through a pointer or DLPack; pass stop_gradient(x), "
                     "or give the derivative with custom_vjp");
  depends_on_values_ = true;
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
  constexpr int dearest = 128;
  const int entry = variables_[variable].maker;
  if (entry == none || node.was_assigned || !(node.is<prim::Statement>() || node.is<prim::View>()))
    return false;
  const std::span<const Use> inputs = inputs_of(entry);
  const std::optional<int> own_cost = cost_of_repeating(entries_[entry].operation);
  if (!own_cost || node.inputs.size() != inputs.size()) return false;

  int64_t bytes = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const int source = inputs[i].variable;
    const int tracked = variable_of(*node.inputs[i], *observation_);
    if (tracked != (source < first_variable(entry) ? source : none)) return false;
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
  if (depth >= deepest || cost > dearest) return false;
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
      if (use.is_needed) want(use.variable);
    if (std::ranges::any_of(results_of(entry),
                            [&](Use use) { return is_wanted[use.variable - first]; }))
      for (const Use use : inputs_of(entry)) want(use.variable);
  }
  std::ranges::sort(sources);
  sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
  return sources;
}

void Tape::open_checkpoint() { open_.push_back({{{size(), size()}}}); }

void Tape::close_checkpoint() {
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

CheckpointScope::CheckpointScope() {
  const runtime::Lock lock;
  for (Tape* tape : recording_tapes) tape->open_checkpoint();
}

CheckpointScope::~CheckpointScope() {
  const runtime::Lock lock;
  for (Tape* tape : recording_tapes) tape->close_checkpoint();
}

void treat_as_assigned(const Value& x) {
  const runtime::Lock lock;
  x->was_assigned = true;
  if (!graph::Journal::own().is_quiet()) graph::limit_backlog_of_variable(x);
}

} // namespace afx::transforms
