#include "jit/rewrite/fused_matvec.hpp"

#include "jit/rewrite/matvec.hpp"

#include <utility>

namespace afx::jit {

void fuse_matvecs(Program& program, const Target& target) {
  // A library's product streams in tiles, whichever way its matrix lies.
  const bool fuses_all = target.is_gpu && !target.is_stepwise();
  for (int id = program.size() - 1; id >= 0; --id) {
    const auto x = as_matvec(program, id);
    if (!x || x->matrix.columns == 1) continue;
    if (!fuses_all &&
        (may_move_scalars(program) || source_of(program, x->matrix).scale.factors.empty()))
      continue;
    const int terms = multiplied(program, x->matrix, x->column.transposed());
    program[terms].rules = std::exchange(program[id].rules, {});
    program[terms].rules.emplace_back("fused-matvec");
    replace_by_sum(program, id, terms, 1);
  }
}

} // namespace afx::jit
