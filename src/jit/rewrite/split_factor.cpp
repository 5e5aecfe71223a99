#include "jit/rewrite/split_factor.hpp"

#include "jit/rewrite/factor.hpp"
#include "runtime/run/split_gemm.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

constexpr int terms_per_factor = 5;

/// A smaller product gains nothing, and in a shorter sum float is the more exact. Tensor cores are
/// slow to write rows that are not aligned to 16 bytes.
bool gains(int64_t rows, int64_t inner, int64_t columns) {
  return std::min(rows, columns) >= 2048 && inner >= 4096 && rows % 4 == 0 && columns % 4 == 0;
}

/// The columns of x are the inner axis.
void add_terms(Program& program, Factor x, std::vector<int>& terms) {
  x.columns = runtime::split_extent(x.columns);
  int rest = term_of(program, x);
  const int bits =
      program.apply(Op::bit_cast, DType::uint32, {program.apply(Op::abs, DType::float32, {rest})});
  for (int i = 0; i < 3; ++i) {
    if (i > 0)
      rest = program.apply(Op::subtract, DType::float32,
                           {rest, program.apply(Op::cast, DType::float32, {terms.back()})});
    terms.push_back(program.apply(Op::cast, DType::bfloat16, {rest}));
  }
  for (const int key : {bits, program.apply(Op::negative, DType::uint32, {bits})})
    terms.push_back(program.reduce(ir::Reducer::max, DType::uint32, key, 0b11, {}));
}

} // namespace

void split_factors(Program& program, const runtime::Target& target) {
  if (!target.has_tensor_cores || target.chunk_bytes > 0) return; // Tiles take no parts.
  for (int id = program.size() - 1; id >= 0; --id) {
    const Term& term = program[id];
    if (term.form != Term::Form::product || term.marks.precision != Precision::split_bf16 ||
        term.type != DType::float32 || !term.is_live() || term.shape.ndim() != 2 ||
        term.is_triangle)
      continue;
    std::vector<int> operands = term.operands;
    const Shape left = program[operands[0]].shape;
    const Shape right = program[operands[1]].shape;
    if (!gains(left[0], left[1], right[1])) continue;
    add_terms(program, Factor::of(operands[0], left, left[0], left[1]), operands);
    add_terms(program, Factor::of(operands[1], right, right[0], right[1]).transposed(), operands);
    program.set_operands(id, std::move(operands));
  }
  program.restore_order();
}

runtime::SplitFactor split_factor_of(const Term& product, int position) {
  const auto terms = std::span(product.operands).subspan(2 + position * terms_per_factor);
  return {{{{terms[0]}, {terms[1]}, {terms[2]}}}, {{{terms[3]}, {terms[4]}}}};
}

} // namespace afx::jit
