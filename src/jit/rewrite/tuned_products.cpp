#include "jit/rewrite/tuned_products.hpp"

#include "jit/contract/fuse_contractions.hpp"
#include "jit/rewrite/factor.hpp"

#include <utility>

namespace afx::jit {
namespace {

bool is_transposed(const Program& program, const Factor& x) {
  const Scaled source = source_of(program, x);
  return source.at.applied_to(program[source.term].layout(), {x.rows, x.columns}).strides[1] != 1;
}

} // namespace

void tune_products(Program& program, Advisor& advisor, const Target& target) {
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
    std::vector<std::string_view> rules = std::exchange(program[id].rules, {});
    const int kernel = try_generate_product(program, id, choice.tile, target);
    if (kernel != none) rules.emplace_back("generated-product");
    program[kernel != none ? kernel : id].rules = std::move(rules);
  }
}

} // namespace afx::jit
