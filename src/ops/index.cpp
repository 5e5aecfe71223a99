// Reading and writing `x(...)`.

#include "graph/backlog.hpp"
#include "graph/evaluate.hpp"
#include "graph/inherit.hpp"
#include "graph/observe.hpp"
#include "graph/promise.hpp"
#include "graph/write.hpp"

#include "ops/gather.hpp"
#include "ops/scatter.hpp"

#include <afx/ops/count.hpp>
#include <afx/ops/run.hpp>

#include <algorithm>

namespace afx {
namespace {

using namespace ops;
using detail::Handle;

/// It waits, the first time that it is asked about a mask.
std::vector<Value> positions_in(const Value& mask) {
  const runtime::Lock lock;
  if (mask->note().true_positions.empty()) {
    std::vector<Value> found = detail::nonzero_indices(mask);
    graph::evaluate(found); // So that they do not hold on to the mask that holds them.
    mask->note().true_positions = std::move(found);
  }
  return mask->note().true_positions;
}

/// An int64 index, in range, for each picked axis. A mask is waited for.
Picks resolved_picks(const Selection& selection) {
  Picks picks;
  for (const Pick& pick : selection.picks) {
    int axis = pick.axis;
    if (!pick.is_mask())
      picks.push_back(
          {axis, checked_indices("index", pick.array, pick.source_axis, *selection.indexed)});
    else
      for (Value& indices : positions_in(pick.array)) picks.push_back({axis++, std::move(indices)});
  }
  return picks;
}

Value selected(Value x, const Selection& selection) {
  if (selection.picks.empty()) {
    Value part = graph::view(std::move(x), selection.map, selection.shape);
    graph::watch(part);
    return part;
  }
  const Picks picks = resolved_picks(selection);
  return graph::sealed(gathered(graph::view(std::move(x), selection.map, selection.shape),
                                {picks.data(), picks.size()}, selection.picks_at));
}

/// A write to no elements still passes on the deferred errors of what it was given.
void write_nothing(Handle& variable, const Value& source) {
  variable.reset(graph::inheriting(variable.share(), {source}));
}

/// Which of the picked places no later index names again.
Value are_final(const Picks& picks, const Shape& shape) {
  Value places = picks[0].array;
  int64_t place_count = shape[picks[0].axis];
  for (const Pick& pick : std::span(picks.data(), picks.size()).subspan(1)) {
    places = places * shape[pick.axis] + pick.array;
    place_count *= shape[pick.axis];
  }
  return graph::iota(places->shape, places->device) == last_mentions(places, place_count);
}

/// What a selection with a mask gives. `whole` is the view that its other indices make.
detail::Promise promise_of(const Selection& selection, Value whole) {
  Selection picks = selection;
  picks.map = IndexMap::identity(selection.shape);
  detail::Promise promise{[picks](const Value& x) { return selected(x, picks); }, std::move(whole)};
  const Pick& first = selection.picks[0];
  if (selection.picks.size() == 1 && selection.picks_at == first.axis &&
      promise.whole->size() > 0 && !promise.whole->is_split && !first.array->is_split) {
    promise.mask = first.array;
    promise.axis = first.axis;
  }
  return promise;
}

/// A write under one mask needs no list of places, and so no wait. `source` broadcasts to the
/// region.
void write_masked(Handle& variable, const Selection& region, const Value& source) {
  const Pick& mask = region.picks[0];
  const int after = region.shape.ndim() - mask.axis - mask.array->shape.ndim();
  Value update = where(with_trailing_axes(mask.array, after), source,
                       graph::view(variable.share(), region.map, region.shape));
  if (update->size() == 0) return write_nothing(variable, update);
  variable.assign(graph::overwritten(variable.share(), region.map, region.shape,
                                     graph::sealed(std::move(update))));
}

/// The selection that a write would change, if that has one mask.
std::optional<detail::Promise> masked_region(Handle& variable, const Selection& region) {
  if (region.picks.size() != 1 || !region.picks[0].is_mask()) return std::nullopt;
  detail::Promise promise =
      promise_of(region, graph::view(variable.share(), region.map, region.shape));
  return promise.mask.get() != nullptr ? std::optional(std::move(promise)) : std::nullopt;
}

bool is_same_for_all_items(Handle& variable, const Selection& region, const Value& source) {
  const auto target = masked_region(variable, region);
  return target && target->is_shared_by_items(source->shape);
}

void write_picked(Handle& variable, const Selection& region, Value source) {
  const bool is_one_mask = region.picks.size() == 1 && region.picks[0].is_mask();
  if (is_one_mask && source->size() == 1)
    return write_masked(variable, region, graph::reshape(std::move(source), {}));
  if (is_same_for_all_items(variable, region, source))
    return write_masked(variable, region, source);

  const Shape whole = variable.share()->shape;
  const Picks picks = resolved_picks(region);
  Value offsets =
      gathered(graph::view(graph::iota(whole, source->device), region.map, region.shape),
               {picks.data(), picks.size()}, region.picks_at);
  source = fitted("assignment", std::move(source), offsets->shape);
  // A bad index is thrown here, where the variable is still whole.
  for (const Pick& pick : picks) detail::verify(pick.array);
  if (offsets->size() == 0) return write_nothing(variable, source);

  // Repeated writes of one value do no harm, but its derivative would count each.
  if ((source->size() > 1 || graph::is_observed(source)) && !is_one_mask) {
    const int after = region.shape.ndim() - count_of(picks) - region.picks_at;
    offsets = where(with_trailing_axes(are_final(picks, region.shape), after), offsets, -1);
  }
  variable.assign(assigned_at(variable.share(), std::move(offsets), std::move(source)));
}

Value sliced(Value x, std::span<const detail::Index> indices) {
  graph::ViewBuilder builder(std::move(x));
  select_simply(builder.source_shape(), indices, builder.view().map, builder.shape());
  Value part = std::move(builder).finish();
  graph::watch(part);
  return part;
}

} // namespace

Value detail::indexed(Value x, std::span<const Index> indices) {
  if (are_simple(indices, x->shape)) return sliced(std::move(x), indices);
  const Selection selection = ops::select(x->shape, indices);
  return selected(std::move(x), selection);
}

void detail::hold_indexed(Handle& result, Value x, std::span<const Index> indices) {
  if (are_simple(indices, x->shape)) return result.hold(sliced(std::move(x), indices));
  const Selection selection = ops::select(x->shape, indices);
  for (const Pick& pick : selection.picks)
    graph::require_same_device("index", x->device, pick.array->device);
  if (std::none_of(selection.picks.begin(), selection.picks.end(), std::mem_fn(&Pick::is_mask)))
    result.reset(selected(std::move(x), selection));
  else
    result.defer(new Promise(
        promise_of(selection, graph::view(std::move(x), selection.map, selection.shape))));
}

void detail::write(Handle& variable, std::span<const Index> indices, Value source) {
  Value x = variable.share();
  const Selection region = ops::select(x->shape, indices);
  graph::require_same_device("assignment", x->device, source->device);
  if (!region.picks.empty()) {
    x = {};
    return write_picked(variable, region, std::move(source));
  }
  if (source->shape != region.shape) source = fitted("assignment", std::move(source), region.shape);
  if (region.shape.elements() == 0) return write_nothing(variable, source);
  const runtime::Lock lock;
  variable.assign(graph::overwritten(std::move(x), region.map, region.shape, std::move(source)));
}

void detail::write(Handle& variable, std::span<const Index> indices, const Handle* source) {
  const Selection region = ops::select(shape_of(variable.share()), indices);
  const std::optional<Promise> given = graph::masked_in(*source);
  const auto is_alike = [&] {
    const std::optional<Promise> target = masked_region(variable, region);
    return target && target->selects_like(*given);
  };
  if (given && is_alike()) write_masked(variable, region, given->whole);
  else write(variable, indices, source->share());
}

void detail::write(Handle& variable, std::span<const Index> indices, const Number& number) {
  const Device device = device_of(variable.share());
  write(variable, indices, as_array(number, variable.type(), device));
}

} // namespace afx
