#pragma once

#include "transforms/rules/formula.hpp"

namespace afx::transforms {

enum class Direction : std::uint8_t { forward, reverse };

/// One elementwise operation: its operands x, y and w, and its result z.
struct Application {
  Op op;
  std::array<Formula, 3> operands;
  Formula result;
};

/// Carries a change `d` from one operand to the result or, in reverse, a cotangent the other way.
Formula carried(const Application& at, int operand, Formula d, Direction direction);

} // namespace afx::transforms
