#pragma once

// Sweeps an elementwise function over the whole range of a type, beside long double.

#include "support/testing.hpp"

#include <algorithm>

namespace afx::test::sweep {

using Long = long double;
using LongComplex = std::complex<Long>;

struct Format {
  int digits;
  int least_exponent; ///< Of a normal number.
  int greatest_exponent;

  Long epsilon() const { return std::ldexp(1.0L, 1 - digits); }
  Long least() const { return std::ldexp(epsilon(), least_exponent); }
  Long greatest() const { return std::ldexp(2 - epsilon(), greatest_exponent); }
};

template <class T> constexpr Format format_of{24, -126, 127};
template <> inline constexpr Format format_of<float16>{11, -14, 15};
template <> inline constexpr Format format_of<bf16>{8, -126, 127};
template <> inline constexpr Format format_of<double>{53, -1022, 1023};

/// Both signs of zero, of the ends of the subnormal and the normal numbers, of the points where
/// squares and exponentials leave the range, and of some ordinary numbers.
template <class T> std::vector<T> landmarks() {
  const Format format = format_of<T>;
  const Long least = format.least();
  const Long greatest = format.greatest();
  const Long normal = least / format.epsilon();
  const Long reach = std::log(greatest);
  std::vector<T> values;
  // clang-format off
  const std::array sizes{
      0.0L, least, 3 * least, 100 * least, 0.7L * normal, 1.3L * normal,
      std::sqrt(least), std::sqrt(normal), format.epsilon(),
      0.01L, 0.4L, 0.75L, 1.0L, 1 + format.epsilon(), 1.5L, 2.5L, 9.0L,
      reach - 1, reach + 0.3L, reach + 12, -std::log(least) - 2, 1.9L * reach,
      1 / format.epsilon(), std::min(2e9L, greatest),
      0.45L * std::sqrt(greatest), 1.05L * std::sqrt(greatest),
      greatest / 5, 0.8L * greatest, greatest};
  // clang-format on
  for (const Long size : sizes)
    for (const Long sign : {1, -1})
      values.push_back(static_cast<T>(static_cast<double>(sign * size)));
  return values;
}

/// Every pair of these values.
template <class T>
std::pair<std::vector<T>, std::vector<T>> pairs_of(const std::vector<T>& values) {
  std::pair<std::vector<T>, std::vector<T>> pairs;
  for (const T first : values)
    for (const T second : values) {
      pairs.first.push_back(first);
      pairs.second.push_back(second);
    }
  return pairs;
}

/// Whether `actual` is `exact` to within `units` roundings of a number of this size. The greatest
/// finite number and infinity are neighbours.
inline bool agrees(Long actual, Long exact, Long size, Long units, const Format& format) {
  if (std::isnan(exact) || std::isnan(actual)) return std::isnan(exact) && std::isnan(actual);
  const auto capped = [&](Long x) { return std::clamp(x, -format.greatest(), format.greatest()); };
  if (std::isinf(exact)) return actual == exact;
  return std::abs(capped(actual) - capped(exact)) <=
         units * (format.epsilon() * capped(size) + format.least());
}

/// Functions that are evaluated together, and so compiled together.
template <Element T> class Batch {
public:
  /// `is_right(i, element)` judges one element of the result.
  void add(const char* name, const Array<T>& result, std::function<bool(std::size_t, T)> is_right) {
    names_.push_back(name);
    results_.push_back(result);
    judges_.push_back(std::move(is_right));
  }

  /// `describe(i)` names the arguments of an element.
  void check(const std::function<std::string(std::size_t)>& describe) const {
    eval(results_);
    for (std::size_t f = 0; f < results_.size(); ++f) {
      const std::vector<T> elements = results_[f].to_vector();
      std::ostringstream wrong;
      for (std::size_t i = 0; i < elements.size() && wrong.tellp() < 400; ++i)
        if (!judges_[f](i, elements[i]))
          wrong << names_[f] << '(' << describe(i) << ") = " << elements[i] << '\n';
      CHECK(wrong.str() == "");
    }
  }

private:
  std::vector<const char*> names_;
  std::vector<Array<T>> results_;
  std::vector<std::function<bool(std::size_t, T)>> judges_;
};

} // namespace afx::test::sweep
