#include "jit/rewrite/factor.hpp"
#include "jit/indexing.hpp"

namespace afx::jit {

Factor Factor::of(int term, const SymShape& shape, SymInt rows, SymInt columns) {
  return {term, aligned(shape, {rows, columns}), rows, columns};
}

Factor Factor::transposed() const {
  return {term, at.after(following(1, 0)), columns, rows, conjugated, kind};
}

IndexMap following(int row_loop, int column_loop) {
  IndexMap map;
  if (row_loop != none) map.add(0, row_loop, 1);
  if (column_loop != none) map.add(1, column_loop, 1);
  return map;
}

int term_of(Program& program, const Factor& x) {
  const SymShape shape(x.rows, x.columns);
  const int view = program.view(x.term, x.at.after(IndexMap::identity(shape)), shape);
  return x.conjugated ? program.apply(Op::conj, program[view].type, {view}) : view;
}

Scaled source_of(const Program& program, const Factor& x, bool may_scale) {
  Scaled source = x.value();
  while (auto inner = peel(program, source, may_scale)) source = std::move(*inner);
  return source;
}

bool are_one_matrix(const Program& program, const Factor& a, const Factor& b, bool may_scale) {
  const Scaled first = source_of(program, a, may_scale);
  const Scaled second = source_of(program, b, may_scale);
  return program.are_aliases(first.term, second.term) &&
         first.at.applied_to(program[first.term].layout(), {a.rows, a.columns}) ==
             second.at.applied_to(program[second.term].layout(), {b.rows, b.columns});
}

} // namespace afx::jit
