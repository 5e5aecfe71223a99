#pragma once

// Arithmetic that reads the same for real and complex elements, and scaling by powers of two. The
// factorizations keep their elements in range, so these products need no guard against overflow.

#include "prelude/complex.hpp"

namespace afx::prelude::matrices {

template <class T> using Real = decltype(real(T{}));

/// The types that go with an element. On a CPU an element can also be a vector register, with a
/// lane for each of several matrices. So a choice that depends on values is made by `where`, and a
/// branch is taken only if `all_of` the lanes agree.
template <class T> struct Kinds {
  using Number = Real<T>;
  using Bits = decltype(wrapping(Number{}));
  using Int = int;
  using Flag = bool;
};

template <class T> using Number = typename Kinds<T>::Number;
template <class T> using Bits = typename Kinds<T>::Bits;
template <class T> using Int = typename Kinds<T>::Int;
template <class T> using Flag = typename Kinds<T>::Flag;
template <class T> constexpr bool is_single = same<Number<T>, float>;

AFX_INLINE bool all_of(bool flag) { return flag; }

AFX_COMPLEX operator-(Complex<T> z) { return negative(z); }
AFX_COMPLEX operator*(Complex<T> z, T factor) { return scaled(z, factor); }
AFX_COMPLEX operator*(Complex<T> z, Complex<T> w) {
  return {fma(z.re, w.re, -z.im * w.im), fma(z.re, w.im, z.im * w.re)};
}

// Of two numbers. On a CPU, fmax and fmin would be calls.
#ifdef __CUDACC_RTC__
template <class T> AFX_INLINE T larger(T x, T y) { return libm::fmax(x, y); }
template <class T> AFX_INLINE T smaller(T x, T y) { return libm::fmin(x, y); }
#else
template <class T> AFX_INLINE T larger(T x, T y) { return where(y > x, y, x); }
template <class T> AFX_INLINE T smaller(T x, T y) { return where(y < x, y, x); }
#endif

/// x * y + z.
template <class T> AFX_INLINE T multiply_add(T x, T y, T z) {
  if constexpr (is_real<T>) return fma(x, y, z);
  else return {fma(x.re, y.re, fma(-x.im, y.im, z.re)), fma(x.re, y.im, fma(x.im, y.re, z.im))};
}

/// A cheap stand-in for |x|, which cannot overflow.
template <class T> AFX_INLINE Real<T> size_of(T x) {
  if constexpr (is_real<T>) return abs(x);
  else return larger(abs(x.re), abs(x.im));
}

template <class T> AFX_INLINE T reciprocal(T x) {
  if constexpr (is_real<T>) {
    return 1 / x;
  } else {
    const Flag<T> is_steep = abs(x.re) < abs(x.im);
    const T z = where(is_steep, over_i(x), x);
    const Real<T> ratio = z.im / z.re;
    const T inverse = T{1, -ratio} * (1 / fma(z.im, ratio, z.re));
    return where(is_steep, over_i(inverse), inverse);
  }
}

/// x / y, for a y of any size. Quotients by the same y share one reciprocal. The step of refinement
/// makes a real x / x exactly 1, so that equal rows cancel.
template <class T> AFX_INLINE T quotient(T x, T y) {
  const Real<T> scale = safe_scale(size_of(y));
  const T inverse = reciprocal(y * scale);
  const T estimate = x * scale * inverse;
  const T rest = multiply_add(-estimate, y * scale, x * scale);
  return where(isfinite(estimate), multiply_add(rest, inverse, estimate), estimate);
}

template <class T> constexpr int fraction_bits = is_single<T> ? 23 : 52;
template <class T> constexpr int exponent_bias = is_single<T> ? 127 : 1023;

/// 2^n, which must be a normal number.
template <class T> AFX_INLINE Real<T> two_to(Int<T> n) {
  return bit_cast<Real<T>>(static_cast<Bits<T>>(n + exponent_bias<T>) << fraction_bits<T>);
}

/// x * 2^n, for an n of up to twice the greatest exponent.
template <class T> AFX_INLINE T times_two_to(T x, Int<T> n) {
  return x * two_to<T>(n >> 1) * two_to<T>(n - (n >> 1));
}

/// The e with 2^e <= size < 2^(e + 1). That of zero is below all others.
template <class T> AFX_INLINE Int<T> exponent_of(T size) {
  const Flag<T> is_subnormal = size < least_normal<Number<T>>();
  const auto bits = bit_cast<Bits<T>>(where(is_subnormal, size * T{0x1p60}, size));
  return static_cast<Int<T>>(bits >> fraction_bits<T>) - exponent_bias<T> -
         where(is_subnormal, Int<T>(60), Int<T>(0));
}

struct Exponents {
  int low, high;
};

/// Sums of such numbers do not overflow, and their rounding errors do not underflow.
template <class T> constexpr Exponents safe_to_add{0, is_single<T> ? 100 : 960};

/// The n nearest to 0 for which the exponent of size * 2^n is in the range.
template <class T> AFX_INLINE Int<T> power_into(Exponents range, T size) {
  const Int<T> given = exponent_of(size);
  return minimum(maximum(given, range.low), range.high) - given;
}

} // namespace afx::prelude::matrices
