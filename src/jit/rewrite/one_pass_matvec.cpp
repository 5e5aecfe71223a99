#include "jit/rewrite/one_pass_matvec.hpp"

#include "jit/rewrite/matvec.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// The matrix must be too large for the cache, but not its rows, and those must be long enough to
/// pay for the steps between their two uses. A GPU keeps the rows in registers.
bool gains(const Program& program, const Factor& x, const Target& target) {
  const Scaled source = source_of(program, x);
  const SymShape shape(x.rows, x.columns);
  const SymInt row_bytes = x.columns * size_of(program[x.term].type);
  return source.at.applied_to(program[source.term].layout(), shape).strides[1] == 1 &&
         row_bytes >= (target.is_gpu ? 32 : 512) && row_bytes <= 8 * kibibyte &&
         x.rows * row_bytes >= (target.is_gpu ? target.cache_bytes / 4 : 2 * target.cache_bytes);
}

/// A product of this matrix, of which `vector` is an elementwise function.
std::optional<Matvec> matvec_behind(const Program& program, int vector, const Factor& matrix) {
  std::vector reached{vector};
  for (std::size_t next = 0; next < std::min<std::size_t>(reached.size(), 256); ++next) {
    const int id = reached[next];
    if (auto found = as_matvec(program, id);
        found && are_one_matrix(program, found->matrix, matrix))
      return found;
    if (!program[id].is(prim::Kind::elementwise) && !program[id].is<prim::View>()) continue;
    for (const int operand : program[id].operands)
      if (program[operand].size() == matrix.rows &&
          std::count(reached.begin(), reached.end(), operand) == 0)
        reached.push_back(operand);
  }
  return std::nullopt;
}

bool is_plain(const Program& program, const Factor& x) {
  const Scaled source = source_of(program, x);
  return source.scale.is_one() && !source.conjugated;
}

} // namespace

void share_pass_of_matvecs(Program& program, const Target& target) {
  for (int id = program.size() - 1; id >= 0; --id) {
    const auto second = as_matvec(program, id);
    if (!second) continue;
    const Factor x = second->matrix.transposed();
    const auto first =
        gains(program, x, target) ? matvec_behind(program, second->column.term, x) : std::nullopt;
    if (!first) continue;

    const DType type = program[id].type;
    // The rows are short, so they are added in the element type, as BLAS would add them.
    replace_by_sum(program, first->term,
                   multiplied(program, first->matrix, first->column.transposed()), 1,
                   ir::Reducer::plain_sum);
    const bool are_alike = is_plain(program, x) && is_plain(program, first->matrix);
    const int scaled_rows = multiplied(program, are_alike ? first->matrix : x, second->column);
    program[scaled_rows].rules.emplace_back("one-pass-matvec");
    const SymShape shape(ceil_div(x.rows, ir::rows_per_partial_sum(x.rows, target.is_gpu)),
                         x.columns);
    replace_by_sum(program, id, program.add({prim::PartialReduce(), type, shape, {scaled_rows}}),
                   0);
  }
}

} // namespace afx::jit
