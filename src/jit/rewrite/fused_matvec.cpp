#include "jit/rewrite/fused_matvec.hpp"

#include "jit/rewrite/matvec.hpp"

#include <utility>

namespace afx::jit {
namespace {

/// Whether a large matrix is a function of a row's values and a column's, which nothing else needs.
bool is_of_pairs(const Program& program, int matrix) {
  const SymInt size = program[matrix].size();
  const auto is_made_from_less = [&](const auto& self, int id, int depth) -> bool {
    const Term& term = program[id];
    if (16 * term.size() <= size) return true;
    return depth > 0 && program.is_private(id) && !term.operands.empty() &&
           program.is_fusible(id) && std::ranges::all_of(term.operands, [&](int operand) {
             return self(self, operand, depth - 1);
           });
  };
  return size >= mebibyte && is_made_from_less(is_made_from_less, matrix, 16);
}

} // namespace

void fuse_matvecs(Program& program, const Target& target) {
  // A library's product streams in tiles, whichever way its matrix lies.
  const bool fuses_all = target.is_gpu && !target.is_stepwise();
  for (int id = program.size() - 1; id >= 0; --id) {
    const auto x = as_matvec(program, id);
    if (!x || x->matrix.columns == 1) continue;
    if (!fuses_all && !is_of_pairs(program, source_of(program, x->matrix).term) &&
        (may_move_scalars(program) || source_of(program, x->matrix).scale.factors.empty()))
      continue;
    const int terms = multiplied(program, x->matrix, x->column.transposed());
    program[terms].rules = std::exchange(program[id].rules, {});
    program[terms].rules.emplace_back("fused-matvec");
    replace_by_sum(program, id, terms, 1);
  }
}

} // namespace afx::jit
