#pragma once

#include <afx/expr/array.hpp>
#include <afx/ops/axes.hpp>
#include <afx/ops/reduce.hpp>

namespace afx {

namespace detail {

/// NumPy's matmul.
Value product(Value a, Value b);
Value outer_product(Value a, Value b);
/// The sum of a * b over the chosen axes, which must have the same extents in both.
Value inner_product(const char* name, Value a, Value b, bool conjugate, const Over& over);
Value diagonal_sum(Value a);

template <Kind Left, Kind Right> constexpr void require_product() {
  if constexpr (Left >= Kind::array || Right >= Kind::array)
    static_assert(Left < Kind::array && Right < Kind::array,
                  "afx: `*` between an Array and a Matrix or Vector is ambiguous; "
                  "write .array() or .matrix(), or multiply(a, b) or matmul(a, b)");
  else if constexpr (Left == Right)
    static_assert(Left == Kind::matrix, "afx: Vector * Vector is ambiguous; "
                                        "write dot(v, w), v * w.t() or multiply(v, w)");
  else
    static_assert((Left == Kind::vector) == (Right == Kind::row),
                  "afx: the vector faces the wrong way; write v.t() * A or A * v");
}

constexpr Kind product_kind(Kind left, Kind right) {
  if (left >= Kind::array || right >= Kind::array) return Kind::array;
  if (left == Kind::matrix) return right == Kind::matrix ? Kind::matrix : Kind::vector;
  if (right == Kind::matrix) return left;
  return left == Kind::vector && right == Kind::row ? Kind::matrix : Kind::scalar;
}

template <class X, class Y> inline constexpr DType common_type = promote(type_of<X>, type_of<Y>);

template <class X, class Y, class... As>
auto inner(const char* name, bool conjugate, X&& x, Y&& y, const As&... over) {
  return detail::wrap<common_type<X, Y>, reduced_kind<As...>(common_kind(kind_of<X>, kind_of<Y>))>(
      detail::inner_product(name, detail::value_of(std::forward<X>(x)),
                            detail::value_of(std::forward<Y>(y)), conjugate,
                            detail::over(over...)));
}

} // namespace detail

/// The matrix product, on any kind. Leading axes are a batch, and broadcast.
template <ArrayLike X, ArrayLike Y> auto matmul(X&& x, Y&& y) {
  using detail::Kind;
  constexpr bool is_outer = detail::kind_of<X> == Kind::vector && detail::kind_of<Y> == Kind::row;
  constexpr Kind kind = detail::product_kind(detail::kind_of<X>, detail::kind_of<Y>);
  return detail::wrap<detail::common_type<X, Y>, kind>(
      (is_outer ? detail::outer_product : detail::product)(detail::value_of(std::forward<X>(x)),
                                                           detail::value_of(std::forward<Y>(y))));
}

/// Each element of x times each element of y.
template <ArrayLike X, ArrayLike Y> auto outer(X&& x, Y&& y) {
  using detail::Kind;
  constexpr bool has_array = detail::kind_of<X> >= Kind::array || detail::kind_of<Y> >= Kind::array;
  return detail::wrap<detail::common_type<X, Y>, has_array ? Kind::array : Kind::matrix>(
      detail::outer_product(detail::value_of(std::forward<X>(x)),
                            detail::value_of(std::forward<Y>(y))));
}

/// The sum of x * y: of two vectors, or over the given axes.
template <ArrayLike X, ArrayLike Y, class... As>
  requires detail::OverArguments<As...>
auto dot(X&& x, Y&& y, As... over) {
  static_assert(!detail::is_complex(detail::common_type<X, Y>),
                "afx: dot of complex vectors is ambiguous; write vdot (conjugates x) or dotu");
  return detail::inner("dot", false, std::forward<X>(x), std::forward<Y>(y), over...);
}

/// As dot, conjugating neither operand.
template <ArrayLike X, ArrayLike Y, class... As>
  requires detail::OverArguments<As...>
auto dotu(X&& x, Y&& y, As... over) {
  return detail::inner("dotu", false, std::forward<X>(x), std::forward<Y>(y), over...);
}

/// The sum of conj(x) * y: over all elements, or over the given axes.
template <ArrayLike X, ArrayLike Y, class... As>
  requires detail::OverArguments<As...>
auto vdot(X&& x, Y&& y, As... over) {
  return detail::inner("vdot", true, std::forward<X>(x), std::forward<Y>(y), over...);
}

/// The sum of the diagonal of the last two axes.
template <ArrayLike X> auto trace(X&& x) {
  return detail::wrap<detail::total_type(detail::type_of<X>),
                      detail::with_rank_changed(detail::kind_of<X>, -2)>(
      detail::diagonal_sum(detail::value_of(std::forward<X>(x))));
}

} // namespace afx
