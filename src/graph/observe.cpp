#include "graph/observe.hpp"

#include "graph/split.hpp"

namespace afx::graph {
namespace {

constinit thread_local int pauses = 0;

} // namespace

void DeleteTrack::operator()(Track* track) const { delete track; }

void add_track(Node& node, std::shared_ptr<Observation> observation, int variable) {
  node.tracks.reset(new Track{std::move(observation), variable, std::move(node.tracks)});
}

int variable_of(const Node& node, const Observation& observation) {
  for (const Track* track = node.tracks.get(); track != nullptr; track = track->next.get())
    if (track->observation.get() == &observation) return track->variable;
  return prim::none;
}

Unobserved::Unobserved() { ++pauses; }
Unobserved::~Unobserved() { --pauses; }

bool has_live_track(const Node& node) {
  if (pauses > 0) return false;
  const runtime::Lock lock;
  for (const Track* track = node.tracks.get(); track != nullptr; track = track->next.get())
    if (track->observation->is_live()) return true;
  return false;
}

int derivative_depth(const Value& x) {
  const runtime::Lock lock;
  int depth = 0;
  for (const Track* track = x->tracks.get(); track != nullptr; track = track->next.get())
    if (!track->observation->maps && track->observation->observer != nullptr) ++depth;
  return depth;
}

bool stands_for_rows(const Value& x) {
  const runtime::Lock lock;
  for (const Track* track = x->tracks.get(); track != nullptr; track = track->next.get())
    if (track->observation->maps && track->observation->observer != nullptr) return true;
  return false;
}

void report(const Operation& operation, const Inputs& inputs, std::span<Value> results) {
  for (Value& result : results)
    if (result->references > 1 || result->tracks != nullptr) result = alias_of(result);

  SmallVector<const Observation*, 4> told;
  for (const Value& input : inputs)
    for (const Track* track = input->tracks.get(); track != nullptr; track = track->next.get()) {
      const Observation& observation = *track->observation;
      if (std::ranges::count(told, &observation) > 0) continue;
      told.push_back(&observation);
      if (observation.observer != nullptr)
        observation.observer->record(operation, {inputs.data(), inputs.size()}, results);
      else if (observation.barred != nullptr)
        for (const Value& result : results) add_track(*result, track->observation, prim::none);
    }
}

Value admit_observed(Value node) {
  const Operation operation = std::visit(
      []<class P>(const P& primitive) -> Operation {
        if constexpr (std::constructible_from<Operation, P>) return primitive;
        else return whole::Opaque{P::traits.name};
      },
      *node->as<prim::Primitive>());
  return observe(operation, Inputs(node->inputs), [&] { return admit(std::move(node)); });
}

int64_t identity_of(Node& node) {
  static constinit int64_t last = 0;
  int64_t& identity = node.note().identity;
  if (identity == 0) identity = ++last;
  return identity;
}

Value alias_of(const Value& x) {
  const runtime::Lock lock;
  const Unobserved pause;
  await(*x);
  if (const Split* split = split_of(x)) {
    Value alias = make_split(own_part(x), *split);
    alias->checks = x->checks;
    return alias;
  }
  if (!x->is_pending())
    return make_stored(x->type, x->device, x->stored().buffer, x->layout(), x->checks);
  // The source of a view is never another.
  const auto* view = x->as<prim::View>();
  Value alias = view != nullptr ? make_node(x->type, x->shape, x->device, *view, Inputs(x->inputs))
                                : make_node(x->type, x->shape, x->device,
                                            prim::View{IndexMap::identity(x->shape)}, {x});
  alias->checks = x->checks;
  return alias;
}

void note_exit(const Value& x, Exit exit) {
  if (!is_observed(x)) return;
  const runtime::Lock lock;
  for (const Track* track = x->tracks.get(); track != nullptr; track = track->next.get()) {
    const Observation& observation = *track->observation;
    if (observation.barred != nullptr) throw ValueError(observation.barred);
    if (observation.observer != nullptr) observation.observer->note_exit(track->variable, exit);
  }
}

int64_t& draws_of_thread() {
  constinit thread_local int64_t draws = 0;
  return draws;
}

} // namespace afx::graph
