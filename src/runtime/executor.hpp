#pragma once

#include "runtime/context.hpp"
#include "runtime/plan.hpp"

#include <span>
#include <vector>

namespace afx::runtime {

/// Whether each alpha and beta that these numbers give is finite, normal and not zero. BLAS treats
/// a zero specially, and a product that overflows would not have in its written order.
bool has_safe_coefficients(const Plan& plan, std::span<const Number> numbers);

/// Starts the steps of a loaded plan, and returns its own buffers. `addresses` holds the given
/// ones. Memory is allocated before anything is overwritten, so OutOfMemory leaves the inputs
/// intact.
std::vector<Block> execute(const Plan& plan, Context& context, std::vector<std::byte*> addresses,
                           std::span<const Number> numbers);

} // namespace afx::runtime
