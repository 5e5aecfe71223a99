#pragma once

// Elementwise functions that are composed from those of math.hpp.

#include <afx/ops/math.hpp>
#include <afx/ops/reduce.hpp>

namespace afx {

namespace detail {

enum class Composed : std::uint8_t {
  angle,
  deg2rad,
  rad2deg,
  rsqrt,
  sinc,
  mantissa,
  binary_exponent,
  fraction
};
Value composed(Composed function, const Value& x);
Value times_power_of_two(const Value& x, const Source& power);
/// Op::minimum or Op::maximum, of the operands that are not NaN.
Value extreme_of_numbers(Op op, const Source& x, const Source& y);
Value with_finite_values(const Value& x, double nan, std::optional<double> posinf,
                         std::optional<double> neginf);
Value joined_parts(DType type, const Source& real, const Source& imaginary);
Value are_equal(const Value& x, const Value& y, bool equal_nan);

template <class T> constexpr DType floating_type_of() {
  static_assert(!is_complex(dtype_of<T>),
                "afx: the operation is not defined on this element type; write cast<T>(x)");
  return inexact_type(dtype_of<T>);
}

template <Op O, class X, class Y> auto extreme_of_numbers(const X& x, const Y& y) {
  using Result = decltype(detail::elementwise<O>(x, y));
  detail::require_no_column(info(O).name, x, y);
  return detail::like<Result>(
      detail::extreme_of_numbers(O, detail::source_of(x), detail::source_of(y)));
}

} // namespace detail

#define AFX_COMPOSED(name, type)                                                                   \
  template <Element T, detail::Kind K> auto name(const BasicArray<T, K>& x) {                      \
    return detail::wrap<detail::type, K>(                                                          \
        detail::composed(detail::Composed::name, detail::value_of(x)));                            \
  }

// clang-format off
/// Of a complex number, from -pi to pi.
AFX_COMPOSED(angle, real_type(detail::inexact_type(detail::dtype_of<T>)))
AFX_COMPOSED(deg2rad, floating_type_of<T>())
AFX_COMPOSED(rad2deg, floating_type_of<T>())
/// 1 / sqrt(x)
AFX_COMPOSED(rsqrt, inexact_type(detail::dtype_of<T>))
/// sin(pi x) / (pi x)
AFX_COMPOSED(sinc, mean_type(detail::dtype_of<T>))

#undef AFX_COMPOSED

/// `auto [m, e] = frexp(x)`: x is m * 2^e, with 0.5 <= |m| < 1 if x is finite and not zero.
template <Element T, detail::Kind K> auto frexp(const BasicArray<T, K>& x) {
  // clang-format on
  const detail::Value value = detail::value_of(x);
  return std::pair(
      detail::wrap<detail::floating_type_of<T>(), K>(
          detail::composed(detail::Composed::mantissa, value)),
      detail::like<int, K>(detail::composed(detail::Composed::binary_exponent, value)));
}

/// x * 2^power
template <Element T, detail::Kind K, detail::Arithmetic P>
  requires detail::Integer<detail::ElementOf<P>>
auto ldexp(const BasicArray<T, K>& x, const P& power) {
  return detail::wrap<detail::floating_type_of<T>(), detail::common_kind(K, detail::kind_of<P>)>(
      detail::times_power_of_two(detail::value_of(x), detail::source_of(power)));
}

/// `auto [fraction, whole] = modf(x)`. Both have the sign of x.
template <Element T, detail::Kind K> auto modf(const BasicArray<T, K>& x) {
  using Part = BasicArray<detail::TypeOf<detail::floating_type_of<T>()>, K>;
  return std::pair<Part, Part>(
      detail::like<Part>(detail::composed(detail::Composed::fraction, detail::value_of(x))),
      afx::trunc(afx::cast<typename Part::value_type>(x)));
}

/// As minimum and maximum, but NaN only where both are.
template <class X, class Y>
  requires detail::Operands<X, Y>
auto fmin(const X& x, const Y& y) {
  return detail::extreme_of_numbers<detail::Op::minimum>(x, y);
}
template <class X, class Y>
  requires detail::Operands<X, Y>
auto fmax(const X& x, const Y& y) {
  return detail::extreme_of_numbers<detail::Op::maximum>(x, y);
}

/// The infinities become by default the greatest and the least finite value.
template <Element T, detail::Kind K>
auto nan_to_num(const BasicArray<T, K>& x, double nan = 0, std::optional<double> posinf = {},
                std::optional<double> neginf = {}) {
  return detail::like<T, K>(detail::with_finite_values(detail::value_of(x), nan, posinf, neginf));
}

/// Unlike in `real + 1i * imaginary`, an infinity in one part leaves the other alone.
template <class X, class Y>
  requires detail::Operands<X, Y>
auto make_complex(const X& real, const Y& imaginary) {
  using Part = decltype(afx::hypot(real, imaginary));
  constexpr detail::DType type = detail::complex_type(detail::type_of<Part>);
  detail::require_no_column("make_complex", real, imaginary);
  return detail::wrap<type, detail::kind_of<Part>>(
      detail::joined_parts(type, detail::source_of(real), detail::source_of(imaginary)));
}

/// Whether they have one shape and equal elements.
template <Element T, detail::Kind K, Element U, detail::Kind L>
Scalar<bool> array_equal(const BasicArray<T, K>& x, const BasicArray<U, L>& y,
                         bool equal_nan = false) {
  return detail::like<Scalar<bool>>(
      detail::are_equal(detail::value_of(x), detail::value_of(y), equal_nan));
}

} // namespace afx
