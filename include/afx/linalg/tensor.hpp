#pragma once

#include <afx/linalg/product.hpp>

namespace afx {

namespace detail {
Value tensor_product(const Value& a, const Value& b, const Shape& a_axes, const Shape& b_axes);
Value tensor_product(const Value& a, const Value& b, int count);
Value kronecker_product(Value a, Value b);
Value cross_product(const Value& a, const Value& b, Axis axis);
} // namespace detail

/// Sums over the last `count` axes of a and the first of b.
template <Element T, detail::Kind K, Element U, detail::Kind L>
auto tensordot(const BasicArray<T, K>& a, const BasicArray<U, L>& b, int count = 2) {
  return detail::wrap<detail::common_type<T, U>, detail::Kind::array>(
      detail::tensor_product(detail::value_of(a), detail::value_of(b), count));
}
/// Sums over these pairs of axes.
template <Element T, detail::Kind K, Element U, detail::Kind L>
auto tensordot(const BasicArray<T, K>& a, const BasicArray<U, L>& b, const Shape& a_axes,
               const Shape& b_axes) {
  return detail::wrap<detail::common_type<T, U>, detail::Kind::array>(
      detail::tensor_product(detail::value_of(a), detail::value_of(b), a_axes, b_axes));
}

/// A block `a(i, j) * b` for each element of a.
template <Element T, detail::Kind K, Element U, detail::Kind L>
auto kron(const BasicArray<T, K>& a, const BasicArray<U, L>& b) {
  return detail::wrap<detail::common_type<T, U>, detail::common_kind(K, L)>(
      detail::kronecker_product(detail::value_of(a), detail::value_of(b)));
}

/// Of vectors of three elements along an axis. The other axes broadcast.
template <Element T, detail::Kind K, Element U, detail::Kind L>
  requires(detail::common_type<T, U> != detail::DType::boolean)
auto cross(const BasicArray<T, K>& a, const BasicArray<U, L>& b, detail::Axis axis = -1) {
  return detail::wrap<detail::common_type<T, U>, detail::common_kind(K, L)>(
      detail::cross_product(detail::value_of(a), detail::value_of(b), axis));
}

} // namespace afx
