#include "jit/rewrite/small_products.hpp"

namespace afx::jit {
namespace {

/// Fewer do not pay for compiling a kernel for their sides.
constexpr int64_t least_results = 64 * kibibyte;

bool is_small_batch(const Program& program, const Term& term) {
  if (!term.is<prim::Product>() || !term.is_live() || !term.marks.reassociate ||
      is_complex(term.type) || program[term.operands[0]].shape.ndim() != 3 ||
      term.shape.ndim() != 3)
    return false;
  const SymInt depth = columns_of(program[term.operands[0]].shape);
  return max(max(term.shape[1], term.shape[2]), depth) <= ir::BatchTile::longest_side &&
         min(min(term.shape[1], term.shape[2]), depth) > 1 && term.size() >= least_results;
}

/// A factor over four axes: the batch, the row, the column and the inner one.
int spread_factor(Program& program, int factor, int row_loop, int column_loop) {
  SymShape shape(1, 1, 1, 1);
  IndexMap map;
  for (int axis = 0; const int loop : {0, row_loop, column_loop}) {
    shape[loop] = program[factor].shape[axis];
    map.add(axis++, loop, 1);
  }
  return program.view(factor, std::move(map), shape);
}

} // namespace

void generate_small_products(Program& program, const Target& target) {
  if (!target.is_gpu && (target.is_interpreted || target.is_stepwise())) return;
  for (int id = program.size() - 1; id >= 0; --id) {
    if (!is_small_batch(program, program[id])) continue;
    const Term product = program[id];
    const int terms = program.apply(Op::multiply, product.type,
                                    {spread_factor(program, product.operands[0], 1, 3),
                                     spread_factor(program, product.operands[1], 3, 2)});
    const int sum = program.reduce(ir::Reducer::plain_sum, terms, 0b1000, product.shape);
    program[sum].as<prim::Reduce>()->is_batch = true;
    program[sum].marks.unfused = product.marks.unfused;
    program[sum].rules = product.rules;
    program[sum].rules.emplace_back("small-products");
    program.replace(id, sum);
  }
}

} // namespace afx::jit
