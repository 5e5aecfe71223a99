#pragma once

// Compares results with those that NumPy and SciPy give for the same inputs.

#include "support/testing.hpp"

namespace afx::test::vocabulary {

struct Comparison {
  const char* text;
  std::function<detail::Value()> ours;
  const char* python; ///< An expression of the inputs, of `np`, and of the modules of SciPy.
};

#define AS_IN(python, ...)                                                                         \
  Comparison {                                                                                     \
    #__VA_ARGS__, [&] { return detail::value_of(__VA_ARGS__); }, python                            \
  }

/// The shapes, the element types and the values must agree, the last within so many epsilons of
/// their own size or of `floor`. Without SciPy the test only warns.
void compare(const NamedArrays& inputs, std::initializer_list<Comparison> all, double epsilons = 64,
             double floor = 1);

/// Zeros, the ends of the range, and what is not finite.
template <class T> Array<T> extremes() {
  using Limits = std::numeric_limits<T>;
  return from_host(std::vector<T>{0, -T{0}, Limits::denorm_min(), -Limits::min(), T(1e-20), T(0.5),
                                  -1, 1, T(-2.5), 3, T(1e15), Limits::max(), Limits::lowest(),
                                  Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()});
}

} // namespace afx::test::vocabulary
