#pragma once

// The ways to fold many values into few. Each is a row of a table, and names a state in
// prelude/reducers.hpp that has a step (`take`), a `merge` and a `result`.

#include "support/vocabulary.hpp"

#include <array>
#include <climits>

namespace afx::ir {

enum class Reducer : std::uint8_t {
  sum,
  plain_sum, ///< It does not carry its rounding errors along, and is for terms with bits to spare.
  mean,
  prod,
  min,
  max,
  argmin,
  argmax,
  /// Of floats: the mean, and the sum of squared deviations from it.
  moments,
  /// Of doubles: a power of two, and that sum for the values times that power.
  scaled_moments,
  /// Of floats: a base near the greatest, and the sum of the exponentials of their distances from
  /// it.
  exponentials,
  /// Of complex numbers that stand for steps `h = real * h + imag`: all of them as one step. Their
  /// order matters, so it is only for scans.
  recurrence
};

struct ReducerInfo {
  enum class Gives : std::uint8_t {
    element,  ///< One value, of the type that it takes.
    position, ///< An int64. Its step takes the position of each value too.
    pair      ///< A tuple of two doubles.
  };

  const char* name;
  const char* state;
  Gives gives = Gives::element;
  bool adds = false;        ///< Partial results combine by addition.
  int most_lanes = INT_MAX; ///< The states for which a GPU thread has registers.
};

constexpr ReducerInfo info(Reducer reducer) {
  using enum ReducerInfo::Gives;
  constexpr std::array<ReducerInfo, 12> table{{
      {"sum", "Sum", element, true},
      {"sum", "PlainSum", element, true},
      {"mean", "Sum"},
      {"prod", "Prod"},
      {"min", "Min"},
      {"max", "Max"},
      {"argmin", "ArgMin", position},
      {"argmax", "ArgMax", position},
      {"moments", "Moments", pair, false, 2},
      {"moments", "ScaledMoments", pair, false, 2},
      {"exponentials", "Exponentials", pair},
      {"recurrence", "Recurrence"},
  }};
  return table[static_cast<std::size_t>(reducer)];
}

constexpr const char* name_of(Reducer reducer) { return info(reducer).name; }
constexpr bool gives_pair(Reducer reducer) {
  return info(reducer).gives == ReducerInfo::Gives::pair;
}
constexpr bool gives_position(Reducer reducer) {
  return info(reducer).gives == ReducerInfo::Gives::position;
}

/// The reducer for the value at the position that one gives.
constexpr Reducer extreme_of(Reducer position) {
  return position == Reducer::argmin ? Reducer::min : Reducer::max;
}

/// Of each of its results.
constexpr DType result_type(Reducer reducer, DType input) {
  return gives_position(reducer) ? DType::int64 : gives_pair(reducer) ? DType::float64 : input;
}

} // namespace afx::ir
