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
  return term.form == Form::reduce && term.reducer == ir::Reducer::sum;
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
  if (shape != program.domain_of(id) || !applies(program[centre], Op::divide)) return std::nullopt;

  const int total = program[centre].operands[0];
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

/// Reads an array with the indices of a shape that differs only in axes of extent 1.
IndexMap aligned(const Shape& from, const Shape& to) {
  IndexMap loops;
  const IndexMap placement = placed(to);
  for (const IndexMap::Link& link : placement.links()) loops.add(link.loop, link.axis, 1);
  return placed(from).after(loops);
}

/// Adds the terms of the result, in double.
int add_result(Program& program, const Term& sum, Match found) {
  const auto apply = [&](Op op, std::vector<int> operands) {
    return program.add({.form = Form::apply,
                        .type = DType::float64,
                        .shape = sum.shape,
                        .operands = std::move(operands),
                        .op = op});
  };
  const auto read = [&](int source, IndexMap map) {
    return apply(Op::cast, {program.add({.form = Form::view,
                                         .type = program[source].type,
                                         .shape = sum.shape,
                                         .operands = {source},
                                         .map = std::move(map)})});
  };
  const int moments = program.add({.form = Form::reduce,
                                   .type = DType::complex128,
                                   .shape = sum.shape,
                                   .operands = {found.values},
                                   .reducer = ir::Reducer::moments,
                                   .axes = sum.axes,
                                   .rules = {"one-pass-variance"}});
  const int64_t length = program.reduced_extents(moments).elements();
  IndexMap at_length; // A program holds no numbers of its own, but an index will do.
  at_length.add(0, IndexMap::constant, length);
  const int count = read(program.add({Form::iota, DType::int64, length + 1}), at_length);
  const int centre = read(found.centre, aligned(program[found.centre].shape, sum.shape));
  const int shift = apply(Op::square, {apply(Op::subtract, {apply(Op::real, {moments}), centre})});
  return apply(Op::add, {apply(Op::imag, {moments}), apply(Op::multiply, {count, shift})});
}

} // namespace

void share_pass_of_variance(Program& program) {
  Program result;
  std::vector<int> moved(program.size());
  std::vector<std::pair<int, int>> replacements;
  for (int id = 0; id < program.size(); ++id) {
    Term term = program[id];
    term.uses = 0;
    for (int& operand : term.operands) operand = moved[operand];
    if (const auto found = match(program, id)) {
      const int total = add_result(result, term, {moved[found->values], moved[found->centre]});
      replacements.emplace_back(result.size(), total);
      term.form = Form::apply;
      term.op = Op::cast;
    }
    moved[id] = result.add(std::move(term));
  }
  if (replacements.empty()) return;
  for (int id = 0; id < result.size(); ++id)
    if (int& destination = result[id].destination; destination != none)
      destination = moved[destination];
  for (const auto& [sum, total] : replacements) result.set_operands(sum, {total});
  program = std::move(result);
}

} // namespace afx::jit
