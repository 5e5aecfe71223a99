#pragma once

// Formulas that work on afx's arrays and on their references, and the means to check them.

#include "contractions/dense.hpp"

namespace afx::test {

using dense::Dense;

template <ArrayLike X> auto sum_along(const X& x, int along) { return sum(x, along, keepdims); }
template <ArrayLike X> auto max_along(const X& x, int along) {
  return max(x, axis(along), keepdims);
}
template <ArrayLike X> auto argmin_along(const X& x, int along) {
  return argmin(x, along, keepdims);
}

/// As people write it out.
template <class X> auto shares_of(const X& scores) {
  const auto terms = exp(scores - max_along(scores, -1));
  return terms / sum_along(terms, -1);
}

template <class T> Array<T> noise(const Shape& shape, unsigned seed, double scale = 1) {
  Array<T> x = cast<T>(scale * sample<double>(shape, seed));
  eval(x);
  return x;
}

/// Whether each row may see each column: up to `ahead` after itself.
inline Array<bool> causal(int64_t rows, int64_t columns, int64_t ahead = 0) {
  return arange<int64_t>(columns) <= arange<int64_t>(rows)(slice(), newaxis) + ahead;
}

/// Makes the planner tile the products behind a value that are larger than their factors, as if an
/// earlier evaluation had. So small arrays can test what it would choose only for large ones.
void insist_on_tiles(const detail::Value& value);

/// Does so, and returns how many contraction kernels there are; -1 if BLAS is called too.
int contractions_in(const detail::Value& value);
template <ArrayLike X> int contractions_in(const X& x) {
  return contractions_in(detail::value_of(x));
}

/// A few roundings of a sum of terms near 1.
template <class T>
constexpr double tolerance = std::same_as<T, bf16>      ? 4e-2
                             : std::same_as<T, float16> ? 5e-3
                             : std::same_as<T, float>   ? 5e-6
                                                        : 1e-13;

/// Checks that a formula takes so many contractions, and has the values of plain loops.
template <class Formula, class T, class... Others>
void check_tiled(int kernels, Formula formula, const Array<T>& first, const Others&... others) {
  const Array<detail::ElementOf<decltype(formula(first, others...))>> result =
      formula(first, others...);
  const Dense expected = formula(Dense(first), Dense(others)...);
  INFO(explain(result));
  CHECK(contractions_in(result) == kernels);
  CHECK_VALUES(result, expected.data, tolerance<T>);
}

} // namespace afx::test
