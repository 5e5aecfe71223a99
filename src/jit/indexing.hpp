#pragma once

// Where terms read their operands. A term is *at* a map from some loops to its own indices.

#include "jit/program.hpp"

namespace afx::jit {

/// The shape that a kernel runs over to compute a term.
const SymShape& domain_of(const Program& program, int term);
/// Where a view, an elementwise term or a write reads `operand`.
IndexMap operand_map(const Program& program, int term, int operand, const IndexMap& at);
/// Where a gather reads its source. Each of its indices counts as one of `loops`.
IndexMap gathered_map(const prim::Gather& gather, const IndexMap& at, std::span<const int> loops);
/// Where a reduction reads its operand. The reduced axes follow new loops, from `first_loop` on.
IndexMap reduced_map(const Program& program, int term, const IndexMap& at, int first_loop);
/// The extents of those loops.
SymShape reduced_extents(const Program& program, int term);

/// The axes of `shape` that are longer than 1 follow the loops in order, but for `skipped` ones.
IndexMap placed(const SymShape& shape, AxisSet skipped = 0);
/// Likewise for the first so many of them. There is a map for each element along the rest.
std::vector<IndexMap> placed_by_element(const SymShape& shape, int loops);
/// Reads an array with the indices of a shape that differs only in axes of extent 1.
IndexMap aligned(const SymShape& from, const SymShape& to);

} // namespace afx::jit
