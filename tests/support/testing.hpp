#pragma once

#include "support/catch.hpp"
#include "support/folder.hpp"

#include <afx/afx.hpp>

#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace afx::test {

using c64 = std::complex<float>;
using c128 = std::complex<double>;
using std::int64_t;

inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr int64_t mebibyte = 1 << 20;

/// An array, or expected values, read into a form that every element type fits.
struct Values {
  Values(std::initializer_list<c128> list) : data(list) {}
  template <Element T> Values(const std::vector<T>& list) {
    for (const T value : list) {
      if constexpr (std::is_constructible_v<c128, T>) data.emplace_back(value);
      else data.emplace_back(static_cast<float>(value));
    }
  }
  template <ArrayLike X> Values(const X& x) : Values(x.to_vector()) {}

  std::vector<c128> data;
};

/// Empty if each element is within `tolerance * max(1, |expected|)`; else where they first differ.
/// With no tolerance the signs of zeros count too. NaN matches NaN.
std::string mismatch(const Values& actual, const Values& expected, double tolerance = 0);

#define CHECK_VALUES(...) CHECK(::afx::test::mismatch(__VA_ARGS__) == "")

/// The message of the E that `action` throws.
template <class E> std::string message_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

/// Empty if `text` holds every one of `parts`; else the text.
std::string lacks(const std::string& text, const std::vector<std::string>& parts);

#define CHECK_FAILS(E, statement, ...)                                                             \
  CHECK(::afx::test::lacks(::afx::test::message_of<E>([&] { statement; }), {__VA_ARGS__}) == "")

/// What `action` adds to the statistics. `peak_bytes` is counted from what was live before.
Stats cost_of(const std::function<void()>& action);

/// The first seed and how many there are: those of a variable such as `100:20`, or else from 0.
std::pair<unsigned, unsigned> seeds_from(const char* variable, unsigned count);

/// The names of the steps that evaluating `x` runs, as a Profile reports them.
template <class X> std::string steps_run_for(const X& x) {
  const Profile profile;
  eval(x);
  return profile.report();
}

template <class T>
constexpr double epsilon = std::numeric_limits<decltype(std::abs(T{}))>::epsilon();

/// Seeded values in [-1, 1), made without afx.
template <class T> std::vector<T> host_random(int64_t count, unsigned seed) {
  std::mt19937 engine(seed);
  const auto draw = [&] { return static_cast<double>(engine() >> 8) / (1 << 23) - 1; };
  std::vector<T> values(count);
  for (T& value : values) {
    if constexpr (std::is_floating_point_v<T>) value = static_cast<T>(draw());
    else value = static_cast<T>(c128{draw(), draw()});
  }
  return values;
}

template <class T = double> Array<T> sample(const Shape& shape, unsigned seed = 1) {
  return from_host(host_random<T>(shape.elements(), seed), shape);
}

/// 0, 1, 2, ... already in memory.
template <class T = double> Array<T> counting(const Shape& shape) {
  std::vector<T> values(shape.elements());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(i);
  return from_host(values, shape);
}

template <class X> std::string printed(const X& x) {
  std::ostringstream out;
  out << x;
  return out.str();
}

} // namespace afx::test
