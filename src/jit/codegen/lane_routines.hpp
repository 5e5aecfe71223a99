#pragma once

// The operations that the CPU computes by a routine which takes a whole run of lanes. The routines
// are in backends/cpu/kernel/routines.hpp.

#include "ir/kernel.hpp"

namespace afx::jit {

/// Whether it is a costly function with such a routine.
bool has_vector_routine(const ir::Value& value);

/// If the operation has one, the text of the call up to its result: `pow_lanes(n`.
std::optional<std::string> call_on_lanes(const ir::Kernel& kernel, int v);

/// Whether there is so much arithmetic on floats that it pays to vectorise it, at the price of a
/// separate loop for each gather. A kernel that only moves elements is faster as one scalar loop.
bool outweighs_gathers(const ir::Kernel& kernel, const std::vector<bool>& varies);

} // namespace afx::jit
