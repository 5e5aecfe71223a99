#pragma once

#include <afx/expr/expression.hpp>
#include <afx/expr/slice.hpp>
#include <afx/linalg/product.hpp>

#include <utility>

namespace afx {

namespace detail {

/// `x = apply(x)`, which must keep the shape of x. A temporary slice writes through.
template <class X, class Apply> decltype(auto) update(X&& x, Apply apply) {
  if constexpr (is_slice<std::remove_cvref_t<X>>) {
    std::forward<X>(x) = apply(x);
  } else if constexpr (std::is_lvalue_reference_v<X>) {
    static_assert(!std::is_base_of_v<ReadOnly, std::remove_cvref_t<X>>,
                  "afx: borrowed memory is never written; assign it to an Array first");
    require_same_element<decltype(apply(x)), ElementOf<X>>();
    // The old value must be released before the assignment, so that its buffer can be reused.
    Value result = detail::with_shape(detail::value_of(apply(x)), x.shape());
    Access::handle(x).assign(std::move(result));
    return (x);
  } else {
    static_assert(never<X>, "afx: this assigns to a temporary; write to a variable, or to x(...)");
  }
}

} // namespace detail

#define AFX_UNARY(symbol, name)                                                                    \
  template <ArrayLike X> auto operator symbol(X&& x) {                                             \
    return detail::elementwise<detail::Op::name>(std::forward<X>(x));                              \
  }

#define AFX_BINARY(symbol, name)                                                                   \
  template <class X, class Y>                                                                      \
    requires detail::Operands<X, Y>                                                                \
  auto operator symbol(X&& x, Y&& y) {                                                             \
    return detail::elementwise<detail::Op::name>(std::forward<X>(x), std::forward<Y>(y));          \
  }

#define AFX_COMPOUND(symbol)                                                                       \
  template <ArrayLike X, detail::Arithmetic Y> decltype(auto) operator symbol##=(X&& x, Y&& y) {   \
    return detail::update(std::forward<X>(x),                                                      \
                          [&](const auto& old) { return old symbol std::forward<Y>(y); });         \
  }                                                                                                \
  template <Element T, ArrayLike Y> T& operator symbol##=(T & number, const Y& /*y*/) {            \
    static_assert(detail::never<T>, "afx: reading an array waits for the device; write t " #symbol \
                                    "= x.item(), or make t a Scalar");                             \
    return number;                                                                                 \
  }

/// Elementwise on Arrays, and with a number or a Scalar. Otherwise the matrix product.
template <class X, class Y>
  requires detail::Operands<X, Y>
auto operator*(X&& x, Y&& y) {
  using detail::Kind;
  constexpr Kind left = detail::kind_of<X>;
  constexpr Kind right = detail::kind_of<Y>;
  if constexpr (left == Kind::scalar || right == Kind::scalar ||
                (left == Kind::array && right == Kind::array)) {
    return detail::elementwise<detail::Op::multiply>(std::forward<X>(x), std::forward<Y>(y));
  } else {
    detail::require_product<left, right>();
    return afx::matmul(std::forward<X>(x), std::forward<Y>(y));
  }
}

template <class X, class Y>
  requires detail::Operands<X, Y>
auto operator/(X&& x, Y&& y) {
  static_assert(detail::kind_of<X> != detail::Kind::matrix ||
                    detail::kind_of<Y> != detail::Kind::matrix,
                "afx: Matrix / Matrix is ambiguous; write solve(B, A) or divide(A, B)");
  return detail::elementwise<detail::Op::divide>(std::forward<X>(x), std::forward<Y>(y));
}

template <ArrayLike X> detail::ArrayOf<X> operator+(X&& x) { return std::forward<X>(x); }

// clang-format off
AFX_UNARY(-, negative) AFX_UNARY(!, logical_not) AFX_UNARY(~, bitwise_invert)
AFX_BINARY(+, add) AFX_BINARY(-, subtract) AFX_BINARY(%, fmod)
AFX_BINARY(==, equal) AFX_BINARY(!=, not_equal) AFX_BINARY(<, less) AFX_BINARY(<=, less_equal)
AFX_BINARY(>, greater) AFX_BINARY(>=, greater_equal)
AFX_BINARY(&&, logical_and) AFX_BINARY(||, logical_or)
AFX_BINARY(&, bitwise_and) AFX_BINARY(|, bitwise_or) AFX_BINARY(^, bitwise_xor)
AFX_BINARY(<<, bitwise_left_shift) AFX_BINARY(>>, bitwise_right_shift)

AFX_COMPOUND(+) AFX_COMPOUND(-) AFX_COMPOUND(*) AFX_COMPOUND(/) AFX_COMPOUND(%)
AFX_COMPOUND(&) AFX_COMPOUND(|) AFX_COMPOUND(^) AFX_COMPOUND(<<) AFX_COMPOUND(>>)

#undef AFX_UNARY
#undef AFX_BINARY
#undef AFX_COMPOUND

} // namespace afx
// clang-format on
