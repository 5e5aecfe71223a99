#include "transforms/tape.hpp"

#include "graph/backlog.hpp"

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

} // namespace

std::size_t Tape::SpecHash::operator()(const Spec& spec) const {
  return boost::hash_range(spec.shape.begin(), spec.shape.end());
}

Tape::Tape(Purpose purpose, const Function& f, Values& values)
    : purpose_(purpose), observation_(std::make_shared<graph::Observation>(
                             graph::Observation{this, nullptr, purpose == Purpose::map})),
      arguments_(count_of(values)) {
  if (recording_tapes.empty()) graph::make_room_for_derivative(values);
  const Recording recording(*this, *observation_);
  for (Value& x : values) {
    const runtime::Lock lock;
    // Each argument is a node of its own, even if the program has passed one array twice.
    x = graph::observe(whole::Reshape(), {x}, [&] { return x; });
    const int variable = add_variable(x, none, is_inexact(x->type) && purpose != Purpose::map);
    variables_[variable].is_tracked = true;
    if (x->size() > 0) add_track(*x, observation_, variable);
  }
  values = f(std::move(values));
  const runtime::Lock lock;
  close_loop(size());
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
  Step step{*entries_[entry].operation};
  for (const Use use : inputs_of(entry))
    step.inputs.push_back({variables_[use.variable].spec, {}, variables_[use.variable].varies});
  for (const Use use : results_of(entry))
    step.results.push_back({variables_[use.variable].spec, {}, variables_[use.variable].varies});
  return step;
}

int Tape::add_variable(const Value& x, int maker, bool varies) {
  // In a loop it is likely that of the iteration before.
  const Spec* spec = nullptr;
  if (loop_)
    spec = variables_[variables_.size() - (first_variable(loop_->stretch.first) -
                                           first_variable(loop_->stretch.first - loop_->period))]
               .spec;
  if (spec == nullptr || x->is_split || spec->type != x->type || spec->device != x->device ||
      spec->shape != x->shape)
    spec = &*specs_.insert(Spec(x)).first;
  variables_.push_back({spec, maker, varies && x->size() > 0});
  held.emplace_back();
  return count_of(variables_) - 1;
}

int Tape::variable_for(const Value& x) {
  if (const int variable = variable_of(*x, *observation_); variable != none) {
    variables_[variable].was_assigned = x->was_assigned;
    return variable;
  }
  const int64_t identity = graph::identity_of(*x);
  if (const auto known = adopted_.find(identity); known != adopted_.end()) return known->second;
  const int variable = add_variable(x, none, false);
  variables_[variable].identity = identity;
  return variable;
}

void Tape::add_entry(const Operation& operation, std::span<const Value> inputs,
                     std::span<const Value> results, bool is_tracked) {
  const int entry = size();
  const Operation* own = loop_ ? entries_[entry - loop_->period].operation : nullptr;
  if (own == nullptr || !is_same(*own, operation)) own = &operations_.emplace_back(operation);
  entries_.push_back({own, graph::Settings::current(), count_of(uses_), count_of(inputs),
                      count_of(results), count_of(variables_)});
  bool varies = false;
  for (const Value& x : inputs) {
    const int variable = uses_.emplace_back(Use{variable_for(x)}).variable;
    varies = varies || variables_[variable].varies;
    if (purpose_ != Purpose::reverse && variables_[variable].identity != 0) held[variable] = x;
  }
  varies = varies && !std::holds_alternative<whole::StopGradient>(operation);
  for (const Value& y : results) {
    const int variable = add_variable(y, entry, varies && is_inexact(y->type));
    uses_.push_back({variable});
    variables_[variable].is_tracked = is_tracked;
    if (!is_tracked) adopted_.emplace(graph::identity_of(*y), variable);
    else if (y->size() > 0) add_track(*y, observation_, variable);
    if (std::holds_alternative<whole::Opaque>(operation)) {
      depends_on_values_ = true;
      held[variable] = y;
    }
  }
  if (purpose_ == Purpose::reverse) keep_residuals(inputs, results);
}

/// A loop makes new constants in each iteration: `data(t)`, `zeros(n)`, the 0 of `u(0) = 0`. To
/// hold those would keep it from rolling, so the tape *adopts* their recipes as entries. One that
/// an earlier tape has seen is better left to be stored.
bool Tape::suits_adopting(graph::Node& node, int depth) const {
  if (depth == 0 || node.tracks != nullptr || node.runs > 0 || graph::has_identity(node) ||
      node.marks.unfused)
    return false;
  if (node.is<prim::View>())
    return node.inputs[0]->tracks == nullptr && node.checks == node.inputs[0]->checks;
  const auto is_simple = [&](const Value& input) {
    return input->tracks == nullptr &&
           (purpose_ == Purpose::reverse || suits_adopting(*input, depth - 1));
  };
  return node.checks == nullptr && (node.is<prim::Iota>() || node.is<prim::Statement>()) &&
         std::ranges::all_of(node.inputs, is_simple);
}

void Tape::adopt(const Value& x, int depth) {
  if (!suits_adopting(*x, depth)) return;
  const Inputs inputs = x->inputs;
  for (const Value& input : inputs) adopt(input, depth - 1);
  const auto add = [&](const Operation& operation) {
    add_entry(operation, {inputs.data(), inputs.size()}, {&x, 1}, false);
  };
  if (const auto* view = x->as<prim::View>()) add(*view);
  else if (const auto* statement = x->as<prim::Statement>()) add(*statement);
  else add(prim::Iota());
}

void Tape::record(const Operation& operation, std::span<const Value> inputs,
                  std::span<const Value> results) {
  constexpr int deepest_recipe = 16; // Enough for random numbers.
  for (const Value& x : inputs) adopt(x, deepest_recipe);
  add_entry(operation, inputs, results, true);
}

void Tape::note_exit(int variable, graph::Exit exit) {
  if (exit == graph::Exit::pointer && variables_[variable].varies)
    throw ValueError("there is no derivative through a pointer or DLPack; pass stop_gradient(x), "
                     "or give the derivative with custom_vjp");
  depends_on_values_ = true;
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
