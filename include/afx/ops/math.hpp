#pragma once

// Elementwise functions. Each takes arrays of any kind and plain numbers, and broadcasts.

#include <afx/expr/expression.hpp>

#include <utility>

#define AFX_UNARY(name)                                                                            \
  template <ArrayLike X> auto name(X&& x) {                                                        \
    return detail::elementwise<detail::Op::name>(std::forward<X>(x));                              \
  }

#define AFX_BINARY(name)                                                                           \
  template <class X, class Y>                                                                      \
    requires detail::Operands<X, Y>                                                                \
  auto name(X&& x, Y&& y) {                                                                        \
    return detail::elementwise<detail::Op::name>(std::forward<X>(x), std::forward<Y>(y));          \
  }

namespace afx {

// clang-format off
AFX_BINARY(add) AFX_BINARY(subtract) AFX_BINARY(multiply) AFX_BINARY(divide) AFX_BINARY(pow)
AFX_BINARY(fmod) AFX_BINARY(floor_divide) AFX_BINARY(mod) AFX_BINARY(minimum) AFX_BINARY(maximum)
AFX_UNARY(negative) AFX_UNARY(square) AFX_UNARY(sign) AFX_UNARY(abs)
AFX_UNARY(conj) AFX_UNARY(real) AFX_UNARY(imag)
AFX_UNARY(floor) AFX_UNARY(ceil) AFX_UNARY(trunc) AFX_UNARY(round)

AFX_BINARY(equal) AFX_BINARY(not_equal) AFX_BINARY(less) AFX_BINARY(less_equal)
AFX_BINARY(greater) AFX_BINARY(greater_equal)
AFX_UNARY(isnan) AFX_UNARY(isinf) AFX_UNARY(isfinite) AFX_UNARY(signbit)

AFX_BINARY(logical_and) AFX_BINARY(logical_or) AFX_BINARY(logical_xor) AFX_UNARY(logical_not)
AFX_BINARY(bitwise_and) AFX_BINARY(bitwise_or) AFX_BINARY(bitwise_xor) AFX_UNARY(bitwise_invert)
AFX_BINARY(bitwise_left_shift) AFX_BINARY(bitwise_right_shift)

AFX_UNARY(sqrt) AFX_UNARY(cbrt) AFX_UNARY(exp) AFX_UNARY(exp2) AFX_UNARY(expm1)
AFX_UNARY(log) AFX_UNARY(log2) AFX_UNARY(log10) AFX_UNARY(log1p) AFX_BINARY(logaddexp)
AFX_UNARY(sin) AFX_UNARY(cos) AFX_UNARY(tan) AFX_UNARY(asin) AFX_UNARY(acos) AFX_UNARY(atan)
AFX_UNARY(sinh) AFX_UNARY(cosh) AFX_UNARY(tanh) AFX_UNARY(asinh) AFX_UNARY(acosh) AFX_UNARY(atanh)
AFX_BINARY(atan2) AFX_BINARY(hypot) AFX_BINARY(copysign) AFX_BINARY(nextafter)
AFX_UNARY(erf) AFX_UNARY(erfc) AFX_UNARY(erfinv) AFX_UNARY(lgamma) AFX_UNARY(tgamma)
AFX_UNARY(sigmoid)

/// Converts the elements. A float truncates towards zero and saturates; NaN gives 0.
template <Element U, ArrayLike X> auto cast(X&& x) {
  return detail::expression<detail::Op::cast, detail::dtype_of<U>, detail::kind_of<X>>(
      std::forward<X>(x));
}
// clang-format on

/// `x` where the condition holds, else `y`.
template <class C, class X, class Y>
  requires detail::Operands<C, X, Y>
auto where(C&& condition, X&& x, Y&& y) {
  return detail::elementwise<detail::Op::where>(std::forward<C>(condition), std::forward<X>(x),
                                                std::forward<Y>(y));
}

/// `x * y + z` with one rounding.
template <class X, class Y, class Z>
  requires detail::Operands<X, Y, Z>
auto fma(X&& x, Y&& y, Z&& z) {
  return detail::elementwise<detail::Op::fma>(std::forward<X>(x), std::forward<Y>(y),
                                              std::forward<Z>(z));
}

template <ArrayLike X, detail::Arithmetic Low, detail::Arithmetic High>
auto clip(X&& x, Low&& low, High&& high) {
  return afx::minimum(afx::maximum(std::forward<X>(x), std::forward<Low>(low)),
                      std::forward<High>(high));
}

template <ArrayLike X> auto positive(X&& x) {
  return afx::cast<detail::ElementOf<X>>(std::forward<X>(x));
}

template <class X, class Y>
  requires detail::Operands<X, Y>
auto remainder(X&& x, Y&& y) {
  return afx::mod(std::forward<X>(x), std::forward<Y>(y));
}

template <ArrayLike X> auto reciprocal(X&& x) { return afx::divide(1, std::forward<X>(x)); }

} // namespace afx

#undef AFX_UNARY
#undef AFX_BINARY
