#include "jit/rewrite/scaled.hpp"

#include <algorithm>

namespace afx::jit {

using ir::Coefficient;

int times(Program& program, int term, const Coefficient& scale) {
  const DType type = program[term].type;
  const auto apply = [&](Op op, std::vector<int> operands) {
    const int result = program.apply(op, type, std::move(operands));
    program[result].marks.reassociate = true;
    return result;
  };
  for (const auto& [number, divides, conjugated] : scale.factors) {
    int scalar = program.add({prim::Scalar{number}, type});
    if (conjugated) scalar = apply(Op::conj, {scalar});
    term = apply(divides ? Op::divide : Op::multiply, {term, scalar});
  }
  return scale.negated ? apply(Op::negative, {term}) : term;
}

bool takes_alpha(const Target& target, SymInt rows, SymInt inner, SymInt columns) {
  return !target.is_gpu || min(rows, min(inner, columns)) > 16;
}

bool may_move_scalars(const Program& program) {
  return program.caution().scalars == runtime::Caution::Scalars::all;
}

bool is_sum(const Term& term) { return term.applies(Op::add) || term.applies(Op::subtract); }

std::optional<Scaled> peel(const Program& program, Scaled x, bool may_scale) {
  const Term& term = program[x.term];
  if (const auto* view = term.as<prim::View>()) {
    if (view->is_flat) return std::nullopt;
    return Scaled{term.operands[0], view->map.after(x.at), std::move(x.scale), x.conjugated};
  }
  if (!term.is<prim::Apply>() || term.marks.unfused) return std::nullopt;

  const auto is_number = [&](int i) { return program[term.operands[i]].is<prim::Scalar>(); };
  const bool scales = term.marks.reassociate && may_scale &&
                      program.caution().scalars != runtime::Caution::Scalars::none;
  const Op op = term.as<prim::Apply>()->op;
  int inner = 0;
  if (op == Op::conj) {
    x.conjugated = !x.conjugated && is_complex(term.type);
  } else if (scales && op == Op::negative) {
    x.scale.negated = !x.scale.negated;
  } else if (scales && ((op == Op::multiply && (is_number(0) || is_number(1))) ||
                        (op == Op::divide && is_number(1)))) {
    inner = is_number(1) ? 0 : 1;
    x.scale.factors.push_back({program[term.operands[1 - inner]].as<prim::Scalar>()->position,
                               op == Op::divide, x.conjugated});
  } else if (op != Op::cast) {
    return std::nullopt;
  }
  x.term = term.operands[inner];
  if (program[x.term].type != term.type || program[x.term].shape != term.shape) return std::nullopt;
  return x;
}

Scaled innermost(const Program& program, Scaled x) {
  for (auto next = peel(program, x); next && program.is_private(next->term);
       next = peel(program, x))
    x = std::move(*next);
  return x;
}

} // namespace afx::jit
