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
  int variable = variable_of(*x, *observation_);
  if (variable == none) {
    variable = add_variable(x, none, false);
    variables_[variable].identity = graph::identity_of(*x);
  } else {
    variables_[variable].was_assigned = x->was_assigned;
  }
  return variable;
}

/// `slices` has the variable of each input that has got one from add_slice_of_constant().
int Tape::add_entry(const Operation& operation, std::span<const Value> inputs,
                    std::span<const Value> results, std::span<const int> slices) {
  const int entry = size();
  const Operation* own = loop_ ? entries_[entry - loop_->period].operation : nullptr;
  if (own == nullptr || !is_same(*own, operation)) own = &operations_.emplace_back(operation);
  entries_.push_back({own, graph::Settings::current(), count_of(uses_), count_of(inputs),
                      count_of(results), count_of(variables_)});
  bool varies = false;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    uses_.push_back({slices[i] != none ? slices[i] : variable_for(inputs[i])});
    varies = varies || variables_[uses_.back().variable].varies;
  }
  varies = varies && !std::holds_alternative<whole::StopGradient>(operation);
  for (const Value& y : results)
    uses_.push_back({add_variable(y, entry, varies && is_inexact(y->type))});
  return entry;
}

/// A loop that reads `data(t)` has one constant and a view that moves, rather than a new constant
/// in each iteration. Returns none if x is no such view.
int Tape::add_slice_of_constant(const Value& x) {
  const auto* view = x->as<prim::View>();
  if (x->tracks != nullptr || view == nullptr || x->inputs[0]->tracks != nullptr ||
      x->checks != x->inputs[0]->checks)
    return none;
  const Value source = x->inputs[0];
  add_entry(*view, {&source, 1}, {&x, 1}, std::array{none});
  const int variable = uses_.back().variable;
  keep_residuals({&source, 1}, {&x, 1});
  return variable;
}

void Tape::record(const Operation& operation, std::span<const Value> inputs,
                  std::span<const Value> results) {
  SmallVector<int, 16> slices;
  for (const Value& x : inputs)
    slices.push_back(purpose_ == Purpose::reverse ? add_slice_of_constant(x) : none);
  const int entry = add_entry(operation, inputs, results, {slices.data(), slices.size()});
  const bool is_opaque = std::holds_alternative<whole::Opaque>(operation);
  depends_on_values_ = depends_on_values_ || is_opaque;
  for (std::size_t i = 0; const Use use : results_of(entry)) {
    const Value& y = results[i++];
    variables_[use.variable].is_tracked = true;
    if (y->size() > 0) add_track(*y, observation_, use.variable);
    if (is_opaque) held[use.variable] = y;
  }
  if (purpose_ == Purpose::reverse) return keep_residuals(inputs, results);
  for (std::size_t i = 0; const Use use : inputs_of(entry)) {
    if (!variables_[use.variable].is_tracked) held[use.variable] = inputs[i];
    ++i;
  }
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
