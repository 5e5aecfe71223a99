#pragma once

// A convolution, and the ways to compute it.

#include "lower/routes.hpp"

namespace afx::lower {

using Stretch = composite::Convolve::Stretch;

struct Convolution {
  const char* name;
  Value signal;
  Value filter; ///< Of the signal's type. It runs over its last axes.
  std::vector<Stretch> stretches;
  /// Of the result, which a wider signal need not be more accurate than.
  DType precision;

  Shape result_shape() const;
};

/// A reduction over a view of sliding windows, which fuses like any other.
Value convolve_directly(const Convolution& c);

/// A list of just some of those results. `places` has their indices, a list for each axis.
Value convolve_directly_at(const Convolution& c, std::span<const Value> places);

/// By Fourier transforms, whose error in each result follows the greatest results near it.
Value convolve_by_fft(const Convolution& c);

/// Likewise, with NaN for each result whose error may be more than that of a direct sum.
Value convolve_by_fft_where_sure(const Convolution& c);

} // namespace afx::lower
