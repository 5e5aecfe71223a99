#include "jit/fuse/group.hpp"

#include "jit/indexing.hpp"
#include "jit/materialize/temporaries.hpp"

#include <algorithm>

namespace afx::jit {

constexpr int max_main_reductions = 8;

FusionGroup::FusionGroup(const Program& program, int first)
    : program_(&program), domain_(squeezed(domain_of(program, first))),
      lowering_(program, domain_) {
  if (program[first].is(prim::Kind::routine)) add_by_item(first);
  else add(first, *placement_of(first));
}

std::string_view FusionGroup::obstacle_in_kind(int id) const {
  const Term& term = (*program_)[id];
  if (term.is<prim::Scatter>() || (*program_)[members_.front()].is<prim::Scatter>())
    return "a scatter has a kernel to itself";
  if (term.is(prim::Kind::routine) && !lowering_.is_by_item())
    return "a factorization starts a kernel";
  if (term.is(prim::Kind::fold) && (nest().is_sequential() || term.traits().is_running))
    return "a running total shares its kernel only with elementwise work";
  if (const auto* reduce = term.as<prim::Reduce>();
      reduce != nullptr && !lowering_.is_by_item() && (reduce->is_batch || nest().is_batch))
    return "a product starts a kernel, and shares it only with elementwise work";
  if (term.base() != none && std::ranges::count(members_, term.base()) > 0 &&
      !term.continues_chain())
    return "it writes to a result of that kernel";
  return {};
}

std::string_view FusionGroup::try_add(int term, const Target& target) {
  if (const std::string_view obstacle = obstacle_in_kind(term); !obstacle.empty()) return obstacle;
  const auto at = lowering_.is_by_item() ? std::nullopt : placement_of(term);
  if (!at && !fits_by_item(term)) return "it runs over other axes";

  FusionGroup grown = *this;
  if (at) grown.add(term, *at);
  else grown.add_by_item(term);
  const auto is_harmful = [&](int member) {
    const int base = (*program_)[member].base();
    return base != none && !grown.nest().can_overwrite(base, member);
  };
  if (grown.lowering_.reads_member_elsewhere()) return "it reads the result at other indices";
  if (std::ranges::any_of(grown.members_, is_harmful))
    return "the kernel would overwrite what it reads";
  if (grown.sweeps_again_ && !grown.can_sweep_again(target))
    return "the reduction must be spread over the whole device";
  if (grown.stores_across_rows(term)) return "its result lies across the rows that are reduced";
  if (grown.is_full()) return "the kernel is full";
  *this = std::move(grown);
  return {};
}

bool FusionGroup::is_full() const {
  // The elements of a matrix are operands each, but lie together.
  const int operands = lowering_.is_by_item() ? 8 * max_kernel_operands : 2 * max_kernel_operands;
  return count_of(nest().accesses) + count_of(members_) > operands ||
         count_of(nest().values) > (lowering_.is_by_item() ? 6 : 2) * max_kernel_operations ||
         std::ranges::count_if(nest().values, &ir::Value::is_total) > max_main_reductions ||
         lowering_.scopes() > Shape::max_ndim;
}

bool FusionGroup::fits_by_item(int id) const {
  constexpr int side = ir::MatrixCall::longest_side;
  const Term& term = (*program_)[id];
  const SymShape shape = squeezed(term.shape);
  if (!lowering_.is_by_item() || shape.ndim() < domain_.ndim() ||
      !std::equal(domain_.begin(), domain_.end(), shape.begin()))
    return false;
  if (term.is(prim::Kind::routine)) return shape == domain_;
  const bool is_plain = term.result_count == 0 && term.traits().barrier == nullptr;
  return is_plain && term.size() <= domain_.elements() * (side * side) &&
         domain_of(*program_, id).elements() <= domain_.elements() * (side * side * side);
}

void FusionGroup::add_by_item(int id) {
  const int results = (*program_)[id].result_count;
  if (results > 0) lowering_.add_routine(id);
  for (int member = id; member <= id + results; ++member) {
    members_.push_back(member);
    placements_.push_back(placed_by_element((*program_)[member].shape, domain_.ndim()));
  }
  if (results == 0)
    for (const IndexMap& at : placements_.back()) lowering_.add(id, at, 0);
}

void FusionGroup::store(int member) {
  if ((*program_)[member].is(prim::Kind::write)) return;
  const auto position = std::find(members_.begin(), members_.end(), member) - members_.begin();
  for (const IndexMap& at : placements_[position]) lowering_.store(member, at);
}

std::vector<int> FusionGroup::inputs() const {
  std::vector<int> terms;
  for (const int member : members_)
    if (const int base = (*program_)[member].base(); base != none) terms.push_back(base);
  for (const Nest::Access& access : nest().accesses)
    if (access.role == ir::Operand::Role::input) terms.push_back(access.term);
  return terms;
}

AxisSet FusionGroup::inner_loops(int id) const {
  const Term& term = (*program_)[id];
  const AxisSet axes = inner_axes_of(term.primitive);
  AxisSet loops = 0;
  const IndexMap input = placed(domain_of(*program_, id));
  for (const auto& link : input.links())
    if (contains(axes, link.axis)) loops |= 1U << link.loop;
  return loops;
}

std::optional<IndexMap> FusionGroup::placement_of(int id) const {
  const Term& term = (*program_)[id];
  const bool spans_domain = squeezed(domain_of(*program_, id)) == domain_;
  if (term.is<prim::Reduce>() || term.is<prim::PartialReduce>())
    if (!spans_domain || (reduced_ != 0 && inner_loops(id) != reduced_)) return std::nullopt;
  if (term.is<prim::Reduce>()) return placed(term.shape, inner_loops(id));
  if (spans_domain) return placed(domain_of(*program_, id));
  SymShape rows;
  for (int loop = 0; loop < domain_.ndim(); ++loop)
    if (!contains(reduced_, loop)) rows.push_back(domain_[loop]);
  const SymShape& own = domain_of(*program_, id);
  return squeezed(own) == rows ? std::optional(placed(own, reduced_)) : std::nullopt;
}

void FusionGroup::add(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  const int value = lowering_.add(id, at, inner_loops(id));
  if (term.is<prim::Reduce>() || term.is<prim::PartialReduce>()) reduced_ = inner_loops(id);
  if (term.is<prim::Reduce>()) {
    if (lowering_.follows_reduction(nest().values[value].arguments[0])) sweeps_again_ = true;
  } else if (lowering_.follows_reduction(value) && squeezed(domain_of(*program_, id)) == domain_) {
    sweeps_again_ = true;
  }
  members_.push_back(id);
  placements_.push_back({at});
  if (term.is(prim::Kind::write)) lowering_.store(id, at);
  for (int result = id + 1; result <= id + term.result_count; ++result)
    if ((*program_)[result].is_live()) add(result, at);
}

/// Whether a member has a value for each point of long rows, which would each go to a cache line of
/// its own. A kernel by itself turns them round in tiles.
bool FusionGroup::stores_across_rows(int member) const {
  constexpr int64_t longest_row = 32;
  const Term& term = (*program_)[member];
  if (!sweeps_again_ || !term.is(prim::Kind::elementwise) || term.size() != domain_.elements() ||
      term.size() < mebibyte)
    return false;
  const Nest::Access* dominant = nest().dominant();
  const int fastest = dominant == nullptr ? none : nest().fastest_loop(*dominant);
  return fastest != none && nest().loops[fastest].scope == ir::inner_scope &&
         nest().reach(*dominant) >= term.size() / 2 &&
         nest().loops[domain_.ndim() - 1].scope == ir::outer_scope &&
         min(nest().loops[fastest].extent, domain_[domain_.ndim() - 1]) > longest_row;
}

/// A second pass needs one thread group to own each whole row, so there must be rows enough to
/// fill the device, or rows short enough not to matter.
bool FusionGroup::can_sweep_again(const Target& target) const {
  const SymInt rows = nest().points_in(ir::outer_scope);
  const SymInt length = nest().points_in(ir::inner_scope);
  const Nest::Access* dominant = nest().dominant();
  const int fastest = dominant == nullptr ? none : nest().fastest_loop(*dominant);
  if (fastest != none && nest().loops[fastest].scope == ir::outer_scope) return length <= 256;
  return length <= 16384 || rows >= (target.is_gpu ? target.multiprocessors : 16);
}

} // namespace afx::jit
