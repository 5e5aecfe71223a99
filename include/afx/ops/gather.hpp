#pragma once

// Reading and adding at positions that an array gives. Negative ones count from the end. One that
// is out of range touches no memory, and any read of the result throws IndexError.

#include <afx/ops/view.hpp>

namespace afx {

namespace detail {
Value taken(Value x, const Value& indices, Axis axis);
Value taken_along_axis(Value x, const Value& indices, Axis axis);
Value added_at(const Value& x, const Value& indices, const Source& values, Axis axis);
} // namespace detail

/// x with one axis replaced by the axes of `indices`.
template <ArrayLike X, detail::IntegerArray I> auto take(X&& x, I&& indices, detail::Axis axis) {
  return detail::like<X, detail::indexed_kind<detail::ArrayOf<I>>(detail::kind_of<X>)>(
      detail::taken(detail::value_of(std::forward<X>(x)),
                    detail::value_of(std::forward<I>(indices)), axis));
}

/// From all the elements, in row-major order.
template <ArrayLike X, detail::IntegerArray I> auto take(X&& x, I&& indices) {
  return afx::take(afx::ravel(std::forward<X>(x)), std::forward<I>(indices), 0);
}

/// Each line along the axis has indices of its own, as argsort gives them.
template <ArrayLike X, detail::IntegerArray I>
auto take_along_axis(X&& x, I&& indices, detail::Axis axis = -1) {
  return detail::like<X>(detail::taken_along_axis(
      detail::value_of(std::forward<X>(x)), detail::value_of(std::forward<I>(indices)), axis));
}

/// x with `values` added at what `take(x, indices, axis)` reads. Repeated indices all count, and
/// the bits of the result do not depend on their order.
template <ArrayLike X, detail::IntegerArray I, detail::Arithmetic V>
[[nodiscard]] auto scatter_add(X&& x, I&& indices, V&& values, detail::Axis axis = 0) {
  if constexpr (detail::Plain<V>)
    detail::require_storable<detail::ElementOf<V>, detail::ElementOf<X>>();
  else detail::require_same_element<V, detail::ElementOf<X>>();
  return detail::like<X>(detail::added_at(detail::value_of(std::forward<X>(x)),
                                          detail::value_of(std::forward<I>(indices)),
                                          detail::source_of(std::forward<V>(values)), axis));
}

} // namespace afx
