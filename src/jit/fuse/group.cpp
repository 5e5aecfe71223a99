#include "jit/fuse/group.hpp"

#include "jit/fuse/cuts.hpp"

#include <algorithm>

namespace afx::jit {

using Form = Term::Form;

constexpr int max_main_reductions = 8;

Group::Group(const Program& program, int first)
    : program_(&program), domain_(squeezed(program.domain_of(first))), lowering_(program, domain_) {
  add(first, *placement_of(first));
}

std::string_view Group::try_add(int term, const runtime::Target& target) {
  const Form first = (*program_)[members_.front()].form;
  const Form form = (*program_)[term].form;
  if (first == Form::scatter || form == Form::scatter) return "a scatter has a kernel to itself";
  if (form == Form::scan || (first == Form::scan && (form == Form::reduce || form == Form::tally)))
    return "a scan shares its kernel only with elementwise work";
  if ((*program_)[term].tile.rows > 0 || (nest().tile.rows > 0 && form == Form::reduce))
    return "a product starts a kernel, and shares it only with elementwise work";
  const auto at = placement_of(term);
  if (!at) return "it runs over other axes";
  Group grown = *this;
  grown.add(term, *at);

  const auto reductions =
      std::count_if(grown.members_.begin(), grown.members_.end(),
                    [&](int member) { return (*program_)[member].form == Form::reduce; });
  if (grown.lowering_.reads_member_elsewhere()) return "it reads the result at other indices";
  if (grown.sweeps_again_ && !grown.can_sweep_again(target))
    return "the reduction must be spread over the whole device";
  if (count_of(grown.nest().accesses) + count_of(grown.members_) > 2 * max_kernel_operands ||
      count_of(grown.nest().values) > 3 * max_kernel_operations ||
      reductions > max_main_reductions || grown.lowering_.scopes() > Shape::max_ndim)
    return "the kernel is full";
  *this = std::move(grown);
  return {};
}

void Group::store(int member) {
  const auto position = std::find(members_.begin(), members_.end(), member) - members_.begin();
  lowering_.store(member, placements_[position]);
}

std::vector<int> Group::inputs() const {
  std::vector<int> terms;
  if (const Term& first = (*program_)[members_.front()]; first.form == Form::scatter)
    terms.push_back(first.operands[0]);
  for (const Nest::Access& access : nest().accesses)
    if (access.role == ir::Operand::Role::input) terms.push_back(access.term);
  return terms;
}

AxisSet Group::inner_loops(int id) const {
  const Term& term = (*program_)[id];
  if (term.form == Form::tally) return 0b10;
  if (term.form != Form::reduce && term.form != Form::scan) return 0;
  AxisSet loops = 0;
  const IndexMap input = placed(program_->domain_of(id));
  for (const auto& link : input.links())
    if (contains(term.axes, link.axis)) loops |= 1U << link.loop;
  return loops;
}

std::optional<IndexMap> Group::placement_of(int id) const {
  const Term& term = (*program_)[id];
  const bool spans_domain = squeezed(program_->domain_of(id)) == domain_;
  if (term.form == Form::reduce || term.form == Form::tally)
    if (!spans_domain || (reduced_ != 0 && inner_loops(id) != reduced_)) return std::nullopt;
  if (term.form == Form::reduce) return placed(term.shape, inner_loops(id));
  if (spans_domain) return placed(program_->domain_of(id));
  Shape rows;
  for (int loop = 0; loop < domain_.ndim(); ++loop)
    if (!contains(reduced_, loop)) rows.push_back(domain_[loop]);
  return squeezed(term.shape) == rows ? std::optional(placed(term.shape, reduced_)) : std::nullopt;
}

void Group::add(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  const int value = lowering_.add(id, at, inner_loops(id));
  if (term.form == Form::reduce || term.form == Form::tally) reduced_ = inner_loops(id);
  if (term.form == Form::reduce) {
    if (lowering_.follows_reduction(nest().values[value].arguments[0])) sweeps_again_ = true;
  } else if (lowering_.follows_reduction(value) && squeezed(program_->domain_of(id)) == domain_) {
    sweeps_again_ = true;
  }
  members_.push_back(id);
  placements_.push_back(at);
}

/// A second pass needs one team of threads to own each whole row, so there must be rows enough to
/// fill the device, or rows short enough not to matter.
bool Group::can_sweep_again(const runtime::Target& target) const {
  const int64_t rows = nest().points_in(ir::outer_scope);
  const int64_t length = nest().points_in(ir::inner_scope);
  const Nest::Access* dominant = nest().dominant();
  const int fastest = dominant == nullptr ? none : nest().fastest_loop(*dominant);
  if (rows == 1) return false;
  if (fastest != none && nest().loops[fastest].scope == ir::outer_scope) return length <= 256;
  return length <= 16384 || rows >= (target.is_gpu ? target.multiprocessors : 16);
}

} // namespace afx::jit
