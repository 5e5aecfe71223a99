#pragma once

// Views. They copy nothing.

#include <afx/expr/array.hpp>
#include <afx/ops/axes.hpp>

#include <span>
#include <tuple>
#include <vector>

namespace afx {

namespace detail {
Value reshaped(Value x, const Shape& shape);
Value broadcasted(Value x, const Shape& shape);
Value mirrored(Value x, const Over& over);
Value without_unit_axes(Value x, const Over& over);
Value with_unit_axis(Value x, Axis axis);
std::vector<Value> equal_parts(const Value& x, std::int64_t count, Axis axis);
std::vector<Value> parts_between(const Value& x, std::span<const std::int64_t> cuts, Axis axis);
void spread_over_grid(std::span<Value> coordinates);

template <class X, Kind K = kind_of<X>> auto each_like(std::vector<Value> values) {
  std::vector<BasicArray<ElementOf<X>, K>> arrays;
  arrays.reserve(values.size());
  for (Value& value : values) arrays.push_back(detail::like<X, K>(std::move(value)));
  return arrays;
}
} // namespace detail

/// The same elements in row-major order under a new shape. One extent may be -1.
template <ArrayLike X> auto reshape(X&& x, const Shape& shape) {
  return detail::like<X, detail::Kind::array>(
      detail::reshaped(detail::value_of(std::forward<X>(x)), shape));
}

/// All the elements, along one axis.
template <ArrayLike X> auto ravel(X&& x) {
  return detail::like<X, detail::flattened(detail::kind_of<X>)>(
      detail::reshaped(detail::value_of(std::forward<X>(x)), -1));
}

template <ArrayLike X> auto broadcast_to(X&& x, const Shape& shape) {
  return detail::like<X, detail::Kind::array>(
      detail::broadcasted(detail::value_of(std::forward<X>(x)), shape));
}

/// Axis i of the result is axis `axes[i]` of x.
template <ArrayLike X> auto permute(X&& x, const Shape& axes) {
  return detail::like<X>(detail::permuted(detail::value_of(std::forward<X>(x)), axes));
}

/// Reverses the given axes, or all.
template <ArrayLike X, detail::AxesArgument... As>
  requires(sizeof...(As) <= 1)
auto flip(X&& x, As... axes) {
  return detail::like<X>(
      detail::mirrored(detail::value_of(std::forward<X>(x)), detail::over(axes...)));
}

/// Drops the given axes of extent 1, or all such axes.
template <ArrayLike X, detail::AxesArgument... As>
  requires(sizeof...(As) <= 1)
auto squeeze(X&& x, As... axes) {
  constexpr detail::Kind kind =
      sizeof...(As) == 0 ? detail::Kind::array : detail::reduced_kind<As...>(detail::kind_of<X>);
  return detail::like<X, kind>(
      detail::without_unit_axes(detail::value_of(std::forward<X>(x)), detail::over(axes...)));
}

template <ArrayLike X> auto expand_dims(X&& x, detail::Axis axis) {
  return detail::like<X, detail::with_rank_changed(detail::kind_of<X>, 1)>(
      detail::with_unit_axis(detail::value_of(std::forward<X>(x)), axis));
}

/// A std::vector of `count` equal parts.
template <ArrayLike X, detail::Integer Count>
auto split(const X& x, Count count, detail::Axis axis = 0) {
  return detail::each_like<X>(
      detail::equal_parts(detail::value_of(x), static_cast<std::int64_t>(count), axis));
}

/// A std::vector of the parts before, between and after the cuts.
template <ArrayLike X>
auto split(const X& x, const std::vector<std::int64_t>& cuts, detail::Axis axis = 0) {
  return detail::each_like<X>(detail::parts_between(detail::value_of(x), cuts, axis));
}

/// A tuple of each coordinate at every point of a grid. The first runs along the second axis, and
/// the second along the first.
template <ArrayLike... Xs>
  requires(sizeof...(Xs) > 0)
auto meshgrid(const Xs&... coordinates) {
  std::array values{detail::value_of(coordinates)...};
  detail::spread_over_grid(values);
  return std::apply(
      [](auto&... grids) {
        return std::tuple(detail::like<Xs, detail::Kind::array>(std::move(grids))...);
      },
      values);
}

} // namespace afx
