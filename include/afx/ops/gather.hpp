#pragma once

// Reading and adding at positions that an array gives. Negative ones count from the end. One that
// is out of range touches no memory, and any read of the result throws IndexError.

#include <afx/expr/op_table.hpp>
#include <afx/ops/reduce.hpp>
#include <afx/ops/view.hpp>

namespace afx {

namespace detail {
Value taken(Value x, const Value& indices, Axis axis);
Value taken_along_axis(Value x, const Value& indices, Axis axis);
Value added_at(const Value& x, const Value& indices, const Source& values, Axis axis);
/// Op::minimum or Op::maximum.
Value extremes_at(Op op, const Value& x, const Value& indices, const Source& values, Axis axis);
void put_at(Handle& x, const Value& indices, const Source& values, Axis axis);

template <class V, class T> constexpr void require_values_for() {
  if constexpr (Plain<V>) require_storable<ElementOf<V>, T>();
  else require_same_element<V, T>();
}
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
  detail::require_values_for<V, detail::ElementOf<X>>();
  return detail::like<X>(detail::added_at(detail::value_of(std::forward<X>(x)),
                                          detail::value_of(std::forward<I>(indices)),
                                          detail::source_of(std::forward<V>(values)), axis));
}

// Likewise, each place keeps the extreme of its own value and those that it is given. NaN wins.
#define AFX_SCATTER(name, op)                                                                      \
  template <Element T, detail::Kind K, detail::IntegerArray I, detail::Arithmetic V>               \
  [[nodiscard]] auto name(const BasicArray<T, K>& x, const I& indices, const V& values,            \
                          detail::Axis axis = 0) {                                                 \
    detail::require_ordered<T>();                                                                  \
    detail::require_values_for<V, T>();                                                            \
    return detail::like<T, K>(detail::extremes_at(detail::Op::op, detail::value_of(x),             \
                                                  detail::value_of(indices),                       \
                                                  detail::source_of(values), axis));               \
  }

AFX_SCATTER(scatter_min, minimum)
AFX_SCATTER(scatter_max, maximum)

#undef AFX_SCATTER

/// Writes to what take_along_axis would read. Of repeated indices, the last counts.
template <ArrayLike X, detail::IntegerArray I, detail::Arithmetic V>
void put_along_axis(X& x, const I& indices, const V& values, detail::Axis axis = -1) {
  static_assert(!std::is_const_v<X> && !std::is_base_of_v<detail::ReadOnly, X>,
                "afx: put_along_axis writes to its array; assign this one to a variable first");
  detail::require_values_for<V, detail::ElementOf<X>>();
  if constexpr (!std::is_const_v<X>)
    detail::put_at(detail::Access::handle(x), detail::value_of(indices), detail::source_of(values),
                   axis);
}

} // namespace afx
