#pragma once

#include "runtime/context.hpp"
#include "runtime/plan.hpp"

#include <span>

namespace afx::runtime {

/// Whether each alpha and beta that these numbers give is finite, normal and not zero. BLAS treats
/// a zero specially, and a product that overflows would not have in its written order.
bool has_safe_coefficients(const Plan& plan, std::span<const Number> numbers);

/// Starts the steps of a loaded plan, and returns its own buffers. `addresses` starts with the
/// given ones, and gains those. Memory is allocated before anything is overwritten, so OutOfMemory
/// leaves the inputs intact.
Blocks execute(Plan& plan, Context& context, Addresses& addresses, std::span<const Number> numbers);

} // namespace afx::runtime
