#include "jit/rewrite/scaled_matvec.hpp"

#include "jit/rewrite/matvec.hpp"

namespace afx::jit {

void fuse_scaled_matvecs(Program& program) {
  if (may_move_scalars(program)) return;
  for (int id = program.size() - 1; id >= 0; --id) {
    const auto x = as_matvec(program, id);
    if (!x || x->matrix.columns == 1 || source_of(program, x->matrix).scale.factors.empty())
      continue;
    const int terms = multiplied(program, x->matrix, x->column.transposed());
    program[terms].rules.emplace_back("scaled-matvec");
    replace_by_sum(program, id, terms, 1);
  }
  program.restore_order();
}

} // namespace afx::jit
