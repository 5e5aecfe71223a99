#include "jit/rewrite/matvec.hpp"

namespace afx::jit {

std::optional<Matvec> as_matvec(const Program& program, int id) {
  const Term& term = program[id];
  if (!term.is<prim::Product>() || !term.is_live() || !term.marks.reassociate) return std::nullopt;
  const auto operand = [&](int position) {
    const SymShape& shape = program[term.operands[position]].shape;
    return Factor::of(term.operands[position], shape, rows_of(shape), columns_of(shape));
  };
  if (program[term.operands[0]].shape.ndim() != 2) return std::nullopt;
  if (operand(1).columns == 1) return Matvec{id, operand(0), operand(1)};
  if (operand(0).rows == 1) return Matvec{id, operand(1).transposed(), operand(0).transposed()};
  return std::nullopt;
}

int multiplied(Program& program, const Factor& a, const Factor& b) {
  return program.apply(Op::multiply, program[a.term].type,
                       {term_of(program, a), term_of(program, b)});
}

void replace_by_sum(Program& program, int product, int matrix, int axis, ir::Reducer sum) {
  const SymShape shape = program[product].shape;
  program.replace(product, program.reduce(sum, matrix, 1U << axis, shape));
}

} // namespace afx::jit
