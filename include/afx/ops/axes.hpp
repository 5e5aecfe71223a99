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

struct KeepDims {};

/// The run-time form of a reduction's trailing arguments.
struct Over {
  /// Empty: all.
  std::optional<Shape> axes;
  bool keepdims = false;

  void set(Integer auto axis) { axes = Shape(axis); }
  template <std::size_t N> void set(const Axes<N>& chosen) { axes = chosen.list; }
  void set(KeepDims /*tag*/) { keepdims = true; }
};

template <class A> inline constexpr int axis_count = Integer<A> ? 1 : 0;
template <std::size_t N> inline constexpr int axis_count<Axes<N>> = N;

template <class... As> inline constexpr bool is_over = sizeof...(As) == 0;
template <class A>
inline constexpr bool is_over<A> = axis_count<A> > 0 || std::same_as<A, KeepDims>;
template <class A> inline constexpr bool is_over<A, KeepDims> = axis_count<A> > 0;

/// Nothing, an axis or axis(...); then, optionally, keepdims.
template <class... As>
concept OverArguments = is_over<As...>;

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

} // namespace afx
