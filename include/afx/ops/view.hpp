#pragma once

#include <afx/expr/array.hpp>

namespace afx {

namespace detail {
Value reshaped(Value x, const Shape& shape);
Value broadcasted(Value x, const Shape& shape);
} // namespace detail

/// The same elements in row-major order under a new shape. One extent may be -1.
template <ArrayLike X> auto reshape(X&& x, const Shape& shape) {
  return detail::Access::make<detail::ElementOf<X>, detail::Kind::array>(
      detail::reshaped(detail::value_of(std::forward<X>(x)), shape));
}

template <ArrayLike X> auto broadcast_to(X&& x, const Shape& shape) {
  return detail::Access::make<detail::ElementOf<X>, detail::Kind::array>(
      detail::broadcasted(detail::value_of(std::forward<X>(x)), shape));
}

/// Axis i of the result is axis `axes[i]` of x.
template <ArrayLike X> auto permute(X&& x, const Shape& axes) {
  return detail::Access::make<detail::ElementOf<X>, detail::kind_of<X>>(
      detail::permuted(detail::value_of(std::forward<X>(x)), axes));
}

} // namespace afx
