#pragma once

#include <afx/ops/reduce.hpp>

namespace afx {

namespace detail {
Value closeness(const Source& x, const Source& y, double rtol, double atol, bool equal_nan);
} // namespace detail

/// Whether `|x - y| <= atol + rtol * |y|`. An infinity is close only to itself.
template <class X, class Y>
  requires detail::Operands<X, Y>
auto isclose(X&& x, Y&& y, double rtol = 1e-5, double atol = 1e-8, bool equal_nan = false) {
  using detail::Kind;
  detail::require_no_column("isclose", x, y);
  constexpr bool is_single =
      detail::kind_of<X> == Kind::scalar && detail::kind_of<Y> == Kind::scalar;
  return detail::Access::make<bool, is_single ? Kind::scalar : Kind::array>(
      detail::closeness(detail::source_of(std::forward<X>(x)),
                        detail::source_of(std::forward<Y>(y)), rtol, atol, equal_nan));
}

template <class X, class Y>
  requires detail::Operands<X, Y>
Scalar<bool> allclose(X&& x, Y&& y, double rtol = 1e-5, double atol = 1e-8,
                      bool equal_nan = false) {
  return afx::all(afx::isclose(std::forward<X>(x), std::forward<Y>(y), rtol, atol, equal_nan));
}

} // namespace afx
