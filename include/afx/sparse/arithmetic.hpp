#pragma once

// Arithmetic on sparse matrices. All is lazy but the sum of two with different patterns.

#include <afx/ops/operators.hpp>
#include <afx/sparse/matrix.hpp>

namespace afx {

namespace detail {

Value sparse_product(const Compressed& s, Value x);
Value sparse_product(Value x, const Compressed& s);
Compressed added(const Compressed& a, const Compressed& b);
Compressed sampled(const Compressed& s, Value u, Value v);
Value sums_along(const Compressed& s, Axis axis);
Value diagonal_of(const Compressed& s);

template <class X>
concept Factor = Arithmetic<X> && kind_of<X> == Kind::scalar;
template <class X>
concept DenseFactor = ArrayLike<X> && kind_of<X> != Kind::scalar;

template <Element T> Vector<T> entries_of(const Sparse<T>& s) {
  return detail::like<Vector<T>>(Access::handle(s).values);
}

/// The pattern of s, with other values.
template <Element T, ArrayLike X> auto with_entries(const Sparse<T>& s, X&& values) {
  Compressed parts = Access::handle(s);
  parts.values = detail::value_of(std::forward<X>(values));
  return Sparse<ElementOf<X>>(std::move(parts));
}

} // namespace detail

/// With a vector or a matrix of any kind.
template <Element T, detail::DenseFactor X> auto matmul(const Sparse<T>& s, X&& x) {
  return detail::wrap<detail::common_type<T, X>,
                      detail::product_kind(detail::Kind::matrix, detail::kind_of<X>)>(
      detail::sparse_product(detail::Access::handle(s), detail::value_of(std::forward<X>(x))));
}

template <detail::DenseFactor X, Element T> auto matmul(X&& x, const Sparse<T>& s) {
  return detail::wrap<detail::common_type<T, X>,
                      detail::product_kind(detail::kind_of<X>, detail::Kind::matrix)>(
      detail::sparse_product(detail::value_of(std::forward<X>(x)), detail::Access::handle(s)));
}

template <Element T, detail::DenseFactor X> auto operator*(const Sparse<T>& s, X&& x) {
  detail::require_product<detail::Kind::matrix, detail::kind_of<X>>();
  return afx::matmul(s, std::forward<X>(x));
}

template <detail::DenseFactor X, Element T> auto operator*(X&& x, const Sparse<T>& s) {
  detail::require_product<detail::kind_of<X>, detail::Kind::matrix>();
  return afx::matmul(std::forward<X>(x), s);
}

template <Element T, detail::Factor X> auto operator*(const Sparse<T>& s, const X& factor) {
  return detail::with_entries(s, detail::entries_of(s) * factor);
}
template <detail::Factor X, Element T> auto operator*(const X& factor, const Sparse<T>& s) {
  return s * factor;
}
template <Element T, detail::Factor X> auto operator/(const Sparse<T>& s, const X& divisor) {
  return detail::with_entries(s, detail::entries_of(s) / divisor);
}
template <Element T> Sparse<T> operator-(const Sparse<T>& s) {
  return detail::with_entries(s, -detail::entries_of(s));
}

template <Element T, Element U> auto operator+(const Sparse<T>& a, const Sparse<U>& b) {
  return detail::SparseOf<detail::common_type<T, U>>(
      detail::added(detail::Access::handle(a), detail::Access::handle(b)));
}
template <Element T, Element U> auto operator-(const Sparse<T>& a, const Sparse<U>& b) {
  return a + -b;
}

template <Element T> Scalar<T> sum(const Sparse<T>& s) { return afx::sum(detail::entries_of(s)); }

template <Element T> Vector<T> sum(const Sparse<T>& s, detail::Axis axis) {
  return detail::like<Vector<T>>(detail::sums_along(detail::Access::handle(s), axis));
}

template <Element T> Vector<T> diagonal(const Sparse<T>& s) {
  return detail::like<Vector<T>>(detail::diagonal_of(detail::Access::handle(s)));
}

/// Each entry of s times that element of `u * v.t()`, which is never formed.
template <Element T, detail::MatrixLike U, detail::MatrixLike V>
auto sampled_product(const Sparse<T>& s, U&& u, V&& v) {
  return detail::SparseOf<promote(detail::dtype_of<T>, detail::common_type<U, V>)>(
      detail::sampled(detail::Access::handle(s), detail::value_of(std::forward<U>(u)),
                      detail::value_of(std::forward<V>(v))));
}

} // namespace afx
