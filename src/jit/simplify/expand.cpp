#include "jit/simplify/expand.hpp"

#include "support/fields.hpp"

namespace afx::jit {
namespace {

class Expander {
public:
  Expander(const Trace& trace, std::span<const SymInt> arguments, runtime::Caution caution)
      : trace_(trace), arguments_(arguments), next_offset_(trace.extents().size()),
        program_(caution) {}

  Program run() && {
    for (int entry = 0; entry < trace_.size(); ++entry) {
      std::vector<int> operands;
      for (const int input : trace_.inputs_of(entry)) operands.push_back(program_.entries[input]);
      const int term = add(trace_[entry], std::move(operands));
      program_[term].marks = trace_[entry].marks;
      program_.entries.push_back(term);
    }
    return std::move(program_);
  }

private:
  SymInt symbol_for(int64_t extent) const {
    if (std::abs(extent) <= 1) return extent;
    const auto position =
        std::ranges::find(trace_.extents(), std::abs(extent)) - trace_.extents().begin();
    return extent < 0 ? -arguments_[position] : arguments_[position];
  }

  SymShape symbols_for(const Shape& shape) const {
    SymShape symbols;
    for (const int64_t extent : shape) symbols.push_back(symbol_for(extent));
    return symbols;
  }

  template <class Attribute> void put_symbols_in(Attribute& attribute) {
    if constexpr (std::same_as<Attribute, IndexMap>) {
      const IndexMap given = std::exchange(attribute, {});
      for (const IndexMap::Link& link : given.links())
        if (!link.is_offset()) attribute.add(link.axis, link.loop, symbol_for(link.step.hint()));
      const AxisSet axes = trace_.offset_axes_of(count_of(program_.entries), given);
      for (int axis = 0; axes >> axis != 0; ++axis)
        if (contains(axes, axis))
          attribute.add(axis, IndexMap::constant, arguments_[next_offset_++]);
    }
  }

  int add(const Trace::Entry& entry, std::vector<int> operands) {
    const SymShape shape = symbols_for(*entry.shape);
    if (entry.primitive == nullptr)
      return program_.add(
          {prim::Input{symbols_for(*entry.strides), entry.memory}, entry.type, shape});
    return std::visit(
        Overloaded{[&](const prim::Statement& statement) {
                     const int term = add_statement(statement, operands, entry.marks);
                     program_[term].shape = shape; // It may be a broadcast of its operands.
                     return term;
                   },
                   [&](const prim::Result& result) { return operands[0] + 1 + result.position; },
                   [&](auto primitive) {
                     std::apply([&](auto&... fields) { (put_symbols_in(fields), ...); },
                                fields_of(primitive));
                     return program_.add(
                         {std::move(primitive), entry.type, shape, std::move(operands)});
                   }},
        *entry.primitive);
  }

  int add_statement(const prim::Statement& statement, const std::vector<int>& inputs, Marks marks) {
    std::vector<int> stack;
    auto input = inputs.begin();
    for (const Instruction instruction : statement.code) {
      if (instruction.op == Op::input) {
        stack.push_back(*input++);
      } else if (instruction.op == Op::number) {
        stack.push_back(program_.add({prim::Scalar{numbers_}, trace_.numbers()[numbers_].type}));
        ++numbers_;
      } else {
        const auto first = stack.end() - info(instruction.op).arity;
        const int result = add_operation(instruction, {first, stack.end()});
        program_[result].marks = {.unfused = marks.unfused, .reassociate = marks.reassociate};
        stack.erase(first, stack.end());
        stack.push_back(result);
      }
    }
    return stack.back();
  }

  int add_operation(Instruction instruction, std::vector<int> operands) {
    if (info(instruction.op).rule == detail::Rule::cast)
      return program_.apply(instruction.op, instruction.type, std::move(operands));
    if (info(instruction.op).rule == detail::Rule::test && instruction.type == DType::float64 &&
        !is_inexact(program_[operands.front()].type) && !is_inexact(program_[operands.back()].type))
      return compare_mixed_signs(instruction.op, operands[0], operands[1]);
    for (int i = 0; i < count_of(operands); ++i)
      operands[i] = program_.cast(operands[i], instruction.operand_type(i));
    if (instruction.op == Op::sigmoid) return add_sigmoid(operands[0]);
    return program_.apply(instruction.op, instruction.result_type(), std::move(operands));
  }

  /// `1 / (1 + exp(-x))`, or below zero `exp(x) / (1 + exp(x))`, so that no exponential overflows.
  int add_sigmoid(int operand) {
    const DType given = program_[operand].type;
    const DType type = promote(given, DType::float32);
    const auto apply = [&](Op op, auto... terms) { return program_.apply(op, type, {terms...}); };
    const int x = program_.cast(operand, type);
    const int one = program_.constant(1, type);
    int small = none;
    int numerator = none;
    if (is_complex(type)) {
      const int is_negative = program_.apply(
          Op::less, DType::boolean,
          {program_.apply(Op::real, real_type(type), {x}), program_.constant(0, real_type(type))});
      small = apply(Op::exp, apply(Op::where, is_negative, x, apply(Op::negative, x)));
      numerator = apply(Op::where, is_negative, small, one);
    } else { // The same without a mask, which vectorises poorly.
      small = apply(Op::exp, apply(Op::negative, apply(Op::abs, x)));
      numerator = apply(Op::maximum, small, apply(Op::copysign, one, x));
    }
    return program_.cast(apply(Op::divide, numerator, apply(Op::add, one, small)), given);
  }

  /// No type holds both int64 and uint64. Doubles order them unless they round alike, and then
  /// neither is negative.
  int compare_mixed_signs(Op op, int a, int b) {
    const auto both_as = [&](DType type) {
      return std::vector{program_.cast(a, type), program_.cast(b, type)};
    };
    const std::vector rounded = both_as(DType::float64);
    return program_.apply(Op::where, DType::boolean,
                          {program_.apply(Op::equal, DType::boolean, rounded),
                           program_.apply(op, DType::boolean, both_as(DType::uint64)),
                           program_.apply(op, DType::boolean, rounded)});
  }

  const Trace& trace_;
  std::span<const SymInt> arguments_;
  std::size_t next_offset_;
  Program program_;
  int numbers_ = 0;
};

} // namespace

Program expand(const Trace& trace, std::span<const SymInt> arguments, runtime::Caution caution) {
  return Expander(trace, arguments, caution).run();
}

} // namespace afx::jit
