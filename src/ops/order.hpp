#pragma once

// What the quantiles share.

#include "ops/compose.hpp"

namespace afx::ops {

void require_fraction(const char* operation, double fraction);
/// The reduced axes, as one last axis.
Value lines_of(Value x, const Reduced& over);
/// A share of the way from one double to another that is no less.
Value between(const Value& low, const Value& high, const Argument& share);

} // namespace afx::ops
