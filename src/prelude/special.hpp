#pragma once

// Scalar functions that take a loop: an inverse, and random variates that are drawn by rejection.

#include "prelude/ops.hpp"

namespace afx::prelude {

/// Halley's method from Winitzki's estimate. In the tail it solves for erfc, which keeps its
/// digits.
template <class T> AFX_INLINE T erfinv(T x) {
  const T size = abs(x);
  const T w = -log1p(-size) - log1p(size);
  const T t = static_cast<T>(4.3307467508) - w / 2;
  T y = sqrt(maximum(sqrt(t * t + w / static_cast<T>(0.147)) - t, T{0}));
  y = size < static_cast<T>(0.01) ? size * static_cast<T>(0.886226925452758) : y;
  for (int step = 0; step < (same<T, float> ? 2 : 3); ++step) {
    const T excess = size < T{0.5} ? erf(y) - size : (1 - size) - erfc(y);
    const T newton = excess * exp(y * y) * static_cast<T>(0.886226925452758);
    y -= newton / (1 + y * newton);
  }
  return copysign(size == 1 ? w : y, x);
}

/// Uniform numbers on (0, 1), for one element. Its `seed` is itself random.
class Uniforms {
public:
  AFX_INLINE explicit Uniforms(double seed) : key_(bit_cast<u64>(seed)) {}
  AFX_INLINE double next() {
    return (static_cast<double>(philox(key_, count_++) >> 12) + 0.5) * 0x1p-52;
  }

private:
  u64 key_;
  u64 count_ = 0;
};

/// Marsaglia and Tsang's method (2000). A shape below 1 is raised by 1, and then made up for.
template <class T> AFX_INLINE T gamma_variate(T shape, T seed) {
  if (!(shape > 0) || isinf(shape)) return shape;
  Uniforms uniforms(seed);
  const double boost = shape < 1 ? exp(log(uniforms.next()) / shape) : 1;
  const double d = (shape < 1 ? shape + 1.0 : shape) - 1.0 / 3;
  while (true) {
    const double radius = sqrt(-2 * log(uniforms.next()));
    const double normal = radius * cos(6.283185307179586 * uniforms.next());
    const double step = normal / (3 * sqrt(d));
    if (step <= -1) continue;
    // The terms of first and second order in the step cancel, so a small one takes the series.
    const double rise = step * (3 + step * (3 + step));
    const double bound = abs(step) < 1e-4 ? -0.75 * d * square(square(step))
                                          : normal * normal / 2 + d * (3 * log1p(step) - rise);
    if (log(uniforms.next()) < bound) return static_cast<T>(d * (1 + rise) * boost);
  }
}

/// For a small rate it counts arrivals. Otherwise it is Hörmann's transformed rejection (1993).
template <class T> AFX_INLINE T poisson_variate(T rate, T seed) {
  if (!(rate > 0) || isinf(rate)) return rate;
  Uniforms uniforms(seed);
  const double mean = rate;
  if (mean < 10) {
    T count = 0;
    double left = uniforms.next() * exp(mean);
    while (left > 1) {
      left *= uniforms.next();
      ++count;
    }
    return count;
  }
  const double b = 0.931 + 2.53 * sqrt(mean);
  const double a = -0.059 + 0.02483 * b;
  while (true) {
    const double u = uniforms.next() - 0.5;
    const double v = uniforms.next();
    const double margin = 0.5 - abs(u);
    const double k = floor((2 * a / margin + b) * u + mean + 0.43);
    if (margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return static_cast<T>(k);
    if (k < 0 || (margin < 0.013 && v > margin)) continue;
    // By Stirling's series where the plain terms would cancel.
    const double chance = k < 1000 ? k * log(mean) - mean - lgamma(k + 1)
                                   : (k - mean) - k * log1p((k - mean) / mean) -
                                         log(6.283185307179586 * k) / 2 - 1 / (12 * k);
    if (log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / square(margin) + b)) <= chance)
      return static_cast<T>(k);
  }
}

} // namespace afx::prelude
