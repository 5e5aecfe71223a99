#include "jit/rewrite/one_pass_variance.hpp"

namespace afx::jit {
namespace {

using Form = Term::Form;

constexpr int64_t least_elements = 256 * kibibyte;
constexpr int64_t least_length = 512;

struct Match {
  int values;
  int centre;
};

bool applies(const Term& term, Op op) { return term.form == Form::apply && term.op == op; }
bool sums(const Term& term) {
  return term.form == Form::reduce &&
         (term.reducer == ir::Reducer::sum || term.reducer == ir::Reducer::mean);
}

bool needs_second_kernel(const Program& program, int sum) {
  const Shape& shape = program.domain_of(sum);
  int last = shape.ndim() - 1;
  while (shape[last] == 1) --last;
  return shape.elements() >= least_elements &&
         program.reduced_extents(sum).elements() >= least_length &&
         (program[sum].size() == 1 || !contains(program[sum].axes, last));
}

/// The subtraction that a term squares, if it does.
int squared_difference(const Program& program, const Term& term) {
  if (!applies(term, Op::square) && !applies(term, Op::multiply)) return none;
  const Term& first = program[term.operands.front()];
  const Term& second = program[term.operands.back()];
  return applies(first, Op::subtract) && applies(second, Op::subtract) &&
                 first.operands == second.operands
             ? term.operands[0]
             : none;
}

std::optional<Match> match(const Program& program, int id) {
  const Term& sum = program[id];
  if (!sum.is_live() || !sums(sum) || sum.type != DType::float32 || !sum.marks.reassociate ||
      !needs_second_kernel(program, id))
    return std::nullopt;
  const int difference = squared_difference(program, program[sum.operands[0]]);
  if (difference == none) return std::nullopt;

  const int values = program[difference].operands[0];
  const Shape& shape = program[values].shape;
  int centre = program[difference].operands[1];
  IndexMap at = program.operand_map(difference, centre, IndexMap::identity(shape));
  for (; program[centre].form == Form::view && !program[centre].flat;
       centre = program[centre].operands[0])
    at = program[centre].map.after(at);
  if (shape != program.domain_of(id)) return std::nullopt;
  const int total = applies(program[centre], Op::divide) ? program[centre].operands[0] : centre;
  if (!sums(program[total]) || program[total].operands[0] != values ||
      program[total].axes != sum.axes || program[total].shape != program[centre].shape)
    return std::nullopt;
  // Each element must meet the centre of its own line.
  IndexMap own_line;
  for (int axis = 0, loop = Shape::max_ndim; axis < shape.ndim(); ++axis)
    if (shape[axis] != 1) own_line.add(axis, contains(sum.axes, axis) ? loop++ : axis, 1);
  if (program.reduced_map(total, at, Shape::max_ndim) != own_line) return std::nullopt;
  return Match{values, centre};
}

/// Adds the terms of the result, in double.
int add_result(Program& program, int sum, Match found) {
  const Shape shape = program[sum].shape;
  const auto apply = [&](Op op, std::vector<int> operands) {
    return program.apply(op, DType::float64, std::move(operands));
  };
  const auto read = [&](int source, IndexMap map) {
    return apply(Op::cast, {program.view(source, std::move(map), shape)});
  };
  const int moments = program.reduce(ir::Reducer::moments, DType::complex128, found.values,
                                     program[sum].axes, shape);
  program[moments].rules.emplace_back("one-pass-variance");
  const int count = program.integer(program.reduced_extents(moments).elements(), DType::float64);
  const int centre = read(found.centre, aligned(program[found.centre].shape, shape));
  const int shift = apply(Op::square, {apply(Op::subtract, {apply(Op::real, {moments}), centre})});
  const int total =
      apply(Op::add, {apply(Op::imag, {moments}), apply(Op::multiply, {count, shift})});
  return program[sum].reducer == ir::Reducer::mean ? apply(Op::divide, {total, count}) : total;
}

} // namespace

void share_pass_of_variance(Program& program) {
  for (int id = program.size() - 1; id >= 0; --id)
    if (const auto found = match(program, id)) program.replace(id, add_result(program, id, *found));
  program.restore_order();
}

} // namespace afx::jit
