#include "jit/rewrite/split_factor.hpp"

#include "jit/rewrite/factor.hpp"
#include "runtime/run/split_gemm.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// A smaller product gains nothing, and in a shorter sum float is the more exact. Tensor cores are
/// slow to write rows that are not aligned to 16 bytes.
bool gains(SymInt rows, SymInt inner, SymInt columns) {
  return min(rows, columns) >= 2048 && inner >= 4096 && rows % 4 == 0 && columns % 4 == 0;
}

/// The columns of x are the inner axis.
prim::Bf16Parts<int> add_parts(Program& program, Factor x) {
  x.columns = x.columns / runtime::split_granule * runtime::split_granule;
  int rest = term_of(program, x);
  const int bits =
      program.apply(Op::bit_cast, DType::uint32, {program.apply(Op::abs, DType::float32, {rest})});
  std::array<int, 3> parts{};
  for (int i = 0; i < 3; ++i) {
    if (i > 0)
      rest = program.apply(Op::subtract, DType::float32,
                           {rest, program.cast(parts[i - 1], DType::float32)});
    parts[i] = program.cast(rest, DType::bfloat16);
  }
  const auto greatest = [&](int key) { return program.reduce(ir::Reducer::max, key, 0b11, {}); };
  return {parts, greatest(bits), greatest(program.apply(Op::negative, DType::uint32, {bits}))};
}

} // namespace

void split_factors(Program& program, const Target& target) {
  // A product that streams in tiles is not split, since each tile would need its own parts.
  if (!target.has_tensor_cores || target.is_stepwise()) return;
  for (int id = program.size() - 1; id >= 0; --id) {
    const Term& term = program[id];
    if (!term.is<prim::Product>() || term.marks.precision != Precision::split_bf16 ||
        term.type != DType::float32 || !term.is_live() || term.shape.ndim() != 2 ||
        term.as<prim::Product>()->is_triangle)
      continue;
    std::vector<int> operands = term.operands;
    const SymShape left = program[operands[0]].shape;
    const SymShape right = program[operands[1]].shape;
    if (!gains(left[0], left[1], right[1])) continue;
    const auto as_operand = [&](int part) {
      operands.push_back(part);
      return count_of(operands) - 1;
    };
    const auto a =
        add_parts(program, Factor::of(operands[0], left, left[0], left[1])).map(as_operand);
    const auto b =
        add_parts(program, Factor::of(operands[1], right, right[0], right[1]).transposed())
            .map(as_operand);
    program[id].as<prim::Product>()->bf16_parts = {a, b};
    program.set_operands(id, std::move(operands));
  }
}

} // namespace afx::jit
