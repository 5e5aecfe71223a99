#include "jit/fuse/lowering.hpp"

#include <algorithm>
#include <numeric>

namespace afx::jit {

using Form = Term::Form;
using Role = ir::Operand::Role;

/// In a map, loop `computed + v` is the index that value v holds.
constexpr int computed = 1 << 16;

Lowering::Lowering(const Program& program, const Shape& domain) : program_(&program) {
  for (const int64_t extent : domain) nest_.loops.push_back({extent, ir::outer_scope});
}

int Lowering::add(int id, const IndexMap& at, AxisSet inner_loops) {
  for (int loop = 0; inner_loops >> loop != 0; ++loop)
    if (contains(inner_loops, loop)) nest_.loops[loop].scope = ir::inner_scope;
  const int value = (*program_)[id].form == Form::reduce
                        ? compute_reduce(id, placed(program_->domain_of(id)), ir::inner_scope)
                        : compute(id, at);
  if ((*program_)[id].tile.rows > 0) nest_.tile = (*program_)[id].tile;
  members_.insert(id);
  return lowered_[{id, at}] = value;
}

void Lowering::store(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  const int value = lowered_.at({id, at});
  if (term.form == Form::scatter) {
    Nest::Access anywhere = access_to(Role::output, id, {});
    anywhere.grain = 1;
    nest_.stores.push_back(
        {operand(std::move(anywhere)), value, operand_value(id, 1, at), term.scatter});
  } else if (term.form == Form::tally) { // The schedule adds the step from one block to the next.
    IndexMap column;
    column.add(1, 1, 1);
    nest_.stores.push_back(
        {.operand = operand(access_to(Role::output, id, column)), .value = value, .tallies = true});
  } else {
    const int target = term.destination == none ? id : term.destination;
    nest_.stores.push_back({operand(access_to(Role::output, target, at)), value});
  }
}

int Lowering::value_of(int id, const IndexMap& at) {
  if (const auto known = lowered_.find({id, at}); known != lowered_.end()) return known->second;
  const Term& term = (*program_)[id];
  if (members_.contains(id)) reads_member_elsewhere_ = true;
  const int value =
      term.is_fusible() && term.cut.empty() ? compute(id, at) : read(Role::input, id, at);
  return lowered_[{id, at}] = value;
}

int Lowering::operand_value(int id, int position, const IndexMap& at) {
  const int input = (*program_)[id].operands[position];
  return value_of(input, program_->operand_map(id, input, at));
}

int Lowering::compute(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  switch (term.form) {
  case Form::number: {
    auto& numbers = nest_.numbers;
    auto known = std::find(numbers.begin(), numbers.end(), term.number);
    if (known == numbers.end()) known = numbers.insert(known, term.number);
    return emit({ir::Value::Form::number, term.type, static_cast<int>(known - numbers.begin())});
  }
  case Form::iota: return read(Role::index, id, at);
  case Form::tally:
  case Form::view: return operand_value(id, 0, at);
  case Form::apply: return compute_apply(id, at);
  case Form::gather: return compute_gather(id, at);
  case Form::call: {
    ir::Value call{.form = ir::Value::Form::call, .type = term.type, .function = term.function};
    for (int i = 0; i < count_of(term.operands); ++i)
      call.arguments.push_back(operand_value(id, i, at));
    return emit(std::move(call));
  }
  case Form::scan:
    return emit({ir::Value::Form::scan,
                 term.type,
                 ir::inner_scope,
                 Op::cast,
                 term.reducer,
                 {operand_value(id, 0, at)}});
  case Form::scatter: // What it writes. Its offsets are lowered now too, so that their reads are
                      // known.
    operand_value(id, 1, at);
    return operand_value(id, 2, at);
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

int Lowering::compute_apply(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  rules_.insert(term.rules.begin(), term.rules.end());
  const auto computed_as = [&](DType type) {
    return is_half(type) && !ir::takes_half(term.op) ? DType::float32 : type;
  };
  std::vector<int> arguments;
  for (int i = 0; i < count_of(term.operands); ++i)
    arguments.push_back(
        converted(operand_value(id, i, at), computed_as((*program_)[term.operands[i]].type)));
  if (term.op == Op::cast) return converted(arguments[0], term.type);
  return converted(applied(term.op, computed_as(term.type), std::move(arguments)), term.type);
}

int Lowering::compute_gather(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  std::vector<int> loops;
  for (int i = 1; i < count_of(term.operands); ++i)
    loops.push_back(computed + operand_value(id, i, at));
  return value_of(term.operands[0], program_->gathered_map(id, at, loops));
}

int Lowering::compute_reduce(int id, const IndexMap& input_at, int scope) {
  const Term& term = (*program_)[id];
  rules_.insert(term.rules.begin(), term.rules.end());
  std::vector arguments{value_of(term.operands[0], input_at)};
  if (term.reducer == ir::Reducer::argmin || term.reducer == ir::Reducer::argmax) {
    std::vector<int64_t> strides(nest_.loops.size());
    int64_t stride = 1;
    for (int loop = count_of(nest_.loops) - 1; loop >= 0; --loop)
      if (nest_.loops[loop].scope == scope)
        strides[loop] = std::exchange(stride, stride * nest_.loops[loop].extent);
    arguments.push_back(index_value(0, std::move(strides)));
  }
  return emit({ir::Value::Form::reduce, term.type, scope, Op::cast, term.reducer, arguments});
}

int Lowering::read(Role role, int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  const Shape strides = term.layout().strides;
  Nest::Access access = access_to(role, id, at);
  int offset = none;
  int64_t grain = 0;
  for (const auto& [axis, loop, step] : at.links()) {
    const int64_t distance = step * strides[axis];
    if (loop < computed || distance == 0) continue;
    int part = loop - computed;
    if (distance != 1)
      part = applied(Op::multiply, DType::int64, {part, index_value(distance, {})});
    offset = offset == none ? part : applied(Op::add, DType::int64, {offset, part});
    grain = std::gcd(grain, distance);
  }

  if (offset != none && role == Role::input) {
    access.grain = grain;
    return emit({.form = ir::Value::Form::gather,
                 .type = term.type,
                 .source = operand(std::move(access)),
                 .arguments = {offset}});
  }
  const int value = emit({ir::Value::Form::operand, term.type, operand(std::move(access))});
  return offset == none ? value : applied(Op::add, DType::int64, {value, offset});
}

int Lowering::index_value(int64_t offset, std::vector<int64_t> strides) {
  strides.resize(nest_.loops.size());
  return emit({ir::Value::Form::operand, DType::int64,
               operand({Role::index, DType::int64, none, 0, offset, std::move(strides)})});
}

/// The part of an address that follows the real loops.
Nest::Access Lowering::access_to(Role role, int id, const IndexMap& at) const {
  const Term& term = (*program_)[id];
  const Shape strides = term.layout().strides;
  Nest::Access access{role,
                      term.type,
                      role == Role::index ? none : id,
                      term.memory.alignment,
                      0,
                      std::vector<int64_t>(nest_.loops.size())};
  access.buffer = term.memory.buffer;
  for (const auto& [axis, loop, step] : at.links())
    if (loop < computed)
      (loop == IndexMap::constant ? access.offset : access.strides[loop]) += step * strides[axis];
  return access;
}

int Lowering::operand(Nest::Access access) {
  auto known = std::find(nest_.accesses.begin(), nest_.accesses.end(), access);
  if (known == nest_.accesses.end()) known = nest_.accesses.insert(known, std::move(access));
  return static_cast<int>(known - nest_.accesses.begin());
}

int Lowering::applied(Op op, DType type, std::vector<int> arguments) {
  return emit(
      {.form = ir::Value::Form::apply, .type = type, .op = op, .arguments = std::move(arguments)});
}

int Lowering::converted(int value, DType type) {
  return nest_.values[value].type == type ? value : applied(Op::cast, type, {value});
}

int Lowering::emit(ir::Value value) {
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
