#include "jit/contract/tile_lowering.hpp"

#include "jit/indexing.hpp"
#include "jit/materialize/temporaries.hpp"

#include <algorithm>
#include <utility>

namespace afx::jit {
namespace {

/// Instructions that are worth repeating for each tile, to save storing their result.
constexpr int most_repeated = 24;

} // namespace

TileLowering::TileLowering(const Program& program, const Region& region, const SymShape& loops)
    : Lowering(program, loops), region_(&region) {
  nest_.loops.back().scope = ir::inner_scope;
  form.row_axis = loops.ndim() - 2;
}

int TileLowering::value_of(int term, const IndexMap& at) {
  for (auto [known, last] = values_.equal_range(term); known != last; ++known)
    if (known->second.first == at) return known->second.second;
  const bool is_of_region = region_->unstored.contains(term);
  if (is_of_region && is_in_factor_) return give_up((*program_)[term].type);
  const int value = is_of_region || is_inlined(term) ? compute_here(term, at)
                                                     : read(ir::Operand::Role::input, term, at);
  define(term, at, value);
  return value;
}

void TileLowering::define(int term, const IndexMap& at, int value) {
  values_.emplace(term, std::pair(at, value));
}

int TileLowering::compute_here(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  if (!is_sound()) return give_up(term.type);
  if (term.is<prim::Product>()) return compute_product(id, at);
  if (term.is_flat_view()) return compute_reshape(id, at);
  if (const auto* gather = term.as<prim::Gather>()) {
    const SymShape& source = (*program_)[term.operands[0]].shape;
    for (int axis = 0, position = 1; axis < source.ndim(); ++axis)
      if (contains(gather->axes, axis)) {
        SymInt& range = index_ranges_[computed + operand_value(id, position++, at)];
        range = max(range, source[axis]);
      }
  }
  const int value = compute(id, at);
  if (term.applies(Op::where) || term.applies(Op::add)) note_condition(id, at);
  return value;
}

int TileLowering::factor_of(int term, const IndexMap& at) {
  const bool was_in_factor = std::exchange(is_in_factor_, true);
  const int value = value_of(term, at);
  is_in_factor_ = was_in_factor;
  return value;
}

int TileLowering::compute_product(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  const auto [batch, rows, depth, columns] = Sides(*program_, id);
  const auto place = refitted(at, term.shape, {batch, rows, columns});
  if (!place) return give_up(term.type);

  const int loop = add_loop(depth);
  const int first = (*program_)[term.operands[0]].shape.ndim() - 2; // The factors' row axis.
  std::array<IndexMap, 2> maps;
  for (const auto& [axis, from, step] : place->links())
    for (const int side : {0, 1})
      if (axis == 0 || axis == 1 + side) maps[side].add(axis - 1 + first, from, step);
  maps[0].add(first + 1, loop, 1);
  maps[1].add(first, loop, 1);

  const int left = factor_of(term.operands[0], maps[0]);
  const int right = factor_of(term.operands[1], maps[1]);
  const int value = emit({.form = ir::Value::Form::product,
                          .type = term.type,
                          .source = nest_.loops[loop].scope,
                          .arguments = {left, right}});
  form.products.push_back({value, loop, {left}, {right}, term.marks.precision == Precision::tf32});
  products_.push_back(id);
  return value;
}

int TileLowering::compute_reshape(int id, const IndexMap& at) {
  const int source = (*program_)[id].operands[0];
  const SymShape& shape = (*program_)[source].shape;
  const IndexMap flat = operand_map(*program_, id, source, at);
  if (const auto own = refitted(flat, shape, shape)) return value_of(source, *own);
  return region_->unstored.contains(source) ? give_up((*program_)[id].type)
                                            : read(ir::Operand::Role::input, source, flat);
}

void TileLowering::note_condition(int id, const IndexMap& at) {
  const std::vector<int>& operands = (*program_)[id].operands;
  const auto is_of_region = [&](int position) {
    return region_->unstored.contains(operands[position]);
  };
  const bool is_bias = operands.size() == 2;
  const int first = is_bias ? 0 : 1;
  if (is_of_region(first) == is_of_region(first + 1) || (!is_bias && is_of_region(0))) return;
  const int term = operands[is_bias && is_of_region(0) ? 1 : 0];
  const IndexMap own = operand_map(*program_, id, term, at);
  const auto is_gathered = [](const IndexMap::Link& link) { return link.loop >= computed; };
  if (std::ranges::none_of(own.links(), is_gathered) && cost_inlined(term) <= most_repeated)
    conditions_.push_back({{value_of(term, own), is_bias, is_of_region(1)}, term, own});
}

/// 0 for a term that can only be read.
int TileLowering::cost_inlined(int id) {
  if (const auto known = costs_.find(id); known != costs_.end()) return known->second;
  const Term& term = (*program_)[id];
  // An index check is read, since a skipped tile would skip it.
  const bool can_inline = (term.is(prim::Kind::source) || term.is(prim::Kind::elementwise) ||
                           term.is(prim::Kind::reindexing)) &&
                          (!term.is_kept() || region_->unstored.contains(id)) &&
                          !term.marks.unfused && !term.applies(Op::checked_index);
  if (!can_inline) return costs_[id] = 0;
  int cost = 0;
  if (const auto* apply = term.as<prim::Apply>()) cost = info(apply->op).cost;
  else if (const auto* call = term.as<prim::Call>()) cost = call->function->cost();
  for (const int operand : term.operands) cost += cost_inlined(operand);
  return costs_[id] = std::clamp(cost, 1, 1 << 20);
}

bool TileLowering::is_inlined(int id) {
  const int cost = cost_inlined(id);
  const bool is_large = !is_in_factor_ && 4 * (*program_)[id].size() > region_->size;
  return cost > 0 && cost <= (is_large ? max_kernel_operations : most_repeated);
}

int TileLowering::add_loop(SymInt extent) {
  nest_.loops.push_back({extent, next_scope_++});
  for (Nest::Access& access : nest_.accesses) access.strides.resize(nest_.loops.size());
  return count_of(nest_.loops) - 1;
}

SymInt TileLowering::extent_of(int loop) const {
  return loop >= computed ? index_ranges_.at(loop) : nest_.loops[loop].extent;
}

std::optional<IndexMap> TileLowering::refitted(const IndexMap& at, const SymShape& from,
                                               const SymShape& to) const {
  std::map<int, SymInt> distances;
  const SymShape from_strides = SymLayout::row_major(from).strides;
  for (const auto& [axis, loop, step] : at.links()) distances[loop] += step * from_strides[axis];

  // The offset and the step of each loop are taken apart as numbers are into digits.
  IndexMap map;
  const SymShape strides = SymLayout::row_major(to).strides;
  SymInt offset = distances[IndexMap::constant];
  std::erase_if(distances, [&](const auto& entry) {
    return entry.first == IndexMap::constant || extent_of(entry.first) == 1;
  });
  for (int axis = 0; axis < to.ndim(); ++axis) {
    if (to[axis] == 1) continue;
    const SymInt start = offset / strides[axis];
    offset = offset % strides[axis];
    if (start != 0) map.add(axis, IndexMap::constant, start);
    SymLayout::Interval reach{start, start};
    for (auto& [loop, distance] : distances) {
      const SymInt step = distance / strides[axis];
      if (step == 0) continue;
      distance = distance % strides[axis];
      map.add(axis, loop, step == 1 ? 1 : step);
      (step < 0 ? reach.low : reach.high) += step * (extent_of(loop) - 1);
    }
    if (reach.low < 0 || reach.high >= to[axis]) return std::nullopt;
  }
  return map;
}

int TileLowering::give_up(DType type) {
  has_given_up_ = true;
  return converted(index_value(0, {}), type);
}

bool TileLowering::is_sound() const {
  constexpr int most_loops = 24;
  return !has_given_up_ && count_of(nest_.loops) <= most_loops &&
         count_of(nest_.accesses) <= 2 * max_kernel_operands &&
         count_of(nest_.values) <= 2 * max_kernel_operations;
}

std::vector<int> TileLowering::inputs() const {
  std::vector<int> terms;
  for (const Nest::Access& access : nest_.accesses)
    if (access.role == ir::Operand::Role::input && std::ranges::count(terms, access.term) == 0)
      terms.push_back(access.term);
  return terms;
}

} // namespace afx::jit
