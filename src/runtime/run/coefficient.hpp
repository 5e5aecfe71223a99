#pragma once

#include "runtime/plan.hpp"

#include <span>

namespace afx::runtime {

Number value_of(const Coefficient& coefficient, DType type, std::span<const Number> numbers);

/// Alpha and beta, without arrays.
GemmArguments scalars_of(const GemmStep& step, std::span<const Number> numbers);

/// Whether each alpha and beta that these numbers give is finite, normal and not zero. BLAS treats
/// a zero specially, and a product that overflows would not have in its written order.
bool has_safe_coefficients(const Plan& plan, std::span<const Number> numbers);

} // namespace afx::runtime
