#pragma once

// Schedule steps for axes of a few elements, such as coordinates or the channels of a pixel.

#include "jit/fuse/nest.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// Turns reductions and scans of a few steps, such as over the channels of a pixel, into chains of
/// elementwise operations.
void unroll_short_folds(Nest& nest, const Target& target);

/// Replaces each very short outer loop of a large nest by a copy of its work for each step. What
/// the steps have in common is then computed once, and the lanes run along a longer loop.
void unroll_short_loops(Nest& nest, const Target& target);

/// Marks the accesses that together fill each step of the lanes, which run along `loop`.
void find_records(Nest& nest, int loop);

} // namespace afx::jit
