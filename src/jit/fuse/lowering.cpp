#include "jit/fuse/lowering.hpp"
#include "jit/indexing.hpp"

#include <algorithm>

namespace afx::jit {

using Role = ir::Operand::Role;

Lowering::Lowering(const Program& program, const SymShape& domain) : program_(&program) {
  for (const SymInt extent : domain) nest_.loops.push_back({extent, ir::outer_scope});
}

int Lowering::add(int id, const IndexMap& at, AxisSet inner_loops) {
  for (int loop = 0; inner_loops >> loop != 0; ++loop)
    if (contains(inner_loops, loop)) nest_.loops[loop].scope = ir::inner_scope;
  const auto* reduce = is_by_item() ? nullptr : (*program_)[id].as<prim::Reduce>();
  const int value = reduce != nullptr
                        ? compute_reduce(id, placed(domain_of(*program_, id)), ir::inner_scope)
                        : compute(id, at);
  if (reduce != nullptr && reduce->is_batch) nest_.is_batch = true;
  members_.insert(id);
  return lowered_[{id, at}] = value;
}

void Lowering::add_routine(int id) {
  using Form = ir::Value::Form;
  const Term& term = (*program_)[id];
  batch_loops_ = squeezed(term.shape).ndim();
  ir::Value call{
      .form = Form::routine, .type = term.type, .routine = term.as<prim::Matrices>()->call};
  for (const int input : term.operands)
    for (const IndexMap& at : placed_by_element((*program_)[input].shape, batch_loops_))
      call.arguments.push_back(value_of(input, at));
  const int results = emit(std::move(call));
  for (int result = id + 1, position = 0; result <= id + term.result_count; ++result) {
    members_.insert(result);
    for (const IndexMap& at : placed_by_element((*program_)[result].shape, batch_loops_)) {
      const int element = emit({.form = Form::component,
                                .type = term.type,
                                .source = position++,
                                .arguments = {results}});
      lowered_[{result, at}] = converted(element, (*program_)[result].type);
    }
  }
}

void Lowering::store(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  ir::Store store{.operand = none, .value = lowered_.at({id, at})};
  Nest::Access access = access_to(Role::output, id, {});
  if (const auto* scatter = term.as<prim::Scatter>()) {
    access.grain = 1;
    nest_.places = term.size();
    store.offset = operand_value(id, 1, at);
    store.scatter = scatter->how;
  } else if (const auto* update = term.as<prim::Update>()) {
    access = access_to(Role::output, id, update->region.after(at));
  } else if (const auto* partial = term.as<prim::PartialReduce>()) {
    access.strides[1] = 1; // The schedule adds the step from one block of rows to the next.
    store.fold = partial->fold;
  } else {
    access = access_to(Role::output, id, at);
  }
  store.operand = operand(std::move(access));
  nest_.stores.push_back(store);
}

int Lowering::value_of(int id, const IndexMap& at) {
  // The value of a write is only what it writes.
  const Term& term = (*program_)[id];
  const bool is_partial = term.is(prim::Kind::write) || term.is<prim::PartialReduce>();
  const bool is_member = members_.contains(id);
  if (const auto known = lowered_.find({id, at});
      known != lowered_.end() && !(is_member && is_partial))
    return known->second;
  if (is_member) reads_member_elsewhere_ = true;
  const int value = program_->is_fusible(id) && !term.is_materialized() ? compute(id, at)
                                                                        : read(Role::input, id, at);
  return lowered_[{id, at}] = value;
}

int Lowering::operand_value(int id, int position, const IndexMap& at) {
  const int input = (*program_)[id].operands[position];
  return value_of(input, operand_map(*program_, id, input, at));
}

int Lowering::compute(int id, const IndexMap& at) {
  using Form = ir::Value::Form;
  const Term& term = (*program_)[id];
  rules_.insert(term.rules.begin(), term.rules.end());
  const auto operand_values = [&] {
    std::vector<int> values;
    for (int i = 0; i < count_of(term.operands); ++i) values.push_back(operand_value(id, i, at));
    return values;
  };
  return std::visit(
      Overloaded{[&](const prim::Scalar& scalar) {
                   auto& numbers = nest_.numbers;
                   auto known = std::ranges::find(numbers, scalar.position);
                   if (known == numbers.end()) known = numbers.insert(known, scalar.position);
                   return emit(
                       {Form::number, term.type, static_cast<int>(known - numbers.begin())});
                 },
                 [&](const prim::Constant& constant) { return index_value(constant.value, {}); },
                 [&](const prim::Iota&) { return read(Role::index, id, at); },
                 [&](const prim::Apply&) { return compute_apply(id, at); },
                 [&](const prim::Call& call) {
                   return emit({.form = Form::call,
                                .type = term.type,
                                .arguments = operand_values(),
                                .function = call.function});
                 },
                 [&](const prim::Gather&) { return compute_gather(id, at); },
                 [&](const prim::Reduce&) { return compute_nested(id, at); },
                 [&](const prim::Scan& scan) {
                   return emit({.form = Form::scan,
                                .type = term.type,
                                .source = ir::inner_scope,
                                .reducer = scan.reducer,
                                .arguments = operand_values()});
                 },
                 [&](const prim::Result& result) {
                   return emit({.form = Form::component,
                                .type = term.type,
                                .source = result.position,
                                .arguments = operand_values()});
                 },
                 // A view, a partial reduction and a write differ from their last operand only in
                 // where it goes.
                 [&](const auto&) { return operand_value(id, count_of(term.operands) - 1, at); }},
      term.primitive);
}

/// The elements of a routine's results are in registers, which a loop could not choose among. So a
/// short reduction beside it becomes a chain of operations.
std::optional<int> Lowering::try_write_out(int id, const IndexMap& at) {
  using enum ir::Reducer;
  const Term& term = (*program_)[id];
  const ir::Reducer reducer = term.as<prim::Reduce>()->reducer;
  const SymShape extents = reduced_extents(*program_, id);
  if (!info(reducer).adds && reducer != min && reducer != max) return std::nullopt;
  if (extents.elements() > (info(reducer).adds ? ir::MatrixCall::longest_side : 64))
    return std::nullopt;

  const Op op = reducer == min ? Op::minimum : reducer == max ? Op::maximum : Op::add;
  const int first = count_of(nest_.loops);
  const IndexMap input_at = reduced_map(*program_, id, at, first);
  int total = none;
  for (const IndexMap& step : placed_by_element(extents, 0)) {
    IndexMap fixed;
    for (const auto& [axis, loop, distance] : input_at.links()) {
      if (loop < first || loop >= computed) fixed.add(axis, loop, distance);
      for (const IndexMap::Link& index : step.links())
        if (loop == first + index.axis) fixed.add(axis, IndexMap::constant, distance * index.step);
    }
    const int value = value_of(term.operands[0], fixed);
    total = total == none ? value : applied(op, term.type, {total, value});
  }
  return total;
}

int Lowering::compute_nested(int id, const IndexMap& at) {
  if (const auto total = is_by_item() ? try_write_out(id, at) : std::nullopt) return *total;
  const IndexMap input_at = reduced_map(*program_, id, at, count_of(nest_.loops));
  const int scope = next_scope_++;
  for (const SymInt extent : reduced_extents(*program_, id)) nest_.loops.push_back({extent, scope});
  for (Nest::Access& access : nest_.accesses) access.strides.resize(nest_.loops.size());
  return compute_reduce(id, input_at, scope);
}

int Lowering::compute_apply(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  const Op op = term.as<prim::Apply>()->op;
  const auto computed_as = [&](DType type) {
    return is_half(type) && !ir::takes_half(op) ? DType::float32 : type;
  };
  std::vector<int> arguments;
  for (int i = 0; i < count_of(term.operands); ++i)
    arguments.push_back(
        converted(operand_value(id, i, at), computed_as((*program_)[term.operands[i]].type)));
  if (op == Op::cast) return converted(arguments[0], term.type);
  return converted(applied(op, computed_as(term.type), std::move(arguments)), term.type);
}

int Lowering::compute_gather(int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  std::vector<int> loops;
  for (int i = 1; i < count_of(term.operands); ++i)
    loops.push_back(computed + operand_value(id, i, at));
  return value_of(term.operands[0], gathered_map(*term.as<prim::Gather>(), at, loops));
}

int Lowering::compute_reduce(int id, const IndexMap& input_at, int scope) {
  const Term& term = (*program_)[id];
  rules_.insert(term.rules.begin(), term.rules.end());
  const ir::Reducer reducer = term.as<prim::Reduce>()->reducer;
  std::vector arguments{value_of(term.operands[0], input_at)};
  if (gives_position(reducer)) {
    std::vector<SymInt> strides(nest_.loops.size());
    SymInt stride = 1;
    for (int loop = count_of(nest_.loops) - 1; loop >= 0; --loop)
      if (nest_.loops[loop].scope == scope)
        strides[loop] = std::exchange(stride, stride * nest_.loops[loop].extent);
    arguments.push_back(index_value(0, std::move(strides)));
  }
  return emit({ir::Value::Form::reduce, term.type, scope, Op::cast, reducer, arguments});
}

int Lowering::read(Role role, int id, const IndexMap& at) {
  const Term& term = (*program_)[id];
  const SymShape strides = term.layout().strides;
  Nest::Access access = access_to(role, id, at);
  int offset = none;
  SymInt grain = 0;
  for (const auto& [axis, loop, step] : at.links()) {
    const SymInt distance = step * strides[axis];
    if (loop < computed || distance == 0) continue;
    int part = loop - computed;
    if (distance != 1)
      part = applied(Op::multiply, DType::int64, {part, index_value(distance, {})});
    offset = offset == none ? part : applied(Op::add, DType::int64, {offset, part});
    grain = gcd(grain, distance);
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

int Lowering::index_value(SymInt offset, std::vector<SymInt> strides) {
  strides.resize(nest_.loops.size());
  return emit({ir::Value::Form::operand, DType::int64,
               operand({Role::index, DType::int64, none, 0, offset, std::move(strides)})});
}

/// The part of an address that follows the real loops.
Nest::Access Lowering::access_to(Role role, int id, const IndexMap& at) const {
  const Term& term = (*program_)[id];
  const SymShape strides = term.layout().strides;
  const auto* input = term.as<prim::Input>();
  const prim::Memory memory = input != nullptr ? input->memory : prim::Memory();
  Nest::Access access{role,
                      term.type,
                      role == Role::index ? none : id,
                      memory.alignment,
                      0,
                      std::vector<SymInt>(nest_.loops.size())};
  access.buffer = memory.buffer;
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
      value.is_total() || std::any_of(value.arguments.begin(), value.arguments.end(),
                                      [&](int argument) { return follows_reduction_[argument]; }));
  nest_.values.push_back(std::move(value));
  return known->second;
}

} // namespace afx::jit
