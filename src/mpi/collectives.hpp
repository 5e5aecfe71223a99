#pragma once

// Collectives as lazy values. Each has the one before it as an input, so all ranks run them in the
// order in which they were written, whichever values each rank happens to evaluate first.

#include "ops/compose.hpp"

namespace afx::mpi {

using graph::Value;
using Counts = std::vector<int64_t>;

/// Every rank's part, along an axis where they have these extents.
Value concatenation(Value part, int axis, std::span<const int64_t> counts);
/// An array of this shape that only `root` has.
Value sent(const Value& x, const Shape& shape, int root);
/// A sum, product, minimum or maximum of the ranks' arrays. A rank whose count is 0 has no say.
Value combination(ir::Reducer reducer, Value partial, std::span<const int64_t> counts);

/// Runs those that are pending.
void flush_collectives();
void forget_collectives();

} // namespace afx::mpi
