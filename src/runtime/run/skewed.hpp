#pragma once

#include "runtime/context.hpp"
#include "runtime/plan.hpp"

namespace afx::runtime {

/// Runs so many iterations of a plan's Stencil, a band of rows at a time, so that a band is still
/// in the cache for its next iteration. Each iteration's band lies a reach behind that of the one
/// before. It thus finds all that it reads, and overwrites nothing that a later band needs. Both
/// buffers must have the frame already.
void run_skewed(const Plan& plan, int iterations, Context& context, const Addresses& addresses,
                std::span<const Number> numbers);

} // namespace afx::runtime
