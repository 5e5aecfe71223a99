#pragma once

// Work along an axis: normalised exponentials, differences, integrals and recurrences.

#include <afx/ops/scan.hpp>

namespace afx {

namespace detail {

enum class Exponentials : std::uint8_t { softmax, log_softmax, logsumexp };

Value of_exponentials(Exponentials function, const Value& x, const Over& over);
Value running_logsumexp(const Value& x, Axis axis);
Value running_extreme(Reduction reduction, const Value& x, Axis axis);
Value recurrence_of(const Source& a, const Value& b, DType type, Axis axis);
Value differences(Value x, std::int64_t order, Axis axis);
/// Without an axis, x must be a list.
Value slopes(const Value& x, const Source& spacing, std::optional<Axis> axis);
Value integral(const Value& y, const Source& spacing, Axis axis);
Value unwrapped(const Value& phases, Axis axis, double period);

template <class T> constexpr DType real_mean_type() {
  require_ordered<T>();
  return mean_type(dtype_of<T>);
}

/// The type of an array with a spacing that is a number, or an array of coordinates.
template <class T, class S>
inline constexpr DType spaced_type =
    mean_type(Plain<S> ? dtype_of<T> : promote(dtype_of<T>, type_of<S>));

template <class S>
concept Spacing = Arithmetic<S> && !is_complex(type_of<S>);

} // namespace detail

/// `exp(x) / sum(exp(x))`, without overflow: over the given axes, or else over all.
template <Element T, detail::Kind K, detail::AxesArgument... As>
  requires(sizeof...(As) <= 1)
auto softmax(const BasicArray<T, K>& x, As... axes) {
  return detail::wrap<detail::real_mean_type<T>(), K>(detail::of_exponentials(
      detail::Exponentials::softmax, detail::value_of(x), detail::over(axes...)));
}

template <Element T, detail::Kind K, detail::AxesArgument... As>
  requires(sizeof...(As) <= 1)
auto log_softmax(const BasicArray<T, K>& x, As... axes) {
  return detail::wrap<detail::real_mean_type<T>(), K>(detail::of_exponentials(
      detail::Exponentials::log_softmax, detail::value_of(x), detail::over(axes...)));
}

template <Element T, detail::Kind K, class... As>
  requires detail::OverArguments<As...>
auto logsumexp(const BasicArray<T, K>& x, As... over) {
  return detail::wrap<detail::real_mean_type<T>(), detail::reduced_kind<As...>(K)>(
      detail::of_exponentials(detail::Exponentials::logsumexp, detail::value_of(x),
                              detail::over(over...)));
}

// As cumsum, these run over all elements if they have no axis.

template <Element T, detail::Kind K>
auto logcumsumexp(const BasicArray<T, K>& x, detail::Axis axis) {
  return detail::wrap<detail::real_mean_type<T>(), K>(
      detail::running_logsumexp(detail::value_of(x), axis));
}
template <Element T, detail::Kind K> auto logcumsumexp(const BasicArray<T, K>& x) {
  return afx::logcumsumexp(afx::ravel(x), 0);
}

template <Element T, detail::Kind K> auto cummax(const BasicArray<T, K>& x, detail::Axis axis) {
  detail::require_ordered<T>();
  return detail::like<T, K>(
      detail::running_extreme(detail::Reduction::max, detail::value_of(x), axis));
}
template <Element T, detail::Kind K> auto cummax(const BasicArray<T, K>& x) {
  return afx::cummax(afx::ravel(x), 0);
}

template <Element T, detail::Kind K> auto cummin(const BasicArray<T, K>& x, detail::Axis axis) {
  detail::require_ordered<T>();
  return detail::like<T, K>(
      detail::running_extreme(detail::Reduction::min, detail::value_of(x), axis));
}
template <Element T, detail::Kind K> auto cummin(const BasicArray<T, K>& x) {
  return afx::cummin(afx::ravel(x), 0);
}

/// `h[t] = a[t] * h[t - 1] + b[t]`, from `h[-1] = 0`. a is a number, or broadcasts with b.
template <detail::Arithmetic A, Element T, detail::Kind K>
auto linear_recurrence(const A& a, const BasicArray<T, K>& b, detail::Axis axis = -1) {
  constexpr detail::DType type = detail::mean_type(
      detail::Plain<A> ? detail::promote_weakly(detail::dtype_of<T>, detail::type_of<A>)
                       : detail::promote(detail::dtype_of<T>, detail::type_of<A>));
  detail::require_no_column("linear_recurrence", a, b);
  return detail::wrap<type, detail::common_kind(detail::kind_of<A>, K)>(
      detail::recurrence_of(detail::source_of(a), detail::value_of(b), type, axis));
}

/// `x[i + 1] - x[i]`, so many times over. Of bool, whether they differ.
template <Element T, detail::Kind K>
auto diff(const BasicArray<T, K>& x, std::int64_t order = 1, detail::Axis axis = -1) {
  return detail::like<T, K>(detail::differences(detail::value_of(x), order, axis));
}
template <Element T, detail::Kind K> auto diff(const BasicArray<T, K>& x, detail::Axes<1> axis) {
  return afx::diff(x, 1, axis);
}

/// Of a list, by central differences, and one-sided ones at its ends. The spacing is a number, or
/// the coordinates.
template <Element T, detail::Kind K, detail::Spacing S = double>
auto gradient(const BasicArray<T, K>& x, const S& spacing = 1) {
  return detail::wrap<detail::spaced_type<T, S>, K>(
      detail::slopes(detail::value_of(x), detail::source_of(spacing), {}));
}
/// Along one axis. Along several, it gives a std::array.
template <Element T, detail::Kind K, detail::Spacing S, std::size_t N>
auto gradient(const BasicArray<T, K>& x, const S& spacing, const detail::Axes<N>& axes) {
  std::array<BasicArray<detail::TypeOf<detail::spaced_type<T, S>>, K>, N> all;
  for (int i = 0; auto& one : all)
    one = detail::wrap<detail::spaced_type<T, S>, K>(
        detail::slopes(detail::value_of(x), detail::source_of(spacing), afx::axis(axes.list[i++])));
  if constexpr (N == 1) return std::move(all[0]);
  else return all;
}
template <Element T, detail::Kind K, std::size_t N>
auto gradient(const BasicArray<T, K>& x, const detail::Axes<N>& axes) {
  return afx::gradient(x, 1, axes);
}

/// The integral by the trapezoid rule. The spacing is a number, or the coordinates.
template <Element T, detail::Kind K, detail::Spacing S = double>
auto trapezoid(const BasicArray<T, K>& y, const S& spacing = 1, detail::Axis axis = -1) {
  return detail::wrap<detail::spaced_type<T, S>, detail::with_rank_changed(K, -1)>(
      detail::integral(detail::value_of(y), detail::source_of(spacing), axis));
}
template <Element T, detail::Kind K>
auto trapezoid(const BasicArray<T, K>& y, detail::Axes<1> axis) {
  return afx::trapezoid(y, 1, axis);
}

/// Adds whole periods, so that no step is longer than half of one.
template <Element T, detail::Kind K>
auto unwrap(const BasicArray<T, K>& phases, detail::Axes<1> axis = {{-1}},
            double period = 6.283185307179586) {
  return detail::wrap<detail::real_mean_type<T>(), K>(
      detail::unwrapped(detail::value_of(phases), axis, period));
}

} // namespace afx
