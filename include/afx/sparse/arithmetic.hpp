#pragma once

// Arithmetic on sparse matrices. All is lazy but what makes a new pattern of entries.

#include <afx/linalg/solve.hpp>
#include <afx/ops/operators.hpp>
#include <afx/sparse/matrix.hpp>

namespace afx {

namespace detail {

Value sparse_product(const Compressed& s, Value x);
Value sparse_product(Value x, const Compressed& s);
Compressed sparse_product(const Compressed& left, const Compressed& right);
Compressed multiplied(const Compressed& a, const Compressed& b);
Compressed multiplied(Compressed s, const Value& dense);
Compressed triangular_part(const Compressed& s, bool lower, std::int64_t offset);
Value sparse_triangular_solution(const Compressed& s, const Value& b, Triangle triangle);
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

template <Element T, Element U> auto matmul(const Sparse<T>& a, const Sparse<U>& b) {
  return detail::SparseOf<detail::common_type<T, U>>(
      detail::sparse_product(detail::Access::handle(a), detail::Access::handle(b)));
}
template <Element T, Element U> auto operator*(const Sparse<T>& a, const Sparse<U>& b) {
  return afx::matmul(a, b);
}

/// Elementwise. It has the entries that both have.
template <Element T, Element U> auto multiply(const Sparse<T>& a, const Sparse<U>& b) {
  return detail::SparseOf<detail::common_type<T, U>>(
      detail::multiplied(detail::Access::handle(a), detail::Access::handle(b)));
}
/// Each entry times that element of an array, which broadcasts to the matrix.
template <Element T, detail::DenseFactor X> auto multiply(const Sparse<T>& s, const X& x) {
  return detail::SparseOf<detail::common_type<T, X>>(
      detail::multiplied(detail::Access::handle(s), detail::value_of(x)));
}
template <detail::DenseFactor X, Element T> auto multiply(const X& x, const Sparse<T>& s) {
  return afx::multiply(s, x);
}
template <Element T, detail::Factor X> auto multiply(const Sparse<T>& s, const X& factor) {
  return detail::with_entries(s, detail::entries_of(s) * factor);
}

template <Element T> Sparse<T> tril(const Sparse<T>& s, std::int64_t offset = 0) {
  return Sparse<T>(detail::triangular_part(detail::Access::handle(s), true, offset));
}
template <Element T> Sparse<T> triu(const Sparse<T>& s, std::int64_t offset = 0) {
  return Sparse<T>(detail::triangular_part(detail::Access::handle(s), false, offset));
}

/// The x with S x = b, where one triangle defines S.
template <Element T, detail::DenseFactor X>
auto solve_triangular(const Sparse<T>& s, const X& b, Triangle triangle) {
  return detail::wrap<detail::common_type<T, X>, detail::kind_of<X>>(
      detail::sparse_triangular_solution(detail::Access::handle(s), detail::value_of(b), triangle));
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
