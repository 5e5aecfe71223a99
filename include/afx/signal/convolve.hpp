#pragma once

// Filters, with SciPy's conventions. A filter runs over as many of the last axes as it has, and any
// before them are a batch. The signal is zero beyond its ends.

#include <afx/expr/array.hpp>

namespace afx {

enum class ConvolveMode : std::uint8_t {
  full, ///< Wherever the two overlap.
  same, ///< The middle of that, with the signal's shape.
  valid ///< Where one covers the other.
};

enum class ConvolveMethod : std::uint8_t { automatic, direct, fft };

namespace detail {

Value filtered(Value x, Value filter, bool correlates, ConvolveMode mode, ConvolveMethod method);

template <class X, class F>
auto convolution(X&& x, F&& filter, bool correlates, ConvolveMode mode, ConvolveMethod method) {
  return detail::wrap<promote(type_of<X>, type_of<F>), kind_of<X>>(
      detail::filtered(detail::value_of(std::forward<X>(x)),
                       detail::value_of(std::forward<F>(filter)), correlates, mode, method));
}

} // namespace detail

template <ArrayLike X, ArrayLike F>
auto convolve(X&& x, F&& filter, ConvolveMode mode = ConvolveMode::full,
              ConvolveMethod method = ConvolveMethod::automatic) {
  return detail::convolution(std::forward<X>(x), std::forward<F>(filter), false, mode, method);
}

/// Convolves with the filter reversed and conjugated. The default mode is NumPy's.
template <ArrayLike X, ArrayLike F>
auto correlate(X&& x, F&& filter, ConvolveMode mode = ConvolveMode::valid,
               ConvolveMethod method = ConvolveMethod::automatic) {
  return detail::convolution(std::forward<X>(x), std::forward<F>(filter), true, mode, method);
}

} // namespace afx
