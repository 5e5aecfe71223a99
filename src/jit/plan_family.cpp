#include "jit/plan_family.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// How many templates, and how many bindings, are kept of a plan as long as this one.
std::size_t room_for(const runtime::Plan& plan) {
  return std::clamp<std::size_t>(1024 / (plan.steps.size() + 1), 2, 32);
}

template <class List> auto& moved_to_front(List& list, typename List::iterator item) {
  std::rotate(list.begin(), item, item + 1);
  return list.front();
}

} // namespace

std::shared_ptr<BoundPlan> PlanFamily::find(const Trace& trace) {
  const auto same = std::ranges::find_if(bindings_, [&](const auto& bound) {
    return std::ranges::equal(bound->extents, trace.extents()) &&
           std::ranges::equal(bound->offsets, trace.offsets()) &&
           bound->source->coincidences.hold_in(trace, {});
  });
  if (same != bindings_.end()) return moved_to_front(bindings_, same);

  const Trace::Sizes sizes = trace.sizes();
  const auto fitting = std::ranges::find_if(templates_, [&](const auto& candidate) {
    if (!candidate->tape.accepts({sizes.data(), sizes.size()})) return false;
    const bool holds = candidate->coincidences.hold_in(trace, candidate->tape.values());
    trusts_coincidences_ = trusts_coincidences_ && holds;
    return holds;
  });
  if (fitting == templates_.end()) {
    if (std::ranges::any_of(bindings_, [&](const auto& bound) {
          return std::ranges::equal(bound->extents, trace.extents());
        }))
      ++misses_by_offsets_;
    return nullptr;
  }
  moved_to_front(templates_, fitting);
  return bind(trace);
}

std::shared_ptr<BoundPlan> PlanFamily::add(PlanTemplate made, const Trace& trace) {
  if (templates_.size() >= room_for(made.plan)) templates_.pop_back();
  templates_.insert(templates_.begin(), std::make_shared<PlanTemplate>(std::move(made)));
  return bind(trace);
}

std::shared_ptr<BoundPlan> PlanFamily::bind(const Trace& trace) {
  const std::shared_ptr<PlanTemplate>& source = templates_.front();
  const auto is_free = [&](const auto& bound) {
    return bound.use_count() == 1 && bound->source == source;
  };
  // Offsets change only the arguments of launches, so their binding keeps its graphs.
  auto chosen = std::ranges::find_if(bindings_, [&](const auto& bound) {
    return is_free(bound) && std::ranges::equal(bound->extents, trace.extents());
  });
  if (chosen == bindings_.end()) {
    if (bindings_.size() < room_for(source->plan)) bindings_.emplace_back();
    chosen = bindings_.end() - 1;
    if (is_free(*chosen)) (*chosen)->graphs.captures.clear();
    else *chosen = std::make_shared<BoundPlan>(BoundPlan{source, source->plan, {source->replays}});
    (*chosen)->extents.assign(trace.extents().begin(), trace.extents().end());
  }
  const std::shared_ptr<BoundPlan>& bound = moved_to_front(bindings_, chosen);
  bound->offsets.assign(trace.offsets().begin(), trace.offsets().end());
  for (const PlanTemplate::Binder& binder : source->binders)
    binder(bound->plan, source->tape.values());
  return bound;
}

} // namespace afx::jit
