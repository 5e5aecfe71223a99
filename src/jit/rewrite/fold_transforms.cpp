#include "jit/rewrite/fold_transforms.hpp"

#include "jit/rewrite/scaled.hpp"

namespace afx::jit {
namespace {

Scaled whole(const Program& program, int id) { return {id, IndexMap::identity(program[id].shape)}; }

/// Where the elements of x, taken in `shape`, lie in its term, if they are all of that.
std::optional<SymLayout> layout_of_all(const Program& program, const Scaled& x,
                                       const SymShape& shape) {
  SymLayout layout = x.at.applied_to(program[x.term].layout(), shape);
  if (layout.offset != 0 || program[x.term].size() != shape.elements()) return std::nullopt;
  return layout;
}

/// The term furthest under `id` that a library can read, in the eyes of `accepts`.
template <class Accepts>
Scaled deepest(const Program& program, int id, bool may_scale, Accepts accepts) {
  Scaled best = whole(program, id);
  for (auto x = peel(program, best, may_scale); x && !program[id].is_kept();
       x = peel(program, *x, may_scale)) {
    id = x->term;
    if (accepts(*x)) best = *x;
  }
  return best;
}

/// In a transposed product cuSPARSE multiplies the entries by alpha. That is right for their own
/// scalars, but with others it might overflow.
bool takes_any_scalar(const Program& program, const ir::SparseProduct& call) {
  return may_move_scalars(program) && call.op == ir::Transpose::none;
}

void fold_operands(Program& program, int id, ir::SparseProduct call) {
  const std::vector<int> operands = program[id].operands;
  const auto lies_by_rows = [&](const Scaled& x, int operand) {
    const auto layout = layout_of_all(program, x, program[operand].shape);
    return layout && layout->is_row_major();
  };
  const auto lies_by_columns = [&](const Scaled& x) {
    const auto layout = layout_of_all(program, x, program[operands[3]].shape);
    return layout && SymLayout{reversed(layout->shape), reversed(layout->strides)}.is_row_major();
  };
  const Scaled values =
      deepest(program, operands[2], may_move_scalars(program), [&](const Scaled& x) {
        return lies_by_rows(x, operands[2]) && (!x.conjugated || call.op != ir::Transpose::none);
      });
  const Scaled dense =
      deepest(program, operands[3], takes_any_scalar(program, call), [&](const Scaled& x) {
        return !x.conjugated && (lies_by_rows(x, operands[3]) || lies_by_columns(x));
      });

  if (values.conjugated) call.op = ir::Transpose::conjugate;
  if (!lies_by_rows(dense, operands[3])) call.order = ir::SparseProduct::Order::by_columns;
  Term& term = program[id];
  const ir::Coefficient alpha = values.scale * dense.scale;
  term.primitive = prim::SparseProduct{call, alpha};
  if (call.op != ir::Transpose::none || call.order != ir::SparseProduct::Order::by_rows)
    term.rules.emplace_back("fold-view");
  if (!alpha.is_one()) term.rules.emplace_back("fold-alpha");
  program.set_operands(id, {operands[0], operands[1], values.term, dense.term});
}

/// Makes a term that only scales a sparse product the product itself.
void fold_scaling(Program& program, int id) {
  const Scaled x = innermost(program, whole(program, id));
  const Term inner = program[x.term];
  const auto* product = inner.as<prim::SparseProduct>();
  if (product == nullptr || !takes_any_scalar(program, product->call) || x.scale.is_one() ||
      x.conjugated || inner.shape != program[id].shape || x.at != IndexMap::identity(inner.shape))
    return;
  Term& term = program[id];
  term.rules = inner.rules;
  if (product->alpha.is_one()) term.rules.emplace_back("fold-alpha");
  term.primitive = prim::SparseProduct{product->call, product->alpha * x.scale};
  program.set_operands(id, inner.operands);
}

} // namespace

void fold_transforms(Program& program) {
  bool has_product = false;
  for (int id = 0, count = program.size(); id < count; ++id) {
    const Term& term = program[id];
    if (!term.is_live()) continue;
    if (const auto* product = term.as<prim::SparseProduct>()) {
      has_product = true;
      fold_operands(program, id, product->call);
    } else if (has_product && term.is<prim::Apply>()) {
      fold_scaling(program, id);
    }
  }
}

} // namespace afx::jit
