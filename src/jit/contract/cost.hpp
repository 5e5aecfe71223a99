#pragma once

// Estimates of time, in instructions on one element. They are for comparing the two ways to
// compute a region, and were fitted on an H100 and on x86-64 cores with AVX-512.

#include "jit/contract/region.hpp"
#include "jit/target.hpp"

namespace afx::jit {

SymInt cost_in_tiles(const TiledNest& tiled, const Target& target);

/// With the products made by BLAS and stored, and a pass over them for each of these kernels.
SymInt cost_through_memory(const Program& program, const Region& region,
                           std::span<const TiledNest> kernels, const Target& target);

} // namespace afx::jit
