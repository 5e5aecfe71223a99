#pragma once

#include "support/testing.hpp"

namespace afx::test {

/// Empty if each element is within `tolerance` times its expected magnitude, however small that is;
/// else where they first differ. Infinities and NaN match themselves.
inline std::string relative_mismatch(const Values& actual, const Values& expected,
                                     double tolerance) {
  if (actual.data.size() != expected.data.size()) return "the sizes differ";
  for (std::size_t i = 0; i < actual.data.size(); ++i) {
    const c128 x = actual.data[i];
    const c128 y = expected.data[i];
    const bool are_nan = std::isnan(x.real()) && std::isnan(y.real());
    const bool are_near = std::isfinite(std::abs(y)) && std::abs(x - y) <= tolerance * std::abs(y);
    if (x != y && !are_nan && !are_near)
      return "element " + std::to_string(i) + " is " + printed(x) + ", not " + printed(y);
  }
  return "";
}

#define CHECK_RELATIVE(...) CHECK(::afx::test::relative_mismatch(__VA_ARGS__) == "")

/// Powers of two near the ends of a type's range, whose squares are out of it.
template <class T> struct Ends {
  using Real = decltype(std::abs(T{}));
  static constexpr bool is_single = sizeof(Real) == 4;
  static constexpr Real greatest = std::numeric_limits<Real>::max();
  static constexpr Real top = is_single ? 0x1.8p127 : 0x1.8p1023; ///< Twice this overflows.
  static constexpr Real huge = is_single ? 0x1p100 : 0x1p900;
  static constexpr Real tiny = 1 / huge;
  static constexpr Real subnormal = std::numeric_limits<Real>::min() / 64;
};

} // namespace afx::test
