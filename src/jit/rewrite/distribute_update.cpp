#include "jit/rewrite/distribute_update.hpp"

#include "jit/rewrite/scaled.hpp"

namespace afx::jit {
namespace {

/// What lies under the scalars of an operand of `sum`, if nothing else needs any of it.
std::optional<Scaled> core_of(const Program& program, const Term& sum, int side) {
  const Scaled whole{sum.operands[side], IndexMap::identity(sum.shape)};
  if (!program.is_private(whole.term) || program[whole.term].shape != sum.shape)
    return std::nullopt;
  Scaled core = innermost(program, whole);
  if (core.at != whole.at || core.conjugated || program[core.term].shape != sum.shape ||
      !program[core.term].marks.reassociate)
    return std::nullopt;
  if (side == 1 && sum.op == Op::subtract) core.scale.negated = !core.scale.negated;
  return core;
}

bool is_product(const Program& program, const std::optional<Scaled>& x) {
  return x && program[x->term].form == Term::Form::product;
}

} // namespace

void distribute_updates(Program& program) {
  for (int id = program.size() - 1; id >= 0; --id) {
    const Term& update = program[id];
    if (!is_sum(update) || !update.marks.wanted || !update.marks.reassociate ||
        update.destination != none || program[update.operands[0]].shape != update.shape)
      continue;
    const auto step = core_of(program, update, 1);
    if (!step || !is_sum(program[step->term])) continue;
    const std::array sides{core_of(program, program[step->term], 0),
                           core_of(program, program[step->term], 1)};
    if (!is_product(program, sides[0]) || !is_product(program, sides[1])) continue;

    const DType type = update.type;
    const int start = update.operands[0];
    program[sides[0]->term].rules.emplace_back("distribute-update");
    const int first = times(program, sides[0]->term, step->scale * sides[0]->scale);
    const int halfway = program.apply(Op::add, type, {start, first});
    program[halfway].marks.reassociate = true;
    const int second = times(program, sides[1]->term, step->scale * sides[1]->scale);
    program[id].op = Op::add;
    program.set_operands(id, {halfway, second});
  }
  program.restore_order();
}

} // namespace afx::jit
