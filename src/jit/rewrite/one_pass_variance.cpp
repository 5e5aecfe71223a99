#include "jit/rewrite/one_pass_variance.hpp"
#include "jit/indexing.hpp"

namespace afx::jit {
namespace {

constexpr int64_t least_elements = 256 * kibibyte;
constexpr int64_t least_length = 512;

struct Match {
  int values;
  int centre;
};

/// Null unless the term is a sum or a mean.
const prim::Reduce* as_sum(const Term& term) {
  const auto* reduce = term.as<prim::Reduce>();
  return reduce != nullptr &&
                 (reduce->reducer == ir::Reducer::sum || reduce->reducer == ir::Reducer::mean)
             ? reduce
             : nullptr;
}

bool needs_second_kernel(const Program& program, int sum) {
  const SymShape& shape = domain_of(program, sum);
  int last = shape.ndim() - 1;
  while (shape[last] == 1) --last;
  return shape.elements() >= least_elements &&
         reduced_extents(program, sum).elements() >= least_length &&
         (program[sum].size() == 1 || !contains(as_sum(program[sum])->axes, last));
}

/// The subtraction that a term squares, if it does.
int squared_difference(const Program& program, const Term& term) {
  if (!term.applies(Op::square) && !term.applies(Op::multiply)) return none;
  const int first = term.operands.front();
  return first == term.operands.back() && program[first].applies(Op::subtract) ? first : none;
}

std::optional<Match> match(const Program& program, int id) {
  const Term& sum = program[id];
  if (!sum.is_live() || as_sum(sum) == nullptr || sum.type != DType::float32 ||
      !sum.marks.reassociate || !needs_second_kernel(program, id))
    return std::nullopt;
  const int difference = squared_difference(program, program[sum.operands[0]]);
  if (difference == none) return std::nullopt;

  const int values = program[difference].operands[0];
  const SymShape& shape = program[values].shape;
  int centre = program[difference].operands[1];
  IndexMap at = operand_map(program, difference, centre, IndexMap::identity(shape));
  for (; program[centre].is<prim::View>() && !program[centre].is_flat_view();
       centre = program[centre].operands[0])
    at = program[centre].as<prim::View>()->map.after(at);
  if (shape != domain_of(program, id)) return std::nullopt;
  const int total = program[centre].applies(Op::divide) ? program[centre].operands[0] : centre;
  if (as_sum(program[total]) == nullptr || program[total].operands[0] != values ||
      as_sum(program[total])->axes != as_sum(sum)->axes ||
      program[total].shape != program[centre].shape)
    return std::nullopt;
  // Each element must meet the centre of its own line.
  IndexMap own_line;
  for (int axis = 0, loop = Shape::max_ndim; axis < shape.ndim(); ++axis)
    if (shape[axis] != 1) own_line.add(axis, contains(as_sum(sum)->axes, axis) ? loop++ : axis, 1);
  if (reduced_map(program, total, at, Shape::max_ndim) != own_line) return std::nullopt;
  return Match{values, centre};
}

/// Adds the terms of the result, which is computed in double.
int add_result(Program& program, int sum, Match found) {
  const SymShape shape = program[sum].shape;
  const prim::Reduce written = *as_sum(program[sum]);
  const auto apply = [&](Op op, std::vector<int> operands) {
    return program.apply(op, DType::float64, std::move(operands));
  };
  const auto read = [&](int source, IndexMap map) {
    return apply(Op::cast, {program.view(source, std::move(map), shape)});
  };
  const int moments = program.reduce(ir::Reducer::moments, found.values, written.axes, shape);
  program[moments].rules.emplace_back("one-pass-variance");
  const int mean = moments + 1;
  const int squares = moments + 2;
  const int count = program.constant(reduced_extents(program, moments).elements(), DType::float64);
  const int centre = read(found.centre, aligned(program[found.centre].shape, shape));
  const int shift = apply(Op::square, {apply(Op::subtract, {mean, centre})});
  const int total = apply(Op::add, {squares, apply(Op::multiply, {count, shift})});
  return program.cast(written.reducer == ir::Reducer::mean ? apply(Op::divide, {total, count})
                                                           : total,
                      DType::float32);
}

} // namespace

void share_pass_of_variance(Program& program) {
  for (int id = program.size() - 1; id >= 0; --id)
    if (const auto found = match(program, id)) program.replace(id, add_result(program, id, *found));
}

} // namespace afx::jit
