#pragma once

// Finding and counting. Where the data decide the shape of the result, the call waits for them.

#include <afx/ops/reduce.hpp>
#include <afx/ops/view.hpp>

#include <utility>

namespace afx {

namespace detail {

struct Interval {
  Interval() = default;
  template <class Low, class High>
  Interval(Low from, High to)
      : is_given(true), low(static_cast<double>(from)), high(static_cast<double>(to)) {}

  bool is_given = false;
  double low = 0;
  double high = 1;
};

std::vector<Value> nonzero_indices(Value x);
/// `weights` may be null.
Value bin_counts(const Value& x, const Value& weights, std::int64_t minlength);
/// The counts, or the total weights, and the edges.
std::pair<Value, Value> even_histogram(const Value& x, std::int64_t bins, Interval range,
                                       const Value& weights = {});
Value uneven_histogram(const Value& x, const Value& edges, const Value& weights = {});

} // namespace detail

/// A std::vector with, for each axis, the indices of the elements that are not zero.
template <ArrayLike X> auto nonzero(X&& x) {
  return detail::each_like<std::int64_t, detail::flattened(detail::kind_of<X>)>(
      detail::nonzero_indices(detail::value_of(std::forward<X>(x))));
}

/// The row-major positions of the elements that are not zero.
template <ArrayLike X> auto flatnonzero(X&& x) {
  return afx::nonzero(afx::ravel(std::forward<X>(x)))[0];
}

/// How often each of 0, 1, 2, ... occurs in a list.
template <detail::IntegerArray X> auto bincount(X&& x, std::int64_t minlength = 0) {
  return detail::like<std::int64_t, detail::flattened(detail::kind_of<X>)>(
      detail::bin_counts(detail::value_of(std::forward<X>(x)), {}, minlength));
}

/// The total weight of each, in double.
template <detail::IntegerArray X, ArrayLike W>
auto bincount(X&& x, W&& weights, std::int64_t minlength = 0) {
  static_assert(!detail::is_complex(detail::type_of<W>),
                "afx: weights are real; write scatter_add");
  return detail::like<double, detail::flattened(detail::kind_of<X>)>(detail::bin_counts(
      detail::value_of(std::forward<X>(x)), detail::value_of(std::forward<W>(weights)), minlength));
}

/// A bin includes its left edge, and the last one its right edge too.
template <Element T, Element Count = std::int64_t> struct Histogram {
  Array<Count> counts;
  Array<T> edges;
};

/// Equal bins over `{low, high}` or, by default, from the least element to the greatest.
template <ArrayLike X> auto histogram(X&& x, std::int64_t bins = 10, detail::Interval range = {}) {
  detail::require_ordered<X>();
  using Edge = detail::TypeOf<detail::mean_type(detail::type_of<X>)>;
  auto [counts, edges] = detail::even_histogram(detail::value_of(std::forward<X>(x)), bins, range);
  return Histogram<Edge>{detail::like<std::int64_t, detail::Kind::array>(std::move(counts)),
                         detail::like<Edge, detail::Kind::array>(std::move(edges))};
}

/// Between edges that do not decrease.
template <ArrayLike X, ArrayLike E> auto histogram(X&& x, const E& edges) {
  detail::require_ordered<X>();
  detail::require_ordered<E>();
  return Histogram<detail::ElementOf<E>>{
      detail::like<std::int64_t, detail::Kind::array>(
          detail::uneven_histogram(detail::value_of(std::forward<X>(x)), detail::value_of(edges))),
      edges};
}

/// Each bin has the total weight of its elements. Integer weights are totalled in 64 bits.
template <ArrayLike X, ArrayLike W>
auto histogram(const X& x, std::int64_t bins, detail::Interval range, const W& weights) {
  detail::require_ordered<X>();
  using Edge = detail::TypeOf<detail::mean_type(detail::type_of<X>)>;
  using Count = detail::TypeOf<detail::total_type(detail::type_of<W>)>;
  const auto [counts, edges] =
      detail::even_histogram(detail::value_of(x), bins, range, detail::value_of(weights));
  return Histogram<Edge, Count>{detail::like<Array<Count>>(counts),
                                detail::like<Array<Edge>>(edges)};
}

template <ArrayLike X, ArrayLike E, ArrayLike W>
auto histogram(const X& x, const E& edges, const W& weights) {
  detail::require_ordered<X>();
  detail::require_ordered<E>();
  using Count = detail::TypeOf<detail::total_type(detail::type_of<W>)>;
  return Histogram<detail::ElementOf<E>, Count>{
      detail::like<Array<Count>>(detail::uneven_histogram(
          detail::value_of(x), detail::value_of(edges), detail::value_of(weights))),
      edges};
}

} // namespace afx
