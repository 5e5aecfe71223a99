#pragma once

// Running totals. Without an axis they run over all elements, in row-major order.

#include <afx/ops/reduce.hpp>
#include <afx/ops/view.hpp>

namespace afx {

namespace detail {

Value accumulated(Reduction reduction, Value x, Axis axis);

template <Reduction R, class X> auto accumulation(X&& x, Axis axis) {
  return detail::wrap<total_type(type_of<X>), kind_of<X>>(
      detail::accumulated(R, detail::value_of(std::forward<X>(x)), axis));
}

} // namespace detail

template <ArrayLike X> auto cumsum(X&& x, detail::Axis axis) {
  return detail::accumulation<detail::Reduction::sum>(std::forward<X>(x), axis);
}
template <ArrayLike X> auto cumsum(X&& x) { return afx::cumsum(afx::ravel(std::forward<X>(x)), 0); }

template <ArrayLike X> auto cumprod(X&& x, detail::Axis axis) {
  return detail::accumulation<detail::Reduction::prod>(std::forward<X>(x), axis);
}
template <ArrayLike X> auto cumprod(X&& x) {
  return afx::cumprod(afx::ravel(std::forward<X>(x)), 0);
}

} // namespace afx
