#include "jit/simplify/library_operands.hpp"

namespace afx::jit {
namespace {

bool needs_copy(const Program& program, const Term& term, int position) {
  const Term& operand = program[term.operands[position]];
  if (term.is<prim::Product>()) return true;
  if (const auto* fft = term.as<prim::Fft>()) {
    // A library takes even a real signal for pairs.
    const auto* input = operand.as<prim::Input>();
    if (fft->call.destroys_input() ||
        (input != nullptr && input->memory.alignment < 2 * size_of(fft->call.precision)))
      return true;
  }
  // As an operand of its own, the base could not be set aside while it is overwritten.
  if (term.is(prim::Kind::write) && position > 0) return term.operands[position] == term.base();
  return operand.is<prim::Input>() && !operand.layout().is_row_major();
}

} // namespace

void copy_awkward_operands(Program& program) {
  for (int id = 0, count = program.size(); id < count; ++id) {
    const Term& term = program[id];
    if (!term.is_live() ||
        !(term.is(prim::Kind::library) || term.is(prim::Kind::write) || term.is_flat_view()))
      continue;
    std::vector<int> operands = term.operands;
    for (int i = 0; i < count_of(operands); ++i)
      if (needs_copy(program, program[id], i)) operands[i] = program.copy(operands[i]);
    program.set_operands(id, std::move(operands));
  }
}

} // namespace afx::jit
