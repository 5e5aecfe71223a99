#pragma once

// Moments, sets and ranks.

#include <afx/ops/rearrange.hpp>
#include <afx/ops/sort.hpp>

namespace afx {

/// Each value once, in order, and how often it occurs.
template <class Values, class Counts> struct UniqueCounts {
  Values values;
  Counts counts;
};

/// Each value once, in order, and where each element is among those.
template <class Values, class Indices> struct UniqueInverse {
  Values values;
  Indices inverse_indices;
};

namespace detail {

/// `y` may be null.
Value covariance(const Value& x, const Value& y, double ddof);
Value correlation(const Value& x, const Value& y);
Value weighted_mean(const Value& x, const Value& weights, const Over& over);
Value range_of(const Value& x, const Over& over);
Value bins_of(const Value& x, const Value& edges, bool right);
Value is_among(const Value& x, const Value& values);
Value lexical_order(const ArrayList& keys, Axis axis);
/// The axis, after a check that a line has this rank.
int axis_with_rank(const char* name, const Shape& shape, std::int64_t rank, Axis axis);
std::pair<Value, Value> distinct_and_counts(const Value& x);
std::pair<Value, Value> distinct_and_inverse(const Value& x);

/// One variable has a variance, and several a matrix.
template <class T, Kind K> auto as_moments(Value moments) {
  constexpr Kind kind = rank_of(K) == any_rank ? Kind::array : rank_of(K) < 2 ? Kind::scalar : K;
  if (kind != Kind::matrix && shape_of(moments).elements() == 1)
    moments = reshaped(std::move(moments), {});
  return detail::wrap<mean_type(dtype_of<T>), kind>(std::move(moments));
}

template <class T, class U, Kind K, Kind L> auto as_joint_moments(Value moments) {
  return detail::wrap < mean_type(promote(dtype_of<T>, dtype_of<U>)),
         K >= Kind::array || L >= Kind::array ? Kind::array : Kind::matrix > (std::move(moments));
}

} // namespace detail

/// Each row is a variable, and each column an observation.
template <Element T, detail::Kind K> auto cov(const BasicArray<T, K>& x, detail::Ddof less = {1}) {
  return detail::as_moments<T, K>(detail::covariance(detail::value_of(x), {}, less.value));
}
/// With the variables of y after those of x.
template <Element T, detail::Kind K, Element U, detail::Kind L>
auto cov(const BasicArray<T, K>& x, const BasicArray<U, L>& y, detail::Ddof less = {1}) {
  return detail::as_joint_moments<T, U, K, L>(
      detail::covariance(detail::value_of(x), detail::value_of(y), less.value));
}

/// Pearson's coefficients, of the same arguments.
template <Element T, detail::Kind K> auto corrcoef(const BasicArray<T, K>& x) {
  return detail::as_moments<T, K>(detail::correlation(detail::value_of(x), {}));
}
template <Element T, detail::Kind K, Element U, detail::Kind L>
auto corrcoef(const BasicArray<T, K>& x, const BasicArray<U, L>& y) {
  return detail::as_joint_moments<T, U, K, L>(
      detail::correlation(detail::value_of(x), detail::value_of(y)));
}

/// The weights have the shape of x, or are a list along the one axis.
template <Element T, detail::Kind K, Element U, detail::Kind L, class... As>
  requires detail::OverArguments<As...>
auto average(const BasicArray<T, K>& x, const BasicArray<U, L>& weights, As... over) {
  return detail::wrap<detail::mean_type(detail::promote(detail::dtype_of<T>, detail::dtype_of<U>)),
                      detail::reduced_kind<As...>(K)>(
      detail::weighted_mean(detail::value_of(x), detail::value_of(weights), detail::over(over...)));
}
template <Element T, detail::Kind K, class... As>
  requires detail::OverArguments<As...>
auto average(const BasicArray<T, K>& x, As... over) {
  return afx::mean(x, over...);
}

/// The greatest less the least.
template <Element T, detail::Kind K, class... As>
  requires(detail::OverArguments<As...> && !std::same_as<T, bool>)
auto ptp(const BasicArray<T, K>& x, As... over) {
  detail::require_ordered<T>();
  return detail::like<T, detail::reduced_kind<As...>(K)>(
      detail::range_of(detail::value_of(x), detail::over(over...)));
}

/// How many of the edges, which rise or fall, come before each element. An element that equals an
/// edge is in the bin above it or, with `right`, below it.
template <Element T, detail::Kind K, Element U, detail::Kind L>
auto digitize(const BasicArray<T, K>& x, const BasicArray<U, L>& edges, bool right = false) {
  detail::require_ordered<T>();
  detail::require_ordered<U>();
  return detail::like<std::int64_t, K>(
      detail::bins_of(detail::value_of(x), detail::value_of(edges), right));
}

/// Whether each element equals one of the values.
template <Element T, detail::Kind K, Element U = T, detail::Kind L = detail::Kind::array>
auto isin(const BasicArray<T, K>& x, const BasicArray<U, L>& values) {
  detail::require_ordered<T>();
  detail::require_ordered<U>();
  return detail::like < bool,
         K == detail::Kind::scalar
             ? K
             : detail::Kind::array >
                   (detail::is_among(detail::value_of(x), detail::value_of(values)));
}

/// The indices that sort by the last key, then by the one before it, and so on.
Array<std::int64_t> lexsort(const detail::ArrayList& keys, detail::Axis axis = -1);

/// The element of that rank is in its sorted place, with none greater before it and none less
/// after.
template <Element T, detail::Kind K>
[[nodiscard]] auto partition(const BasicArray<T, K>& x, std::int64_t rank, detail::Axis axis = -1) {
  return afx::sort(x, detail::axis_with_rank("partition", x.shape(), rank, axis));
}
template <Element T, detail::Kind K>
auto argpartition(const BasicArray<T, K>& x, std::int64_t rank, detail::Axis axis = -1) {
  return afx::argsort(x, detail::axis_with_rank("argpartition", x.shape(), rank, axis));
}

// These wait, to learn how many values there are. Each NaN counts as a value of its own.

template <Element T, detail::Kind K> auto unique_counts(const BasicArray<T, K>& x) {
  detail::require_ordered<T>();
  using Values = BasicArray<T, detail::flattened(K)>;
  using Counts = BasicArray<std::int64_t, detail::flattened(K)>;
  const auto [values, counts] = detail::distinct_and_counts(detail::value_of(x));
  return UniqueCounts<Values, Counts>{detail::like<Values>(values), detail::like<Counts>(counts)};
}

template <Element T, detail::Kind K> auto unique_inverse(const BasicArray<T, K>& x) {
  detail::require_ordered<T>();
  using Values = BasicArray<T, detail::flattened(K)>;
  using Indices = BasicArray<std::int64_t, K>;
  const auto [values, places] = detail::distinct_and_inverse(detail::value_of(x));
  return UniqueInverse<Values, Indices>{detail::like<Values>(values),
                                        detail::like<Indices>(places)};
}

} // namespace afx
