#pragma once

// Scaling by powers of two, which is exact, so that intermediates stay in the range of their type.

#include "ops/compose.hpp"

namespace afx::ops {

/// The binary exponents that the greatest of some values may have, as floats and as doubles.
struct ExponentRange {
  std::array<int, 2> of_float;
  std::array<int, 2> of_double;
};

inline constexpr ExponentRange near_one{{0, 0}, {0, 0}};
/// Sums of squares and of products of two are in range.
inline constexpr ExponentRange safe_to_square{{-40, 40}, {-400, 400}};

/// The magnitude of a real number, and that of the larger part of a complex one.
Value larger_part(const Value& x);

/// The greatest larger_part() along the last axes, which it keeps. It is NaN if one is.
Value greatest_along(const Value& x, int axes);

/// The n of the least scaling by 2^n that puts `greatest` in the range. It is 0 for infinity and
/// NaN.
Value power_into(const ExponentRange& range, const Value& greatest);

/// `values` is some array times 2^`powers`.
struct Rescaled {
  Value values;
  Value powers;
};

/// Scales all that shares the last axes by one power.
Rescaled rescaled(const Value& x, int axes, const ExponentRange& range);

inline Value unscaled(const Value& x, const Value& powers) { return scalbn(x, 0 - powers); }

} // namespace afx::ops
