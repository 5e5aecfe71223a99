#pragma once

// Order. NaN comes after every number.

#include <afx/ops/join.hpp>
#include <afx/ops/reduce.hpp>
#include <afx/ops/view.hpp>

#include <utility>

namespace afx {

/// The end of a run of equal elements at which searchsorted stops.
enum class Side : std::uint8_t { left, right };

/// The greatest elements, from the greatest down, and where they were.
template <class Values, class Indices> struct TopK {
  Values values;
  Indices indices;
};

namespace detail {
Value sorted(Value x, Axis axis);
Value sorting_order(Value x, Axis axis);
std::pair<Value, Value> greatest(const Value& x, std::int64_t k, Axis axis);
Value insertion_points(const Value& list, const Source& values, Side side);
Value distinct(Value x);
/// One result for each fraction.
std::vector<Value> quantiles(const char* name, Value x, std::span<const double> fractions,
                             const Over& over);

template <class X, class... As>
auto quantile(const char* name, X&& x, double fraction, As... over) {
  require_ordered<X>();
  return detail::wrap<mean_type(type_of<X>), reduced_kind<As...>(kind_of<X>)>(detail::quantiles(
      name, detail::value_of(std::forward<X>(x)), {&fraction, 1}, detail::over(over...))[0]);
}

} // namespace detail

template <ArrayLike X> [[nodiscard]] auto sort(X&& x, detail::Axis axis = -1) {
  detail::require_ordered<X>();
  return detail::like<X>(detail::sorted(detail::value_of(std::forward<X>(x)), axis));
}

/// The indices that sort x. Equal elements keep their order.
template <ArrayLike X> auto argsort(X&& x, detail::Axis axis = -1) {
  detail::require_ordered<X>();
  return detail::like<std::int64_t, detail::kind_of<X>>(
      detail::sorting_order(detail::value_of(std::forward<X>(x)), axis));
}

/// Of equal elements, the earlier comes first.
template <ArrayLike X> auto topk(X&& x, std::int64_t k, detail::Axis axis = -1) {
  detail::require_ordered<X>();
  using Indices = BasicArray<std::int64_t, detail::kind_of<X>>;
  auto [values, indices] = detail::greatest(detail::value_of(std::forward<X>(x)), k, axis);
  return TopK<detail::ArrayOf<X>, Indices>{detail::like<X>(std::move(values)),
                                           detail::like<Indices>(std::move(indices))};
}

/// Where each value would go in a sorted list.
template <ArrayLike X, detail::Arithmetic V>
auto searchsorted(X&& list, V&& values, Side side = Side::left) {
  detail::require_ordered<X>();
  detail::require_ordered<V>();
  return detail::like<std::int64_t, detail::kind_of<V>>(detail::insertion_points(
      detail::value_of(std::forward<X>(list)), detail::source_of(std::forward<V>(values)), side));
}

/// Each value once, in order. It waits, to learn how many there are.
template <ArrayLike X> [[nodiscard]] auto unique(X&& x) {
  detail::require_ordered<X>();
  return detail::like<X, detail::flattened(detail::kind_of<X>)>(
      detail::distinct(detail::value_of(std::forward<X>(x))));
}

/// Interpolates linearly between the two nearest elements. A NaN among them all gives NaN.
template <ArrayLike X, detail::Plain Q, class... As>
  requires detail::OverArguments<As...>
auto quantile(X&& x, Q fraction, As... over) {
  return detail::quantile("quantile", std::forward<X>(x), fraction, over...);
}

/// Several from one sort, along a new first axis.
template <ArrayLike X, class... As>
  requires detail::OverArguments<As...>
auto quantile(X&& x, const std::vector<double>& fractions, As... over) {
  detail::require_ordered<X>();
  return detail::wrap<detail::mean_type(detail::type_of<X>), detail::Kind::array>(
      detail::stacked(detail::quantiles("quantile", detail::value_of(std::forward<X>(x)), fractions,
                                        detail::over(over...)),
                      0));
}

template <ArrayLike X, class... As>
  requires detail::OverArguments<As...>
auto median(X&& x, As... over) {
  return detail::quantile("median", std::forward<X>(x), 0.5, over...);
}

} // namespace afx
