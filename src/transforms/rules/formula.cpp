#include "transforms/rules/formula.hpp"

#include "graph/backlog.hpp"
#include "support/number.hpp"
#include "transforms/algebra.hpp"

#include <boost/container/static_vector.hpp>

namespace afx::transforms {
namespace {

/// A longer part gets a node of its own, since each of its users would repeat its code.
constexpr int longest_part = 24;
const Shape no_axes;

} // namespace

DType Formula::type() const { return owner->terms_[id].instruction.result_type(); }
const Shape& Formula::shape() const { return *owner->terms_[id].shape; }

struct Formulas::Writer {
  SmallVector<Instruction, 128> code;
  SmallVector<Number> numbers;
  SmallVector<Value> inputs;
};

Formula Formulas::add(Term term) {
  terms_.push_back(std::move(term));
  return {this, count_of(terms_) - 1};
}

Formula Formulas::array(const Value& x, DType type, const Shape& shape, int position) {
  return add({.instruction = {Op::input, type}, .shape = &shape, .position = position, .value = x});
}

Formula Formulas::number(const Number& number) {
  return add({.instruction = {Op::number, number.type}, .shape = &no_axes, .number = number});
}

Formula Formulas::apply(Instruction instruction, std::span<const Formula> operands) {
  Term term{instruction, &no_axes};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Term& operand = terms_[operands[i].id];
    term.operands[i] = operands[i].id;
    term.length += operand.length > longest_part ? 1 : operand.length;
    if (term.shape == &no_axes) term.shape = operand.shape;
    else if (operand.shape != term.shape && operand.shape->ndim() > 0 &&
             *operand.shape != *term.shape)
      term.shape = &shapes_.emplace_front(*broadcast(*term.shape, *operand.shape));
  }
  return add(std::move(term));
}

Formula Formulas::summed(Formula x, const Shape& shape) {
  if (&x.shape() == &shape || x.shape() == shape) return x;
  // It adds in float, as any sum of a half type does.
  const DType type = is_half(x.type()) ? DType::float32 : x.type();
  return add({{Op::input, type}, &shape, {x.id, prim::none, prim::none}});
}

Formula Formulas::unsummed(Formula x) {
  const Term& term = terms_[x.id];
  const bool is_sum = term.instruction.op == Op::input && term.operands[0] != prim::none;
  return is_sum ? Formula{this, term.operands[0]} : x;
}

const Number* Formulas::number_in(Formula x) const {
  return terms_[x.id].instruction.op == Op::number ? &terms_[x.id].number : nullptr;
}

const Value& Formulas::node_for(int id) {
  Term& term = terms_[id];
  if (is_null(term.value))
    term.value = term.instruction.op == Op::input
                     ? summed_to(node_for(term.operands[0]), *term.shape)
                     : value_of({this, id}, *term.shape);
  return term.value;
}

void Formulas::write(int id, Writer& out) {
  const Term& term = terms_[id];
  if (term.instruction.op == Op::number) {
    out.numbers.push_back(term.number);
    out.code.push_back(term.instruction);
  } else if (term.instruction.op == Op::input || term.length > longest_part) {
    out.inputs.push_back(node_for(id));
    out.code.push_back({Op::input, term.instruction.result_type()});
  } else {
    for (const int operand : term.operands)
      if (operand != prim::none) write(operand, out);
    out.code.push_back(term.instruction);
  }
}

Value Formulas::value_of(Formula x, const Shape& shape) {
  Term& term = terms_[x.id];
  if (term.instruction.op == Op::input || !is_null(term.value))
    return broadcasted(node_for(x.id), shape);
  if (term.instruction.op == Op::number) return graph::constant(term.number, shape, device_);
  Writer out;
  for (const int operand : term.operands)
    if (operand != prim::none) write(operand, out);
  out.code.push_back(term.instruction);
  for (const Value& input : out.inputs) graph::limit_backlog_of_operand(input);
  Value node = graph::sealed(
      graph::statement({out.code.data(), out.code.size()}, {out.numbers.data(), out.numbers.size()},
                       {out.inputs.data(), out.inputs.size()}, shape, device_));
  if (shape == *term.shape) term.value = node;
  return node;
}

void Formulas::list_arrays(Formula x, SmallVector<int>& positions) {
  Term& term = terms_[x.id];
  if (std::exchange(term.is_listed, true)) return;
  if (term.position != prim::none) positions.push_back(term.position);
  for (const int operand : term.operands)
    if (operand != prim::none) list_arrays({this, operand}, positions);
}

Formula formula(Op op, std::initializer_list<Part> operands) {
  Formulas* owner = nullptr;
  DType type = DType::boolean;
  for (const Part& part : operands) {
    if (part.formula.is_zero()) continue;
    owner = part.formula.owner;
    type = promote(type, part.formula.type());
  }
  boost::container::static_vector<Formula, 3> all;
  for (const Part& part : operands)
    all.push_back(part.formula.is_zero() ? owner->number(cast_number(part.number, type))
                                         : part.formula);
  return owner->apply({op, type}, {all.data(), all.size()});
}

Formula cast(Formula x, DType type) {
  if (x.type() == type) return x;
  if (const Number* number = x.owner->number_in(x))
    return x.owner->number(cast_number(*number, type));
  return x.owner->apply({Op::cast, type}, {&x, 1});
}

} // namespace afx::transforms
