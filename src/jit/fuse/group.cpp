#include "jit/fuse/group.hpp"

#include "jit/fuse/cuts.hpp"

#include <algorithm>

namespace afx::jit {

using Form = Term::Form;
using Role = ir::Operand::Role;

constexpr int max_main_reductions = 8;

Group::Group(const Program& program, int first) : program_(&program) {
  const Term& term = program[first];
  domain_ = squeezed(term.form == Form::reduce ? program[term.operands[0]].shape : term.shape);
  for (const int64_t extent : domain_) nest_.loops.push_back({extent, ir::outer_scope});
  add(first, *placement_of(first));
}

std::string_view Group::try_add(int term, const runtime::Target& target) {
  const auto at = placement_of(term);
  if (!at) return "it runs over other axes";
  Group grown = *this;
  grown.add(term, *at);

  const auto reductions =
      std::count_if(grown.members_.begin(), grown.members_.end(),
                    [&](int member) { return (*program_)[member].form == Form::reduce; });
  if (grown.reads_member_elsewhere_) return "it reads the result at other indices";
  if (grown.sweeps_again_ && !grown.can_sweep_again(target))
    return "the reduction must be spread over the whole device";
  if (count_of(grown.nest_.accesses) + count_of(grown.members_) > 2 * max_kernel_operands ||
      count_of(grown.nest_.values) > 3 * max_kernel_operations ||
      reductions > max_main_reductions || grown.next_scope_ > Shape::max_ndim)
    return "the kernel is full";
  *this = std::move(grown);
  return {};
}

void Group::store(int member) {
  const auto position = std::find(members_.begin(), members_.end(), member) - members_.begin();
  const IndexMap& at = placements_[position];
  const int destination = (*program_)[member].destination;
  nest_.stores.push_back({access(Role::output, destination == none ? member : destination, at),
                          lowered_.at({member, at})});
}

std::vector<int> Group::inputs() const {
  std::vector<int> terms;
  for (const Nest::Access& access : nest_.accesses)
    if (access.role == Role::input) terms.push_back(access.term);
  return terms;
}

AxisSet Group::reduced_loops(int term) const {
  const Term& reduction = (*program_)[term];
  AxisSet loops = 0;
  const IndexMap input = placed((*program_)[reduction.operands[0]].shape);
  for (const auto& link : input.links())
    if (contains(reduction.axes, link.axis)) loops |= 1U << link.loop;
  return loops;
}

std::optional<IndexMap> Group::placement_of(int id) const {
  const Term& term = (*program_)[id];
  if (term.form == Form::reduce) {
    if (squeezed((*program_)[term.operands[0]].shape) != domain_) return std::nullopt;
    if (reduced_ != 0 && reduced_loops(id) != reduced_) return std::nullopt;
    return placed(term.shape, reduced_loops(id));
  }
  if (squeezed(term.shape) == domain_) return placed(term.shape);
  Shape rows;
  for (int loop = 0; loop < domain_.ndim(); ++loop)
    if (!contains(reduced_, loop)) rows.push_back(domain_[loop]);
  return squeezed(term.shape) == rows ? std::optional(placed(term.shape, reduced_)) : std::nullopt;
}

void Group::add(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  int value = 0;
  if (term.form == Form::reduce) {
    reduced_ = reduced_loops(id);
    for (int loop = 0; loop < domain_.ndim(); ++loop)
      if (contains(reduced_, loop)) nest_.loops[loop].scope = ir::inner_scope;
    value = compute_reduce(id, placed((*program_)[term.operands[0]].shape), ir::inner_scope);
    if (follows_reduction_[nest_.values[value].arguments[0]]) sweeps_again_ = true;
  } else {
    value = compute(id, at);
    if (follows_reduction_[value] && squeezed(term.shape) == domain_) sweeps_again_ = true;
  }
  lowered_[{id, at}] = value;
  members_.push_back(id);
  placements_.push_back(at);
}

/// A second pass needs one team of threads to own each whole row, so there must be rows enough to
/// fill the device, or rows short enough not to matter.
bool Group::can_sweep_again(const runtime::Target& target) const {
  const int64_t rows = nest_.points_in(ir::outer_scope);
  const int64_t length = nest_.points_in(ir::inner_scope);
  const Nest::Access* dominant = nest_.dominant();
  const int fastest = dominant == nullptr ? none : nest_.fastest_loop(*dominant);
  if (rows == 1) return false;
  if (fastest != none && nest_.loops[fastest].scope == ir::outer_scope) return length <= 256;
  return length <= 16384 || rows >= (target.is_gpu ? target.multiprocessors : 16);
}

int Group::value_of(int id, const IndexMap& at) {
  if (const auto known = lowered_.find({id, at}); known != lowered_.end()) return known->second;
  const Term& term = (*program_)[id];
  if (std::find(members_.begin(), members_.end(), id) != members_.end())
    reads_member_elsewhere_ = true;
  const int value = term.is_fusible() && term.cut.empty()
                        ? compute(id, at)
                        : emit({ir::Value::Form::operand, term.type, access(Role::input, id, at)});
  return lowered_[{id, at}] = value;
}

int Group::compute(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  switch (term.form) {
  case Form::number: {
    auto& numbers = nest_.numbers;
    auto known = std::find(numbers.begin(), numbers.end(), term.number);
    if (known == numbers.end()) known = numbers.insert(known, term.number);
    return emit({ir::Value::Form::number, term.type, static_cast<int>(known - numbers.begin())});
  }
  case Form::iota: return emit({ir::Value::Form::operand, term.type, access(Role::index, id, at)});
  case Form::view: return value_of(term.operands[0], term.map.after(at));
  case Form::apply: return compute_apply(id, at);
  default: {
    const IndexMap input_at = program_->reduced_map(id, at, count_of(nest_.loops));
    const int scope = next_scope_++;
    for (const int64_t extent : program_->reduced_extents(id))
      nest_.loops.push_back({extent, scope});
    for (Nest::Access& access : nest_.accesses) access.strides.resize(nest_.loops.size());
    return compute_reduce(id, input_at, scope);
  }
  }
}

int Group::compute_apply(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  const auto computed_as = [&](DType type) {
    return is_half(type) && !ir::takes_half(term.op) ? DType::float32 : type;
  };
  std::vector<int> arguments;
  for (const int operand : term.operands) {
    const int value = value_of(operand, program_->operand_map(id, operand, at));
    arguments.push_back(converted(value, computed_as((*program_)[operand].type)));
  }
  if (term.op == Op::cast) return converted(arguments[0], term.type);
  return converted(emit({.form = ir::Value::Form::apply,
                         .type = computed_as(term.type),
                         .op = term.op,
                         .arguments = arguments}),
                   term.type);
}

int Group::compute_reduce(int id, const IndexMap& input_at, int scope) {
  const Term& term = (*program_)[id];
  std::vector arguments{value_of(term.operands[0], input_at)};
  if (term.reducer == ir::Reducer::argmin || term.reducer == ir::Reducer::argmax) {
    Nest::Access position{
        Role::index, DType::int64, none, 0, 0, std::vector<int64_t>(nest_.loops.size())};
    int64_t stride = 1;
    for (int loop = count_of(nest_.loops) - 1; loop >= 0; --loop)
      if (nest_.loops[loop].scope == scope)
        position.strides[loop] = std::exchange(stride, stride * nest_.loops[loop].extent);
    arguments.push_back(
        emit({ir::Value::Form::operand, DType::int64, access(std::move(position))}));
  }
  return emit({ir::Value::Form::reduce, term.type, scope, Op::cast, term.reducer, arguments});
}

int Group::access(Role role, int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  const Shape strides = term.layout().strides;
  Nest::Access result{
      role, term.type, id, term.memory.alignment, 0, std::vector<int64_t>(nest_.loops.size())};
  for (const auto& [axis, loop, step] : at.links())
    (loop == IndexMap::constant ? result.offset : result.strides[loop]) += step * strides[axis];
  return access(std::move(result));
}

int Group::access(Nest::Access access) {
  auto known = std::find(nest_.accesses.begin(), nest_.accesses.end(), access);
  if (known == nest_.accesses.end()) known = nest_.accesses.insert(known, std::move(access));
  return static_cast<int>(known - nest_.accesses.begin());
}

int Group::converted(int value, DType type) {
  if (nest_.values[value].type == type) return value;
  return emit({.form = ir::Value::Form::apply, .type = type, .arguments = {value}});
}

int Group::emit(ir::Value value) {
  const auto [known, is_new] = numbered_.try_emplace(value, count_of(nest_.values));
  if (!is_new) return known->second;
  follows_reduction_.push_back(
      (value.form == ir::Value::Form::reduce && value.source == ir::inner_scope) ||
      std::any_of(value.arguments.begin(), value.arguments.end(),
                  [&](int argument) { return follows_reduction_[argument]; }));
  nest_.values.push_back(std::move(value));
  return known->second;
}

} // namespace afx::jit
