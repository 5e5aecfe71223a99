#pragma once

// The chain rule inside one elementwise statement.

#include "transforms/rules/cotangent.hpp"

namespace afx::transforms {

Value tangent_of_statement(const Step& step, const Inputs& tangents);
SmallVector<int> needed_by_statement(const Step& step);
void pull_back_statement(const Step& step, const Value& seed, std::span<Cotangent* const> totals);

/// The derivative of a user's function by one operand.
Value slope_of_call(const Step& step, int operand);

} // namespace afx::transforms
