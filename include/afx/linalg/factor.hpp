#pragma once

// Factorizations. They are lazy like everything else, so a LinalgError is thrown by the first read
// that depends on the failed result, or by check().

#include <afx/expr/array.hpp>

#include <array>
#include <tuple>

namespace afx {

namespace detail {

/// Integers are factored as double, and the half types as float.
constexpr DType solver_type(DType type) {
  if (is_half(type)) return DType::float32;
  return is_inexact(type) ? type : DType::float64;
}

std::array<Value, 3> lu_factors(Value a);
std::array<Value, 2> qr_factors(Value a);
std::array<Value, 3> svd_factors(Value a);
std::array<Value, 2> eigh_factors(Value a);
Value cholesky_factor(Value a);
Value solution(Value a, Value b);
Value inverse(Value a);
Value determinant(Value a);

template <class X>
concept MatrixLike = ArrayLike<X> && is_assignable(kind_of<X>, Kind::matrix);

/// A factor of an X, whose rank differs from that of X by `Change`.
template <class X, int Change = 0, DType D = solver_type(type_of<X>)> auto factor(Value& value) {
  return detail::wrap<D, with_rank_changed(kind_of<X>, Change)>(std::move(value));
}

/// Singular values or eigenvalues.
template <class X> auto spectrum(Value& value) {
  return detail::factor<X, -1, real_type(solver_type(type_of<X>))>(value);
}

} // namespace detail

/// `auto [P, L, U] = lu(A)`, with A = P L U. A singular matrix has factors too.
template <detail::MatrixLike X> auto lu(X&& a) {
  auto [p, l, u] = detail::lu_factors(detail::value_of(std::forward<X>(a)));
  return std::tuple{detail::factor<X>(p), detail::factor<X>(l), detail::factor<X>(u)};
}

/// `auto [Q, R] = qr(A)`, thin.
template <detail::MatrixLike X> auto qr(X&& a) {
  auto [q, r] = detail::qr_factors(detail::value_of(std::forward<X>(a)));
  return std::tuple{detail::factor<X>(q), detail::factor<X>(r)};
}

/// `auto [U, s, Vt] = svd(A)`, thin, with s descending.
template <detail::MatrixLike X> auto svd(X&& a) {
  auto [u, s, vt] = detail::svd_factors(detail::value_of(std::forward<X>(a)));
  return std::tuple{detail::factor<X>(u), detail::spectrum<X>(s), detail::factor<X>(vt)};
}

/// `auto [w, V] = eigh(A)`, with w ascending. The lower triangle defines A.
template <detail::MatrixLike X> auto eigh(X&& a) {
  auto [w, v] = detail::eigh_factors(detail::value_of(std::forward<X>(a)));
  return std::tuple{detail::spectrum<X>(w), detail::factor<X>(v)};
}

/// The lower-triangular L with A = L L^H. The lower triangle defines A.
template <detail::MatrixLike X> auto cholesky(X&& a) {
  detail::Value l = detail::cholesky_factor(detail::value_of(std::forward<X>(a)));
  return detail::factor<X>(l);
}

/// The x with A x = b, for a square A. It has the kind of b.
template <detail::MatrixLike X, ArrayLike Y> auto solve(X&& a, Y&& b) {
  constexpr auto type =
      detail::solver_type(detail::promote(detail::type_of<X>, detail::type_of<Y>));
  return detail::wrap<type, detail::kind_of<Y>>(
      detail::solution(detail::value_of(std::forward<X>(a)), detail::value_of(std::forward<Y>(b))));
}

template <detail::MatrixLike X> auto inv(X&& a) {
  detail::Value inverse = detail::inverse(detail::value_of(std::forward<X>(a)));
  return detail::factor<X>(inverse);
}

template <detail::MatrixLike X> auto det(X&& a) {
  detail::Value determinant = detail::determinant(detail::value_of(std::forward<X>(a)));
  return detail::factor<X, -2>(determinant);
}

} // namespace afx
