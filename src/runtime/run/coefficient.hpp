#pragma once

#include "runtime/plan.hpp"

#include <span>

namespace afx::runtime {

Number value_of(const ir::Coefficient& coefficient, DType type, std::span<const Number> numbers);

/// Alpha and beta, without arrays.
GemmArguments scalars_of(const GemmStep& step, std::span<const Number> numbers);

/// Whether, with these numbers, every alpha and beta gives what the formula does, in the same
/// range.
bool has_safe_coefficients(const Plan& plan, std::span<const Number> numbers);

} // namespace afx::runtime
