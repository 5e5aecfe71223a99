#pragma once

// The complex overloads of the operations, with C99's branch cuts.

#include "prelude/ops.hpp"

#define AFX_COMPLEX template <class T> AFX_INLINE Complex<T>

namespace afx::prelude {

template <class T> AFX_INLINE T real(Complex<T> z) { return z.re; }
template <class T> AFX_INLINE T imag(Complex<T> z) { return z.im; }
template <class T> AFX_INLINE bool isnan(Complex<T> z) { return isnan(z.re) || isnan(z.im); }
template <class T> AFX_INLINE bool isinf(Complex<T> z) { return isinf(z.re) || isinf(z.im); }
template <class T> AFX_INLINE bool isfinite(Complex<T> z) {
  return isfinite(z.re) && isfinite(z.im);
}

/// To about 1 ULP. Unlike hypot it has no call and no branch, so a loop of it vectorises.
template <class T> AFX_INLINE T abs(Complex<T> z) {
  constexpr T large = static_cast<T>(same<T, float> ? 0x1p50 : 0x1p400);
  constexpr T step = static_cast<T>(same<T, float> ? 0x1p100 : 0x1p700);
  const T size = abs(z.re) + abs(z.im);
  const T scale = size > large ? 1 / step : size < 1 / large ? step : 1;
  const T back = size > large ? step : size < 1 / large ? 1 / step : 1;
  const T root = sqrt(square(z.re * scale) + square(z.im * scale)) * back;
  return isinf(z) ? highest<T>() : root;
}

template <class T> AFX_INLINE bool equal(Complex<T> z, Complex<T> w) {
  return z.re == w.re && z.im == w.im;
}
template <class T> AFX_INLINE bool not_equal(Complex<T> z, Complex<T> w) { return !equal(z, w); }

AFX_COMPLEX conj(Complex<T> z) { return {z.re, -z.im}; }
AFX_COMPLEX negative(Complex<T> z) { return {-z.re, -z.im}; }
AFX_COMPLEX round(Complex<T> z) { return {round(z.re), round(z.im)}; }
AFX_COMPLEX scaled(Complex<T> z, T factor) { return {z.re * factor, z.im * factor}; }
AFX_COMPLEX over(Complex<T> z, T divisor) { return {z.re / divisor, z.im / divisor}; }
AFX_COMPLEX times_i(Complex<T> z) { return {-z.im, z.re}; }
AFX_COMPLEX over_i(Complex<T> z) { return {z.im, -z.re}; }
AFX_COMPLEX add(Complex<T> z, Complex<T> w) { return {z.re + w.re, z.im + w.im}; }
AFX_COMPLEX subtract(Complex<T> z, Complex<T> w) { return {z.re - w.re, z.im - w.im}; }

/// -x, in a form that the compiler does not see through. GCC 12 fuses a subtraction of products
/// that lies beside an addition of them, even under -ffp-contract=off.
template <class T> AFX_INLINE T opaque_negative(T x) {
  using Bits = decltype(wrapping(x));
  return bit_cast<T>(bit_cast<Bits>(x) ^ bit_cast<Bits>(T{-0.0}));
}

AFX_COMPLEX plain_product(Complex<T> z, Complex<T> w) {
  return {z.re * w.re + opaque_negative(z.im) * w.im, z.re * w.im + z.im * w.re};
}

/// Each part of z that is finite, and otherwise that of w.
AFX_COMPLEX finite_or(Complex<T> z, Complex<T> w) {
  return {isfinite(z.re) ? z.re : w.re, isfinite(z.im) ? z.im : w.im};
}

/// A term can be up to sqrt(2) times the larger part of the product, so it may overflow where the
/// product does not. Then the product with half of z is doubled.
AFX_COMPLEX multiply(Complex<T> z, Complex<T> w) {
  return finite_or(plain_product(z, w), scaled(plain_product(scaled(z, T{0.5}), w), T{2}));
}

AFX_COMPLEX multiply_padded(Complex<T> sample, Complex<T> tap) {
  return sample.re == 0 && signbit(sample.re) ? Complex<T>{} : multiply(sample, tap);
}

AFX_COMPLEX square(Complex<T> z) { return multiply(z, z); }

template <class T> AFX_INLINE T larger_part(Complex<T> z) { return maximum(abs(z.re), abs(z.im)); }
template <class T> AFX_INLINE T exponent(Complex<T> z) { return exponent(larger_part(z)); }
AFX_COMPLEX scalbn(Complex<T> z, Complex<T> n) { return {scalbn(z.re, n.re), scalbn(z.im, n.re)}; }

template <class T> AFX_INLINE T least_normal() {
  return static_cast<T>(same<T, float> ? 0x1p-126 : 0x1p-1022);
}

/// A power of four that moves a number of this size away from both ends of the range, so that a few
/// such numbers add up without overflow, and lose no digits as subnormals.
template <class T> AFX_INLINE T safe_scale(T size) {
  if (size > 1 / least_normal<T>()) return T{0.25};
  return size < least_normal<T>() * T{0x1p30} ? T{0x1p60} : T{1};
}

/// (a + b * ratio) / divisor, where the ratio is w.im / w.re. If the ratio or its product
/// underflows, the divisions come first (Baudin and Smith, 2012).
template <class T> AFX_INLINE T quotient_part(T a, T b, Complex<T> w, T ratio, T divisor) {
  if (abs(ratio) < least_normal<T>()) return a / divisor + b / divisor * w.im / w.re;
  if (abs(b * ratio) < least_normal<T>()) return a / divisor + b / divisor * ratio;
  return (a + b * ratio) / divisor;
}

/// Smith's method, which never squares the divisor.
AFX_COMPLEX divide(Complex<T> z, Complex<T> w) {
  if (abs(w.re) < abs(w.im)) {
    z = over_i(z);
    w = over_i(w);
  }
  if (w.im == 0) return over(z, w.re == 0 ? T{0} : w.re);
  const T scale = safe_scale(abs(z.re) + abs(z.im)) < 1 ? T{0.25} : safe_scale(abs(w.re));
  z = scaled(z, scale);
  w = scaled(w, scale);
  const T ratio = w.im / w.re;
  const T divisor = w.re + w.im * ratio;
  return {quotient_part(z.re, z.im, w, ratio, divisor),
          quotient_part(z.im, -z.re, w, ratio, divisor)};
}

AFX_COMPLEX sign(Complex<T> z) {
  if (isinf(z.re) && isfinite(z.im)) return {sign(z.re), copysign(T{0}, z.im)};
  if (isinf(z.im) && isfinite(z.re)) return {copysign(T{0}, z.re), sign(z.im)};
  z = scaled(z, safe_scale(larger_part(z)));
  const T size = abs(z);
  return size == 0 ? z : over(z, size);
}

AFX_COMPLEX sqrt(Complex<T> z) {
  if (isinf(z.im)) return {abs(z.im), z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  const T scale = safe_scale(larger_part(z));
  const Complex<T> w = scaled(z, scale);
  const T large = sqrt((abs(w.re) + abs(w)) / 2) / sqrt(scale);
  const T small = abs(z.im) / (2 * large);
  return z.re >= 0 ? Complex<T>{large, copysign(small, z.im)}
                   : Complex<T>{small, copysign(large, z.im)};
}

/// x * y, in which an exact zero y wins over an infinite x.
template <class T> AFX_INLINE T times_or_zero(T x, T y) {
  return y == 0 ? copysign(T{1}, x) * y : x * y;
}

/// Up to here exp, sinh and cosh are finite, with room to spare.
template <class T> AFX_INLINE T exp_limit() { return same<T, float> ? 80 : 700; }

/// weight * e^x * z for a large x, where e^x alone may overflow.
AFX_COMPLEX times_large_exp(Complex<T> z, T x, T weight) {
  const T root = exp(x / 4);
  for (int i = 0; i < 4; ++i) {
    const T factor = i == 0 ? weight * root : root;
    z = {factor * z.re, times_or_zero(factor, z.im)};
  }
  return z;
}

AFX_COMPLEX exp(Complex<T> z) {
  if (z.re == lowest<T>() && !isfinite(z.im)) return {0, 0};
  const Complex<T> turn{cos(z.im), sin(z.im)};
  if (z.re > exp_limit<T>()) return times_large_exp(turn, z.re, T{1});
  const T size = exp(z.re);
  return {size * turn.re, times_or_zero(size, turn.im)};
}

AFX_COMPLEX expm1(Complex<T> z) {
  const Complex<T> power = exp(z);
  if (abs(z.re) > 1) return {power.re - 1, power.im};
  return {expm1(z.re) * cos(z.im) - 2 * square(sin(z.im / 2)), power.im};
}

template <class T> AFX_INLINE T ln2() { return static_cast<T>(0.6931471805599453); }

/// log |z|.
template <class T> AFX_INLINE T log_of_size(Complex<T> z) {
  const T large = larger_part(z);
  const T small = minimum(abs(z.re), abs(z.im));
  if (large > T{0.5} && large < 2) return log1p((large - 1) * (large + 1) + small * small) / 2;
  const T scale = safe_scale(large);
  return log(abs(scaled(z, scale))) - exponent(scale) * ln2<T>();
}

AFX_COMPLEX log(Complex<T> z) { return {log_of_size(z), atan2(z.im, z.re)}; }

AFX_COMPLEX log1p(Complex<T> z) {
  if (!(abs(z) < T{0.5})) return log(Complex<T>{1 + z.re, z.im});
  return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
}

/// The whole part of the power is applied exactly.
AFX_COMPLEX exp2(Complex<T> z) {
  const T whole = isfinite(z.re) ? round(z.re) : T{0};
  return scalbn(exp(scaled(Complex<T>{z.re - whole, z.im}, ln2<T>())), Complex<T>{whole, 0});
}

AFX_COMPLEX log2(Complex<T> z) { return scaled(log(z), static_cast<T>(1.4426950408889634)); }
AFX_COMPLEX log10(Complex<T> z) { return scaled(log(z), static_cast<T>(0.4342944819032518)); }

AFX_COMPLEX whole_power(Complex<T> z, u32 n) {
  Complex<T> result{1, 0};
  for (; n != 0; n >>= 1) {
    if ((n & 1) != 0) result = multiply(result, z);
    z = square(z);
  }
  return result;
}

AFX_COMPLEX pow(Complex<T> z, Complex<T> w) {
  if (w.im == 0 && abs(w.re) < 100 && w.re == trunc(w.re)) { // Small whole powers stay exact.
    const auto n = static_cast<u32>(abs(w.re));
    const Complex<T> power = whole_power(z, n);
    if (w.re >= 0) return power;
    const bool is_normal = isfinite(power) && larger_part(power) >= least_normal<T>();
    const Complex<T> inverse = divide(Complex<T>{1, 0}, is_normal ? power : z);
    return is_normal || !isfinite(inverse) ? inverse : whole_power(inverse, n);
  }
  if (z.re == 0 && z.im == 0 && w.re > 0) return {0, 0};
  return exp(multiply(w, log(z)));
}

AFX_COMPLEX sinh(Complex<T> z) {
  const Complex<T> turn{cos(z.im), sin(z.im)};
  if (abs(z.re) > exp_limit<T>())
    return times_large_exp(Complex<T>{sign(z.re) * turn.re, turn.im}, abs(z.re), T{0.5});
  return {sinh(z.re) * turn.re, times_or_zero(cosh(z.re), turn.im)};
}

AFX_COMPLEX cosh(Complex<T> z) {
  const Complex<T> turn{cos(z.im), sin(z.im)};
  if (abs(z.re) > exp_limit<T>())
    return times_large_exp(Complex<T>{turn.re, sign(z.re) * turn.im}, abs(z.re), T{0.5});
  return {cosh(z.re) * turn.re, times_or_zero(sinh(z.re), turn.im)};
}

AFX_COMPLEX tanh(Complex<T> z) {
  if (isinf(z.re) && !isfinite(z.im)) return {sign(z.re), 0};
  const T sine = sin(z.im);
  const T cosine = cos(z.im);
  if (abs(z.re) > 20) return {copysign(T{1}, z.re), 4 * sine * cosine * exp(-2 * abs(z.re))};
  const T rise = sinh(z.re);
  const T scale = rise * rise + cosine * cosine;
  return {rise * cosh(z.re) / scale, sine * cosine / scale};
}

AFX_COMPLEX sin(Complex<T> z) { return over_i(sinh(times_i(z))); }
AFX_COMPLEX cos(Complex<T> z) { return cosh(times_i(z)); }
AFX_COMPLEX tan(Complex<T> z) { return over_i(tanh(times_i(z))); }

/// Whether 1 is lost beside z * z, so that an inverse function equals its asymptote.
template <class T> AFX_INLINE bool is_far(Complex<T> z) { return larger_part(z) > T{0x1p30}; }

// The inverse functions follow Kahan (1987), through the square roots of 1 - z and 1 + z.
AFX_COMPLEX asin(Complex<T> z) {
  if (is_far(z)) return {atan2(z.re, abs(z.im)), copysign(log_of_size(z) + ln2<T>(), z.im)};
  const Complex<T> a = sqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> b = sqrt(Complex<T>{1 + z.re, z.im});
  return {atan2(z.re, multiply(a, b).re), asinh(multiply(conj(a), b).im)};
}

AFX_COMPLEX acos(Complex<T> z) {
  if (is_far(z)) return {atan2(abs(z.im), z.re), -copysign(log_of_size(z) + ln2<T>(), z.im)};
  const Complex<T> a = sqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> b = sqrt(Complex<T>{1 + z.re, z.im});
  return {2 * atan2(a.re, b.re), asinh(multiply(conj(b), a).im)};
}

AFX_COMPLEX acosh(Complex<T> z) {
  const Complex<T> angle = acos(z);
  return {abs(angle.im), copysign(angle.re, z.im)};
}

/// Half of log((1 + z) / (1 - z)). A difference of two logarithms would lose a small real part.
AFX_COMPLEX atanh(Complex<T> z) {
  if (is_far(z)) {
    const Complex<T> inverse = isinf(z) ? Complex<T>{0, 0} : divide(Complex<T>{1, 0}, z);
    return {copysign(inverse.re, z.re),
            copysign(static_cast<T>(1.5707963267948966), z.im) + inverse.im};
  }
  const T x = abs(z.re);
  const T gap = square(1 - x) + square(z.im);
  const T size =
      gap < T{0x1p-60} ? (ln2<T>() - log(hypot(1 - x, z.im))) / 2 : log1p(4 * x / gap) / 4;
  return {copysign(size, z.re), atan2(2 * z.im, (1 - x) * (1 + x) - square(z.im)) / 2};
}

AFX_COMPLEX asinh(Complex<T> z) { return over_i(asin(times_i(z))); }
AFX_COMPLEX atan(Complex<T> z) { return over_i(atanh(times_i(z))); }

AFX_COMPLEX chain_multiply(Complex<T> z, Complex<T> w) {
  return equal(z, {}) || equal(w, {}) ? Complex<T>{} : multiply(z, w);
}
AFX_COMPLEX chain_divide(Complex<T> z, Complex<T> w) {
  return equal(z, {}) || isinf(w) ? Complex<T>{} : divide(z, w);
}

/// `x + iy` from the real parts of both. A multiplication by i would turn an infinity into NaN.
template <class T> AFX_INLINE Complex<T> join_parts(Complex<T> x, Complex<T> y) {
  return {x.re, y.re};
}

} // namespace afx::prelude
