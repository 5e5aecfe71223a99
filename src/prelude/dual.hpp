#pragma once

// The derivatives of a user's function. Its text is compiled again with dual numbers in the place
// of float and double. They nest, for a derivative of any order.

#include "prelude/complex.hpp"
#include "prelude/user.hpp"

namespace afx::prelude::user {
namespace std {

template <bool Condition, class T> struct Only {};
template <class T> struct Only<true, T> {
  using Type = T;
};

template <class T> struct Dual;
template <class T> constexpr bool is_dual = false;
template <class T> constexpr bool is_dual<Dual<T>> = true;

/// The type of a function of two numbers, of which one at least is dual.
template <class A, class B> struct DualOf : Only<is_dual<B>, B> {};
template <class T, class B> struct DualOf<Dual<T>, B> : Only<true, Dual<T>> {};

template <class T> AFX_INLINE constexpr bool is_nought(T x) {
  if constexpr (is_dual<T>) return is_nought(x.value) && is_nought(x.slope);
  else return x == 0;
}

/// A slope of zero stays zero, whatever it meets.
template <class T> AFX_INLINE constexpr T chained(T slope, T factor) {
  return is_nought(slope) || is_nought(factor) ? T(0) : slope * factor;
}

template <class T> struct Dual {
  Dual() = default;
  constexpr Dual(T own, T rate) : value(own), slope(rate) {}
  template <class U, class = typename Only<!is_dual<U>, U>::Type>
  constexpr Dual(U constant) : value(static_cast<T>(constant)), slope(0) {}

  template <class U, class = typename Only<!is_dual<U>, U>::Type>
  constexpr explicit operator U() const {
    return static_cast<U>(value);
  }

  friend constexpr Dual operator+(Dual x) { return x; }
  friend constexpr Dual operator-(Dual x) { return {-x.value, -x.slope}; }
  friend constexpr Dual operator+(Dual x, Dual y) { return {x.value + y.value, x.slope + y.slope}; }
  friend constexpr Dual operator-(Dual x, Dual y) { return {x.value - y.value, x.slope - y.slope}; }
  friend constexpr Dual operator*(Dual x, Dual y) {
    return {x.value * y.value, chained(x.slope, y.value) + chained(y.slope, x.value)};
  }
  friend constexpr Dual operator/(Dual x, Dual y) {
    const T quotient = x.value / y.value;
    return {quotient, chained(x.slope - chained(y.slope, quotient), 1 / y.value)};
  }

#define AFX_ASSIGNMENT(symbol)                                                                     \
  constexpr Dual& operator symbol##=(Dual y) { return *this = *this symbol y; }
#define AFX_COMPARISON(symbol)                                                                     \
  friend constexpr bool operator symbol(Dual x, Dual y) { return x.value symbol y.value; }

  // clang-format off
  AFX_ASSIGNMENT(+) AFX_ASSIGNMENT(-) AFX_ASSIGNMENT(*) AFX_ASSIGNMENT(/)
  AFX_COMPARISON(==) AFX_COMPARISON(!=) AFX_COMPARISON(<) AFX_COMPARISON(<=) AFX_COMPARISON(>)
  AFX_COMPARISON(>=)

  constexpr Dual& operator++() { return *this += 1; }
  // clang-format on
  constexpr Dual& operator--() { return *this -= 1; }
  constexpr Dual operator++(int) { return Dual(++*this - 1); }
  constexpr Dual operator--(int) { return Dual(--*this + 1); }

  T value;
  T slope;
};

template <class T> AFX_INLINE T polygamma(int order, T x) {
  if constexpr (is_dual<T>)
    return {polygamma(order, x.value), chained(x.slope, polygamma(order + 1, x.value))};
  else return prelude::polygamma(static_cast<T>(order), x);
}

// In a slope, x and y are the operands and z is the result.
#define AFX_DUAL_1(name, slope_by_x)                                                               \
  template <class T> AFX_INLINE Dual<T> name(Dual<T> operand) {                                    \
    const T x = operand.value;                                                                     \
    const T z = name(x);                                                                           \
    return {z, chained(operand.slope, static_cast<T>(slope_by_x))};                                \
  }
#define AFX_DUAL_2(name, slope_by_x, slope_by_y)                                                   \
  template <class A, class B> AFX_INLINE typename DualOf<A, B>::Type name(A a, B b) {              \
    const typename DualOf<A, B>::Type first = a;                                                   \
    const typename DualOf<A, B>::Type second = b;                                                  \
    using T = decltype(first.value);                                                               \
    const T x = first.value;                                                                       \
    const T y = second.value;                                                                      \
    const T z = name(x, y);                                                                        \
    return {z, chained(first.slope, static_cast<T>(slope_by_x)) +                                  \
                   chained(second.slope, static_cast<T>(slope_by_y))};                             \
  }
#define AFX_DUAL_TEST(name)                                                                        \
  template <class T> AFX_INLINE bool name(Dual<T> x) { return name(x.value); }

// clang-format off
AFX_DUAL_1(floor, 0) AFX_DUAL_1(ceil, 0) AFX_DUAL_1(trunc, 0) AFX_DUAL_1(rint, 0)
AFX_DUAL_1(round, 0)
AFX_DUAL_1(abs,    (x > 0) - (x < 0))
AFX_DUAL_1(fabs,   (x > 0) - (x < 0))
AFX_DUAL_1(sqrt,   1 / (2 * z))
AFX_DUAL_1(cbrt,   1 / (3 * z * z))
AFX_DUAL_1(exp,    z)
AFX_DUAL_1(exp2,   z * ln2<double>())
AFX_DUAL_1(expm1,  exp(x))
AFX_DUAL_1(log,    1 / x)
AFX_DUAL_1(log2,   1 / (x * ln2<double>()))
AFX_DUAL_1(log10,  1 / (x * log(10.0)))
AFX_DUAL_1(log1p,  1 / (1 + x))
AFX_DUAL_1(sin,    cos(x))
AFX_DUAL_1(cos,    -sin(x))
AFX_DUAL_1(tan,    1 + z * z)
AFX_DUAL_1(asin,   1 / sqrt((1 - x) * (1 + x)))
AFX_DUAL_1(acos,   -1 / sqrt((1 - x) * (1 + x)))
AFX_DUAL_1(atan,   1 / (1 + x * x))
AFX_DUAL_1(sinh,   cosh(x))
AFX_DUAL_1(cosh,   sinh(x))
AFX_DUAL_1(tanh,   1 / (cosh(x) * cosh(x)))
AFX_DUAL_1(asinh,  1 / hypot(x, T(1)))
AFX_DUAL_1(acosh,  1 / (sqrt(x - 1) * sqrt(x + 1)))
AFX_DUAL_1(atanh,  1 / ((1 - x) * (1 + x)))
AFX_DUAL_1(erf,    1.1283791670955126 * exp(-x * x))
AFX_DUAL_1(erfc,   -1.1283791670955126 * exp(-x * x))
AFX_DUAL_1(lgamma, polygamma(0, x))
AFX_DUAL_1(tgamma, z * polygamma(0, x))

AFX_DUAL_2(pow,       chained(y, pow(x, y - 1)),       chained(z, log(x)))
AFX_DUAL_2(hypot,     chained(x, 1 / z),               chained(y, 1 / z))
AFX_DUAL_2(atan2,     y / hypot(x, y) / hypot(x, y),   -x / hypot(x, y) / hypot(x, y))
AFX_DUAL_2(fmod,      1,                               -rint((x - z) / y))
AFX_DUAL_2(fmin,      x == y ? 0.5 : z == x,           x == y ? 0.5 : z == y)
AFX_DUAL_2(fmax,      x == y ? 0.5 : z == x,           x == y ? 0.5 : z == y)
AFX_DUAL_2(copysign,  signbit(x) == signbit(y) ? 1 : -1, 0)
AFX_DUAL_2(nextafter, 1,                               0)

AFX_DUAL_TEST(isnan) AFX_DUAL_TEST(isinf) AFX_DUAL_TEST(isfinite) AFX_DUAL_TEST(signbit)

template <class A, class B, class C>
AFX_INLINE auto fma(A x, B y, C z) -> typename DualOf<decltype(x * y), C>::Type {
  // clang-format on
  return x * y + z;
}

} // namespace std

/// An operand as a dual number. Each bit of `levels` says whether one level differentiates by it.
template <class D, class T> AFX_INLINE D seeded(T x, unsigned levels) {
  if constexpr (is_dual<D>) return D(seeded<decltype(D::value)>(x, levels >> 1), levels & 1);
  else return x;
}

/// The derivative by all the levels.
template <class T> AFX_INLINE auto mixed_slope(T x) {
  if constexpr (is_dual<T>) return mixed_slope(x.slope);
  else return x;
}

} // namespace afx::prelude::user
