#pragma once

// The complex overloads of the operations, with C99's branch cuts.

#include "prelude/ops.hpp"

#define AFX_COMPLEX template <class T> AFX_INLINE Complex<T>

namespace afx::prelude {

template <class T> AFX_INLINE T real(Complex<T> z) { return z.re; }
template <class T> AFX_INLINE T imag(Complex<T> z) { return z.im; }
template <class T> AFX_INLINE T abs(Complex<T> z) { return hypot(z.re, z.im); }
template <class T> AFX_INLINE bool isnan(Complex<T> z) { return isnan(z.re) || isnan(z.im); }
template <class T> AFX_INLINE bool isinf(Complex<T> z) { return isinf(z.re) || isinf(z.im); }
template <class T> AFX_INLINE bool isfinite(Complex<T> z) {
  return isfinite(z.re) && isfinite(z.im);
}
template <class T> AFX_INLINE bool equal(Complex<T> z, Complex<T> w) {
  return z.re == w.re && z.im == w.im;
}
template <class T> AFX_INLINE bool not_equal(Complex<T> z, Complex<T> w) { return !equal(z, w); }

AFX_COMPLEX conj(Complex<T> z) { return {z.re, -z.im}; }
AFX_COMPLEX negative(Complex<T> z) { return {-z.re, -z.im}; }
AFX_COMPLEX round(Complex<T> z) { return {round(z.re), round(z.im)}; }
AFX_COMPLEX scaled(Complex<T> z, T factor) { return {z.re * factor, z.im * factor}; }
AFX_COMPLEX times_i(Complex<T> z) { return {-z.im, z.re}; }
AFX_COMPLEX over_i(Complex<T> z) { return {z.im, -z.re}; }
AFX_COMPLEX add(Complex<T> z, Complex<T> w) { return {z.re + w.re, z.im + w.im}; }
AFX_COMPLEX subtract(Complex<T> z, Complex<T> w) { return {z.re - w.re, z.im - w.im}; }

AFX_COMPLEX multiply(Complex<T> z, Complex<T> w) {
  return {z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

AFX_COMPLEX square(Complex<T> z) { return multiply(z, z); }

/// The exponent of the larger part.
template <class T> AFX_INLINE T exponent(Complex<T> z) {
  return exponent(maximum(abs(z.re), abs(z.im)));
}
AFX_COMPLEX scalbn(Complex<T> z, Complex<T> n) { return {scalbn(z.re, n.re), scalbn(z.im, n.re)}; }

/// Smith's method, which never squares the divisor.
AFX_COMPLEX divide(Complex<T> z, Complex<T> w) {
  if (w.re == 0 && w.im == 0) return {z.re / abs(w.re), z.im / abs(w.re)};
  if (abs(w.re) < abs(w.im)) {
    z = over_i(z);
    w = over_i(w);
  }
  const T ratio = w.im / w.re;
  const T scale = w.re + w.im * ratio;
  return {(z.re + z.im * ratio) / scale, (z.im - z.re * ratio) / scale};
}

AFX_COMPLEX sign(Complex<T> z) {
  const T size = abs(z);
  return size == 0 ? z : Complex<T>{z.re / size, z.im / size};
}

AFX_COMPLEX sqrt(Complex<T> z) {
  if (isinf(z.im)) return {abs(z.im), z.im};
  if (z.re == 0 && z.im == 0) return {0, z.im};
  // Scaling by a power of four keeps the sum below from overflow and underflow.
  const T root = maximum(abs(z.re), abs(z.im)) > 1 ? T{0.5} : T{0x1p20};
  const Complex<T> w = scaled(z, root * root);
  const T large = sqrt((abs(w.re) + abs(w)) / 2) / root;
  const T small = abs(z.im) / (2 * large);
  return z.re >= 0 ? Complex<T>{large, copysign(small, z.im)}
                   : Complex<T>{small, copysign(large, z.im)};
}

/// x * y, in which an exact zero y wins over an infinite x.
template <class T> AFX_INLINE T times_or_zero(T x, T y) {
  return y == 0 ? copysign(T{1}, x) * y : x * y;
}

AFX_COMPLEX exp(Complex<T> z) {
  const T size = exp(z.re);
  return {size * cos(z.im), times_or_zero(size, sin(z.im))};
}

AFX_COMPLEX expm1(Complex<T> z) {
  return {expm1(z.re) * cos(z.im) - 2 * square(sin(z.im / 2)), times_or_zero(exp(z.re), sin(z.im))};
}

AFX_COMPLEX log(Complex<T> z) {
  const T large = maximum(abs(z.re), abs(z.im));
  const T small = minimum(abs(z.re), abs(z.im));
  const bool near_circle = large > T{0.5} && large < 2;
  return {near_circle ? log1p((large - 1) * (large + 1) + small * small) / 2 : log(abs(z)),
          atan2(z.im, z.re)};
}

AFX_COMPLEX log1p(Complex<T> z) {
  if (!(abs(z) < T{0.5})) return log(Complex<T>{1 + z.re, z.im});
  return {log1p(z.re * (2 + z.re) + z.im * z.im) / 2, atan2(z.im, 1 + z.re)};
}

AFX_COMPLEX exp2(Complex<T> z) { return exp(scaled(z, static_cast<T>(0.6931471805599453))); }
AFX_COMPLEX log2(Complex<T> z) { return scaled(log(z), static_cast<T>(1.4426950408889634)); }
AFX_COMPLEX log10(Complex<T> z) { return scaled(log(z), static_cast<T>(0.4342944819032518)); }

AFX_COMPLEX pow(Complex<T> z, Complex<T> w) {
  if (w.im == 0 && abs(w.re) < 100 && w.re == trunc(w.re)) { // Small whole powers stay exact.
    Complex<T> result{1, 0};
    for (auto bits = static_cast<u32>(abs(w.re)); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) result = multiply(result, z);
      z = square(z);
    }
    return w.re < 0 ? divide(Complex<T>{1, 0}, result) : result;
  }
  if (z.re == 0 && z.im == 0 && w.re > 0) return {0, 0};
  return exp(multiply(w, log(z)));
}

AFX_COMPLEX sinh(Complex<T> z) {
  return {sinh(z.re) * cos(z.im), times_or_zero(cosh(z.re), sin(z.im))};
}
AFX_COMPLEX cosh(Complex<T> z) {
  return {cosh(z.re) * cos(z.im), times_or_zero(sinh(z.re), sin(z.im))};
}

AFX_COMPLEX tanh(Complex<T> z) {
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

// The inverse functions follow Kahan (1987), through the square roots of 1 - z and 1 + z.
AFX_COMPLEX asin(Complex<T> z) {
  const Complex<T> a = sqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> b = sqrt(Complex<T>{1 + z.re, z.im});
  return {atan2(z.re, multiply(a, b).re), asinh(multiply(conj(a), b).im)};
}

AFX_COMPLEX acos(Complex<T> z) {
  const Complex<T> a = sqrt(Complex<T>{1 - z.re, -z.im});
  const Complex<T> b = sqrt(Complex<T>{1 + z.re, z.im});
  return {2 * atan2(a.re, b.re), asinh(multiply(conj(b), a).im)};
}

AFX_COMPLEX acosh(Complex<T> z) {
  const Complex<T> angle = acos(z);
  return {abs(angle.im), copysign(angle.re, z.im)};
}

AFX_COMPLEX atanh(Complex<T> z) { return scaled(subtract(log1p(z), log1p(negative(z))), T{0.5}); }
AFX_COMPLEX asinh(Complex<T> z) { return over_i(asin(times_i(z))); }
AFX_COMPLEX atan(Complex<T> z) { return over_i(atanh(times_i(z))); }

/// `x + iy` from the real parts of both. A multiplication by i would turn an infinity into NaN.
template <class T> AFX_INLINE Complex<T> join_parts(Complex<T> x, Complex<T> y) {
  return {x.re, y.re};
}

} // namespace afx::prelude
