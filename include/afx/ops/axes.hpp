#pragma once

// The arguments that say which axes a reduction runs over.

#include <afx/core/shape.hpp>
#include <afx/expr/kind.hpp>

#include <cstddef>
#include <optional>

namespace afx {

namespace detail {

template <std::size_t N> struct Axes {
  Shape list;
};

/// One axis, as `0` or as `axis(0)`.
struct Axis {
  Axis(int number) : index(number) {}
  Axis(const Axes<1>& chosen) : index(chosen.list[0]) {}

  std::int64_t index;
};

struct KeepDims {};
struct Ddof {
  double value;
};

/// The run-time form of a reduction's trailing arguments.
struct Over {
  /// Empty: all.
  std::optional<Shape> axes;
  bool keepdims = false;
  double ddof = 0;

  void set(Integer auto axis) { axes = Shape(axis); }
  template <std::size_t N> void set(const Axes<N>& chosen) { axes = chosen.list; }
  void set(KeepDims /*tag*/) { keepdims = true; }
  void set(Ddof correction) { ddof = correction.value; }
};

template <class A> inline constexpr int axis_count = Integer<A> ? 1 : 0;
template <std::size_t N> inline constexpr int axis_count<Axes<N>> = N;

template <class A>
concept AxesArgument = axis_count<A> > 0;

/// In any order: an axis or axis(...), keepdims, and ddof(...).
template <class... As>
concept SpreadArguments = ((AxesArgument<As> || OneOf<As, KeepDims, Ddof>) && ...) &&
                          (0 + ... + int{AxesArgument<As>}) <= 1;

template <class... As>
concept OverArguments = SpreadArguments<As...> && !OneOf<Ddof, As...>;

template <class... As> Over over(const As&... arguments) {
  Over result;
  (result.set(arguments), ...);
  return result;
}

template <class... As> constexpr Kind reduced_kind(Kind kind) {
  constexpr int count = (0 + ... + axis_count<As>);
  if ((std::same_as<As, KeepDims> || ...)) return with_rank_changed(kind, 0);
  return count == 0 ? Kind::scalar : with_rank_changed(kind, -count);
}

} // namespace detail

/// One or more axes. Negative ones count from the last.
template <detail::Integer... Is>
  requires(sizeof...(Is) > 0)
detail::Axes<sizeof...(Is)> axis(Is... axes) {
  return {Shape(axes...)};
}

/// Keeps each reduced axis, with extent 1, so that the result broadcasts against the input.
inline constexpr detail::KeepDims keepdims;

/// Makes var and stddev divide by the count less `correction`.
constexpr detail::Ddof ddof(double correction) { return {correction}; }

} // namespace afx
