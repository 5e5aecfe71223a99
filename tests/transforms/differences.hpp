#pragma once

// Checks the transformations of a function against the function itself.

#include "support/testing.hpp"

namespace afx::test {

using Doubles = Array<double>;
using Complexes = Array<c128>;
using Smooth = std::function<Doubles(const Doubles&)>;

/// Empty if, at x, both modes agree with central differences to second order, and vmap with a loop.
/// Otherwise what went wrong.
std::string fault_in_derivatives(const Smooth& f, const Doubles& x);

struct Case {
  const char* text;
  Shape shape; ///< Of its argument, whose elements are in [-1, 1).
  Smooth f;
};
#define CASE(shape, ...)                                                                           \
  Case {                                                                                           \
    #__VA_ARGS__, Shape shape, [](const Doubles& x) -> Doubles { return listed(__VA_ARGS__); }     \
  }

void check_derivatives(std::initializer_list<Case> cases);

/// The two rows of x, as the parts of complex numbers.
Complexes complex_of(const Doubles& x);

/// All the elements of some real or complex arrays, in one list.
Doubles joined_parts(const std::vector<Doubles>& parts);
Doubles parts_of(const Complexes& z);
template <class... Xs> Doubles listed(const Xs&... xs) {
  const auto parts = []<class X>(const X& x) -> Doubles {
    if constexpr (std::same_as<typename X::value_type, c128>) return parts_of(x);
    else return x;
  };
  return joined_parts({parts(xs)...});
}

} // namespace afx::test
