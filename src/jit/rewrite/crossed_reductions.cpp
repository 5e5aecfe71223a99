#include "jit/rewrite/crossed_reductions.hpp"

#include "jit/indexing.hpp"
#include "jit/rewrite/factor.hpp"

#include <algorithm>
#include <set>

namespace afx::jit {
namespace {

using ir::Reducer;

/// A reduction of a function of a stored matrix.
struct MatrixReduction {
  enum class Along : std::uint8_t { rows, columns, both };

  int reduce;
  int matrix;
  SymLayout layout;   ///< With its rows contiguous.
  bool is_transposed; ///< The reduction's operand is, against that layout.
  Along along;
};
using Along = MatrixReduction::Along;

bool passes_elements_on(const Term& term) {
  return term.is(prim::Kind::elementwise) || (term.is<prim::View>() && !term.is_flat_view());
}

/// One for each large matrix that the reduction reads.
void add_reductions(const Program& program, int id, const Target& target,
                    std::vector<MatrixReduction>& reductions) {
  constexpr std::size_t most_terms = 64;
  const SymShape shape = squeezed(domain_of(program, id));
  if (shape.ndim() != 2 || shape.elements() * size_of(DType::complex128) < target.cache_bytes / 4)
    return;
  const IndexMap whole = placed(domain_of(program, id));
  const bool reduces_last = contains(program[id].as<prim::Reduce>()->axes, whole.links()[1].axis);
  std::vector<std::pair<int, IndexMap>> reached{{program[id].operands[0], whole}};
  for (std::size_t next = 0; next < std::min(reached.size(), most_terms); ++next) {
    const auto [term, at] = reached[next];
    if (passes_elements_on(program[term])) {
      for (const int operand : program[term].operands)
        if (program[operand].size() >= shape.elements())
          reached.emplace_back(operand, operand_map(program, term, operand, at));
      continue;
    }
    SymLayout layout = at.applied_to(program[term].layout(), shape);
    const bool is_transposed = layout.strides[1] != 1;
    if (is_transposed) layout = {reversed(shape), reversed(layout.strides), layout.offset};
    const Along along = program[id].size() == 1         ? Along::both
                        : reduces_last == is_transposed ? Along::columns
                                                        : Along::rows;
    if (layout.strides[1] == 1 &&
        gains_by_sharing_axes(layout.shape[0], layout.shape[1], program[term].type, target))
      reductions.push_back({id, term, layout, is_transposed, along});
  }
}

/// How a term depends on an earlier one.
enum class Dependence : std::uint8_t { none, by_element, otherwise };

Dependence dependence(const Program& program, int term, int earlier) {
  std::vector<Dependence> of(program.size());
  of[earlier] = Dependence::by_element;
  for (int id = earlier + 1; id <= term; ++id) {
    for (const int operand : program[id].operands) of[id] = std::max(of[id], of[operand]);
    if (of[id] != Dependence::none && id < term && !passes_elements_on(program[id]) &&
        !program[id].is<prim::Result>())
      of[id] = Dependence::otherwise;
  }
  return of[term];
}

/// The type in which the rows of a block can be folded with no state but the total, if there is
/// one.
std::optional<DType> partial_type(const Term& term) {
  const auto& reduce = *term.as<prim::Reduce>();
  const Reducer how = reduce.reducer;
  if (how == Reducer::min || how == Reducer::max || how == Reducer::plain_sum) return term.type;
  if (how != Reducer::sum && how != Reducer::mean) return std::nullopt;
  if (reduce.is_product || !is_inexact(term.type)) return term.type;
  if (real_type(term.type) == DType::float64) return std::nullopt;
  return promote(term.type, DType::float64);
}

/// Whether two sweep one matrix, and the first need not wait for the second.
bool meet(const Program& program, const MatrixReduction& first, const MatrixReduction& second) {
  return program.are_aliases(first.matrix, second.matrix) && first.layout == second.layout &&
         dependence(program, first.reduce, second.reduce) == Dependence::none;
}

/// A second pass over floats costs less than adding them as slow doubles.
bool has_cheap_partials(const Term& term, const Target& target) {
  const std::optional<DType> type = partial_type(term);
  return type && (*type == term.type || target.has_fast_doubles);
}

bool can_follow(const Program& program, const MatrixReduction& lines,
                const MatrixReduction& whole) {
  return lines.along != Along::both && whole.along == Along::both && meet(program, lines, whole) &&
         meet(program, whole, lines);
}

bool can_share(const Program& program, const MatrixReduction& row, const MatrixReduction& column) {
  constexpr int64_t most_partial_bytes = 64 * kibibyte; // A GPU block keeps them in registers.
  const DType type = *partial_type(program[column.reduce]);
  return row.along == Along::rows && column.along == Along::columns &&
         column.layout.shape[1] * size_of(type) <= most_partial_bytes &&
         meet(program, row, column) &&
         dependence(program, column.reduce, row.reduce) != Dependence::otherwise;
}

/// The operand, as a matrix whose rows are those in memory.
int upright(Program& program, const MatrixReduction& x) {
  const int operand = program[x.reduce].operands[0];
  const SymShape shape = squeezed(program[operand].shape);
  const Factor given = Factor::of(operand, program[operand].shape, shape[0], shape[1]);
  return term_of(program, x.is_transposed ? given.transposed() : given);
}

/// Replaces a reduction by one of the partial results of its elements.
void finish_from(Program& program, int id, int partials, AxisSet axes) {
  const Term written = program[id];
  const Reducer how = written.as<prim::Reduce>()->reducer;
  const DType type = program[partials].type;
  program[partials].rules = written.rules;
  program[partials].rules.emplace_back("share-axes");
  int total = program.reduce(type != written.type ? Reducer::plain_sum : how, partials, axes,
                             written.shape);
  if (how == Reducer::mean)
    total = program.apply(Op::divide, type,
                          {total, program.constant(reduced_extents(program, id).elements(), type)});
  program.replace(id, program.cast(total, written.type));
}

void share(Program& program, const MatrixReduction& row, const MatrixReduction& column,
           const Target& target) {
  program.set_operands(row.reduce, {upright(program, row)});
  auto& along = *program[row.reduce].as<prim::Reduce>();
  along.axes = 0b10;
  if (along.is_product) along.reducer = Reducer::plain_sum;

  const Reducer how = program[column.reduce].as<prim::Reduce>()->reducer;
  const Op fold = how == Reducer::min ? Op::minimum : how == Reducer::max ? Op::maximum : Op::add;
  const DType type = *partial_type(program[column.reduce]);
  const SymInt rows = column.layout.shape[0];
  const SymShape blocks(ceil_div(rows, ir::rows_per_partial_total(rows, target.is_gpu)),
                        column.layout.shape[1]);
  const int values = program.cast(upright(program, column), type);
  finish_from(program, column.reduce,
              program.add({prim::PartialReduce{fold}, type, blocks, {values}}), 0b01);
}

/// A reduction of the whole goes line by line, in the kernel of one that does.
void follow(Program& program, const MatrixReduction& lines, const MatrixReduction& whole) {
  const int axis = lines.along == Along::rows ? 1 : 0;
  const Term written = program[whole.reduce];
  const DType type = *partial_type(written);
  const int partials = program.reduce(
      type != written.type ? Reducer::plain_sum : written.as<prim::Reduce>()->reducer,
      program.cast(upright(program, whole), type), 1U << axis, whole.layout.shape[1 - axis]);
  program[partials].marks = written.marks;
  finish_from(program, whole.reduce, partials, 0b1);
}

/// A stored matrix and its transpose are two terms, and a kernel would load from both.
void read_through_first(Program& program, int first, int second) {
  const SymLayout layout = program[second].layout();
  if (first == second ||
      program[first].layout() != SymLayout{reversed(layout.shape), reversed(layout.strides)})
    return;
  const int transpose = program.view(first, following(1, 0), layout.shape);
  for (const int user : std::set(program[second].users.begin(), program[second].users.end())) {
    if (!program.is_fusible(user) || program[user].base() == second) continue;
    std::vector<int> operands = program[user].operands;
    std::ranges::replace(operands, second, transpose);
    program.set_operands(user, std::move(operands));
  }
}

/// Returns whether it changed the program.
bool share_one(Program& program, const Target& target) {
  std::vector<MatrixReduction> reductions;
  for (int id = 0; id < program.size(); ++id) {
    const auto* reduce = program[id].as<prim::Reduce>();
    if (reduce != nullptr && program[id].is_live() && !program[id].marks.unfused &&
        (program[id].marks.reassociate || reduce->is_product))
      add_reductions(program, id, target, reductions);
  }
  for (const MatrixReduction& second : reductions)
    for (const MatrixReduction& first : reductions) {
      if (!has_cheap_partials(program[second.reduce], target)) continue;
      if (can_follow(program, first, second)) follow(program, first, second);
      else if (can_share(program, first, second)) share(program, first, second, target);
      else continue;
      read_through_first(program, std::min(first.matrix, second.matrix),
                         std::max(first.matrix, second.matrix));
      return true;
    }
  return false;
}

} // namespace

// The matrix must be too large for the cache, and have blocks of rows for the whole device. Its
// rows must be long enough to pay for the steps between their two uses, and stay on the chip.
bool gains_by_sharing_axes(SymInt rows, SymInt columns, DType type, const Target& target) {
  const SymInt row_bytes = columns * size_of(type);
  return rows >= 2048 && columns <= 8192 && row_bytes >= (target.is_gpu ? 32 : 512) &&
         row_bytes <= 32 * kibibyte &&
         rows * row_bytes >= (target.is_gpu ? target.cache_bytes / 4 : 2 * target.cache_bytes);
}

void share_pass_across_axes(Program& program, const Target& target) {
  while (share_one(program, target)) program.sort();
}

} // namespace afx::jit
