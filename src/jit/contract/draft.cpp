#include "jit/contract/draft.hpp"

#include "jit/contract/arrange.hpp"
#include "jit/contract/running_maximum.hpp"

#include <algorithm>

namespace afx::jit {

bool ContractionDraft::suits(const Sink& sink, const SinkPlacement& placement) const {
  constexpr int most_members = 8;
  return placement.loops == loops_ && count_of(members_) < most_members &&
         sink.kind != Sink::Kind::store && members_[0].sink.kind != Sink::Kind::store;
}

bool ContractionDraft::try_add(const Sink& sink, const SinkPlacement& placement) {
  const int most_products = std::max(count_of(lowering_.form.products), placement.products);
  bool is_added = true;
  if (sink.kind == Sink::Kind::reduction) is_added = try_add_reduction(sink, placement.at);
  else if (sink.kind == Sink::Kind::weighted_sum)
    is_added = try_add_weighted_sum(sink, placement.at);
  else
    members_.push_back({sink, sink.term, lowering_.compute_here(sink.term, placement.at),
                        placement.at, (*program_)[sink.term].shape});
  return is_added && lowering_.is_sound() && count_of(lowering_.form.products) <= most_products;
}

bool ContractionDraft::try_add_reduction(const Sink& sink, const IndexMap& at) {
  const Term& term = (*program_)[sink.term];
  const auto& reduce = *term.as<prim::Reduce>();
  const int argument = lowering_.value_of(term.operands[0], at);
  if (lowering_.follows_reduction(argument) &&
      (reduce.reducer != ir::Reducer::sum || !try_take_as_exponential(lowering_, argument)))
    return false;

  Member member{sink, sink.term, none, {}, (*program_)[term.operands[0]].shape, reduce.axes};
  for (const auto& [axis, loop, step] : at.links()) {
    if (loop != lowering_.form.column_axis()) {
      member.at.add(axis, loop, step);
      continue;
    }
    member.shape[axis] = 1;
    member.rest &= ~(1U << axis);
  }
  const auto fold = [&](ir::Reducer reducer, DType type) {
    return lowering_.emit({.form = ir::Value::Form::reduce,
                           .type = type,
                           .source = ir::inner_scope,
                           .reducer = reducer,
                           .arguments = {argument}});
  };
  if (member.rest != 0 && gives_position(reduce.reducer)) {
    // The rows must lie one after another, and the extreme of each tells which has the position.
    if (term.size() != 1 || member.shape[member.shape.ndim() - 1] != 1 ||
        columns_of((*program_)[term.operands[0]].shape) == 1)
      return false;
    Member& extremes = members_.emplace_back(member);
    extremes.value = fold(extreme_of(reduce.reducer), (*program_)[term.operands[0]].type);
    extremes.is_auxiliary = true;
  }
  // The sum of a row may overflow as a float, where that of all rows does not.
  const bool is_wide =
      member.rest != 0 && reduce.reducer == ir::Reducer::sum && term.type == DType::float32;
  member.value = fold(reduce.reducer, is_wide ? DType::float64 : term.type);
  if (member.rest == 0) {
    member.at = *lowering_.refitted(member.at, member.shape, term.shape);
    member.shape = term.shape;
    lowering_.define(sink.term, member.at, member.value);
  }
  members_.push_back(std::move(member));
  return true;
}

bool ContractionDraft::try_add_weighted_sum(const Sink& sink, const IndexMap& at) {
  const Term& term = (*program_)[sink.term];
  const int weights = lowering_.value_of(term.operands[sink.side], at);
  const int loop = lowering_.add_loop(WeightedSumMaps::width_of(*program_, sink));
  const WeightedSumMaps maps(*program_, sink, at, loop);
  const int right = lowering_.factor_of(term.operands[1 - sink.side], maps.other_factor);
  const auto own = lowering_.refitted(maps.result, maps.result_shape, term.shape);
  ir::Contraction::WeightedSum sum{lowering_.emit({.form = ir::Value::Form::product,
                                                   .type = term.type,
                                                   .source = ir::inner_scope,
                                                   .arguments = {weights, right}}),
                                   loop,
                                   {weights},
                                   {right},
                                   term.marks.precision == Precision::tf32};
  if (!own || lowering_.follows_reduction(right) || !try_weigh_early(lowering_, sum)) return false;
  lowering_.form.weighted_sums.push_back(sum);
  members_.push_back({sink, sink.term, sum.value, *own, term.shape});
  return true;
}

bool ContractionDraft::try_extend(int position) {
  Member& member = members_[position];
  if (member.sink.kind != Sink::Kind::weighted_sum || !program_->is_private(member.term))
    return false;
  const int id = (*program_)[member.term].users[0];
  const Term& user = (*program_)[id];
  const auto* view = user.as<prim::View>();
  const bool keeps_order =
      view != nullptr
          ? view->map.applied_to(SymLayout::row_major(member.shape), user.shape).is_row_major()
          : user.is(prim::Kind::elementwise) && !user.applies(Op::checked_index);
  const auto at = user.size() == member.shape.elements() && keeps_order && !user.marks.unfused
                      ? lowering_.refitted(member.at, member.shape, user.shape)
                      : std::nullopt;
  if (!at) return false;
  const std::size_t products = lowering_.form.products.size();
  lowering_.define(member.term, member.at, member.value);
  member = {member.sink, id, view != nullptr ? member.value : lowering_.compute_here(id, *at), *at,
            user.shape};
  return lowering_.is_sound() && lowering_.form.products.size() == products;
}

std::optional<TiledNest> ContractionDraft::arranged(const Target& target) const {
  TiledNest tiled{lowering_.nest(), lowering_.form};
  for (const Member& member : members_) {
    const DType type = tiled.nest.values[member.value].type;
    Nest::Access access{ir::Operand::Role::output, type, none, 16, 0, {}};
    SymShape extents;
    for (const Nest::Loop& loop : tiled.nest.loops) extents.push_back(loop.extent);
    for (const SymInt stride :
         member.at.applied_to(SymLayout::row_major(member.shape), extents).strides)
      access.strides.push_back(stride);
    tiled.results.push_back({{type, member.shape}, member.value, std::move(access)});
  }
  return try_arrange(tiled, target) ? std::optional(std::move(tiled)) : std::nullopt;
}

} // namespace afx::jit
