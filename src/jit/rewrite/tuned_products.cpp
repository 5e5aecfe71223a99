#include "jit/rewrite/tuned_products.hpp"

#include "jit/rewrite/factor.hpp"

#include <utility>

namespace afx::jit {
namespace {

bool is_transposed(const Program& program, const Factor& x) {
  const Scaled source = source_of(program, x);
  return source.at.applied_to(program[source.term].layout(), {x.rows, x.columns}).strides[1] != 1;
}

/// A sum over the last of three axes: the row, the column and the inner one.
int generated(Program& program, const Factor& a, const Factor& b, ir::ProductTile tile) {
  const DType type = program[a.term].type;
  const int terms =
      program.apply(Op::multiply, type,
                    {program.view(a.term, a.at.after(following(0, 2)), {a.rows, 1, a.columns}),
                     program.view(b.term, b.at.after(following(2, 1)), {1, b.columns, b.rows})});
  const int sum = program.reduce(ir::Reducer::sum, terms, 0b100, {a.rows, b.columns});
  program[sum].as<prim::Reduce>()->tile = tile;
  return sum;
}

} // namespace

void tune_products(Program& program, Advisor& advisor) {
  for (int id = program.size() - 1; id >= 0; --id) {
    const Term& term = program[id];
    if (!term.is<prim::Product>() || !term.is_live() || !term.marks.reassociate ||
        term.marks.precision != Precision::full || term.as<prim::Product>()->is_triangle ||
        is_complex(term.type) || term.shape.ndim() != 2)
      continue;
    const auto factor = [&](int position) {
      const SymShape& shape = program[term.operands[position]].shape;
      return Factor::of(term.operands[position], shape, shape[0], shape[1]);
    };
    const Factor a = factor(0);
    const Factor b = factor(1);
    const Term& source = program[source_of(program, a).term];
    const bool is_widened = source.applies(Op::cast) &&
                            is_half(program[source.operands[0]].type); // It is for tensor cores.
    if (a.rows == 1 || a.columns == 1 || b.columns == 1 || is_widened) continue;

    const Choice choice =
        advisor.for_product({term.type,
                             a.rows,
                             a.columns,
                             b.columns,
                             {is_transposed(program, a), is_transposed(program, b)}});
    program[id].as<prim::Product>()->algorithm = choice.algorithm;
    if (choice.tile.rows == 0) continue;
    const int sum = generated(program, a, b, choice.tile);
    program[sum].rules = std::exchange(program[id].rules, {});
    program[sum].rules.emplace_back("generated-product");
    program.replace(id, sum);
  }
}

} // namespace afx::jit
