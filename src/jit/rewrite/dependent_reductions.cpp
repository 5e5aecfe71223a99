#include "jit/rewrite/dependent_reductions.hpp"

#include "jit/indexing.hpp"

namespace afx::jit {
namespace {

using ir::Reducer;

/// A sum or a mean of f(values - centre), where each line has one centre.
struct ShiftedSum {
  int sum;
  Op function;
  int values;
  int centre;
};

bool is_too_large_for_chip(const Program& program, int sum, const Target& target) {
  const SymShape& shape = domain_of(program, sum);
  int last = shape.ndim() - 1;
  while (shape[last] == 1) --last;
  const bool is_row = contains(program[sum].as<prim::Reduce>()->axes, last);
  const bool are_few = program[sum].size() < (target.is_gpu ? target.multiprocessors : 16);
  // A GPU keeps a row in half its registers, and a CPU in a core's share of the cache.
  const int64_t longest = !is_row         ? 256
                          : are_few       ? 16384
                          : target.is_gpu ? target.registers / 2
                                          : target.cache_bytes / 128;
  return shape.elements() >= 256 * kibibyte && reduced_extents(program, sum).elements() > longest;
}

/// Whether `at`, a map from the elements of a reduction's operand, finds a value of each line.
bool follows_lines(const Program& program, int sum, int centre, const IndexMap& at) {
  const SymShape& shape = domain_of(program, sum);
  IndexMap lines;
  for (int axis = 0, line_axis = 0; axis < shape.ndim(); ++axis)
    if (shape[axis] != 1 && !contains(program[sum].as<prim::Reduce>()->axes, axis))
      lines.add(line_axis++, axis, 1);
  return squeezed(program[centre].shape) == squeezed(program[sum].shape) &&
         placed(program[centre].shape).after(lines) == at;
}

std::optional<ShiftedSum> as_shifted_sum(const Program& program, int id, const Target& target) {
  const Term& sum = program[id];
  const auto* reduce = sum.as<prim::Reduce>();
  if (reduce == nullptr || !sum.is_live() || sum.type != DType::float32 || !sum.marks.reassociate ||
      (reduce->reducer != Reducer::sum && reduce->reducer != Reducer::mean))
    return std::nullopt;
  const Term& term = program[sum.operands[0]];
  const bool squares = (term.applies(Op::square) || term.applies(Op::multiply)) &&
                       term.operands.front() == term.operands.back();
  if (!squares && !term.applies(Op::exp)) return std::nullopt;
  const int difference = term.operands[0];
  if (!program[difference].applies(Op::subtract)) return std::nullopt;

  int values = program[difference].operands[0];
  int centre = program[difference].operands[1];
  if (squares && program[values].size() < program[centre].size()) std::swap(values, centre);
  IndexMap at = operand_map(program, difference, centre, IndexMap::identity(term.shape));
  for (; program[centre].is<prim::View>() && !program[centre].is_flat_view();
       centre = program[centre].operands[0])
    at = program[centre].as<prim::View>()->map.after(at);
  if (program[values].shape != term.shape || !follows_lines(program, id, centre, at) ||
      !is_too_large_for_chip(program, id, target))
    return std::nullopt;
  return ShiftedSum{id, squares ? Op::square : Op::exp, values, centre};
}

bool reduces_same_lines(const Program& program, int id, int sum) {
  const auto* reduce = program[id].as<prim::Reduce>();
  return reduce != nullptr && reduce->axes == program[sum].as<prim::Reduce>()->axes &&
         domain_of(program, id) == domain_of(program, sum);
}

bool waits_for_pass(const Program& program, int id, int sum, int depth = 4) {
  return reduces_same_lines(program, id, sum) ||
         (depth > 0 && program[id].is(prim::Kind::elementwise) &&
          std::ranges::any_of(program[id].operands, [&](int operand) {
            return waits_for_pass(program, operand, sum, depth - 1);
          }));
}

bool can_share_pass(const Program& program, const ShiftedSum& x) {
  if (x.function == Op::square) return waits_for_pass(program, x.centre, x.sum);
  return reduces_same_lines(program, x.centre, x.sum) &&
         program[x.centre].operands[0] == x.values &&
         program[x.centre].as<prim::Reduce>()->reducer == Reducer::max;
}

/// Adds the terms of the result, which is computed in double.
int from_state(Program& program, const ShiftedSum& x) {
  const SymShape shape = program[x.sum].shape;
  const prim::Reduce written = *program[x.sum].as<prim::Reduce>();
  const auto apply = [&](Op op, std::vector<int> operands) {
    return program.apply(op, DType::float64, std::move(operands));
  };
  const bool squares = x.function == Op::square;
  const int state = program.reduce(squares ? Reducer::moments : Reducer::exponentials, x.values,
                                   written.axes, shape);
  program[state].rules.emplace_back("share-pass");
  const int count = program.constant(reduced_extents(program, state).elements(), DType::float64);
  const int centre =
      apply(Op::cast, {program.view(x.centre, aligned(program[x.centre].shape, shape), shape)});
  const int shift = apply(x.function, {apply(Op::subtract, {state + 1, centre})});
  const int total = squares ? apply(Op::add, {state + 2, apply(Op::multiply, {count, shift})})
                            : apply(Op::multiply, {state + 2, shift});
  return program.cast(written.reducer == Reducer::mean ? apply(Op::divide, {total, count}) : total,
                      DType::float32);
}

} // namespace

void share_dependent_passes(Program& program, const Target& target) {
  for (int id = program.size() - 1; id >= 0; --id)
    if (const auto found = as_shifted_sum(program, id, target);
        found && can_share_pass(program, *found))
      program.replace(id, from_state(program, *found));
}

} // namespace afx::jit
