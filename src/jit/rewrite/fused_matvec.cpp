#include "jit/rewrite/fused_matvec.hpp"

#include "jit/rewrite/crossed_reductions.hpp"
#include "jit/rewrite/factor.hpp"
#include "support/reshape_maps.hpp"

#include <algorithm>
#include <utility>

namespace afx::jit {
namespace {

struct Matvec {
  int term;
  Factor matrix;
  Factor column;
};

/// A row times a matrix is seen transposed.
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

/// Whether a kernel on the CPU reads the matrix better than BLAS does.
bool beats_blas(const Program& program, const Matvec& x, std::span<const Matvec> all,
                const Target& target) {
  const Scaled source = source_of(program, x.matrix);
  if (is_of_pairs(program, source.term) ||
      (!may_move_scalars(program) && !source.scale.factors.empty()))
    return true;

  const DType type = program[x.term].type;
  const SymShape shape(x.matrix.rows, x.matrix.columns);
  if (target.is_gpu || shape.elements() * size_of(type) < target.cache_bytes / 2) return false;
  const bool is_by_column =
      source.at.applied_to(program[source.term].layout(), shape).strides[0] == 1;
  // OpenBLAS takes up to three times as long over very many short columns.
  if (is_by_column && !is_complex(type) && shape[0] >= 3 && shape[0] <= 48) return true;
  const SymShape stored = is_by_column ? reversed(shape) : shape;
  return gains_by_sharing_axes(stored[0], stored[1], type, target) &&
         std::ranges::any_of(all, [&](const Matvec& other) {
           return are_one_matrix(program, other.matrix, x.matrix.transposed());
         });
}

void replace_by_sum(Program& program, const Matvec& x) {
  const int terms =
      program.apply(Op::multiply, program[x.term].type,
                    {term_of(program, x.matrix), term_of(program, x.column.transposed())});
  program[terms].rules = std::exchange(program[x.term].rules, {});
  program[terms].rules.emplace_back("fused-matvec");
  const SymShape shape = program[x.term].shape;
  // A batch that shares its vector is one product, whose rows are those of all its matrices.
  const bool is_batch = squeezed(shape).ndim() > 1;
  const SymShape rows = is_batch ? SymShape(x.matrix.rows) : shape;
  int sum = program.reduce(ir::Reducer::sum, terms, 0b10, rows);
  program[sum].as<prim::Reduce>()->is_product = true;
  if (is_batch)
    sum = program.add({prim::View{flat_map(rows, shape), true}, program[sum].type, shape, {sum}});
  program.replace(x.term, sum);
}

} // namespace

void fuse_matvecs(Program& program, const Target& target) {
  std::vector<Matvec> all;
  for (int id = program.size() - 1; id >= 0; --id)
    if (const auto x = as_matvec(program, id); x && x->matrix.columns != 1) all.push_back(*x);
  // A library's product streams in tiles, whichever way its matrix lies.
  const bool fuses_all = target.is_gpu && !target.is_stepwise();
  for (const Matvec& x : all) // Consumers come first, so no operand of a later one is replaced.
    if (fuses_all || beats_blas(program, x, all, target)) replace_by_sum(program, x);
}

} // namespace afx::jit
