#pragma once

// More ways to move axes, to join arrays, and to count positions.
//
// These names, like those of the other headers that compose theirs from the basic operations, take
// `const BasicArray&`. So a program's own function of the same name wins over them.

#include <afx/ops/join.hpp>
#include <afx/ops/make.hpp>

namespace afx {

namespace detail {

/// One of the arrays of a list, or an argument that may be left out.
struct AnyArray {
  AnyArray() = default;
  template <ArrayLike X> AnyArray(const X& x) : value(detail::value_of(x)) {}

  Value value;
};

std::vector<Value> unstacked(const Value& x, Axis axis);

/// A braced list of arrays of any types, a range of arrays, or the rows of one array.
struct ArrayList {
  ArrayList(std::initializer_list<AnyArray> items);
  template <ArrayLike X> ArrayList(const X& rows) : values(unstacked(detail::value_of(rows), 0)) {}
  template <class Range>
    requires ArrayLike<Piece<Range>>
  ArrayList(const Range& range) : values(detail::pieces_of(range)) {}

  std::vector<Value> values;
};

enum class Stacking : std::uint8_t { vstack, hstack, column_stack };

Value with_axes_moved(const Value& x, const Shape& from, const Shape& to);
Value with_axes_swapped(const Value& x, Axis a, Axis b);
Value stacked_as(Stacking how, std::vector<Value> pieces);
Shape common_shape(const Shape& a, const Shape& b);
void broadcast_together(std::span<Value> arrays);
Value windows_of(const Value& x, const Shape& window, const Over& over);
Value rolled(Value x, const Shape& shifts, const Shape& axes);
std::vector<Value> unravelled(const Value& positions, const Shape& shape);
Value ravelled(const ArrayList& indices, const Shape& shape);
Value index_grids(DType type, const Shape& shape);
Value powers_of(double base, DType type, const Value& exponents);

constexpr Kind stacked_kind(Stacking how, Kind kind) {
  if (rank_of(kind) == any_rank) return Kind::array;
  if (how != Stacking::hstack) return Kind::matrix;
  return kind == Kind::scalar ? Kind::vector : kind;
}

} // namespace detail

/// Each of the axes `from` goes to its place in `to`, and the others keep their order.
template <Element T, detail::Kind K>
auto moveaxis(const BasicArray<T, K>& x, const Shape& from, const Shape& to) {
  return detail::like<T, K>(detail::with_axes_moved(detail::value_of(x), from, to));
}

template <Element T, detail::Kind K>
auto swapaxes(const BasicArray<T, K>& x, detail::Axis a, detail::Axis b) {
  return detail::like<T, K>(detail::with_axes_swapped(detail::value_of(x), a, b));
}

// The pieces are as for concatenate.
#define AFX_STACK(name)                                                                            \
  template <class Range>                                                                           \
    requires ArrayLike<detail::Piece<Range>>                                                       \
  auto name(const Range& pieces) {                                                                 \
    using X = detail::Piece<Range>;                                                                \
    return detail::like<X, detail::stacked_kind(detail::Stacking::name, detail::kind_of<X>)>(      \
        detail::stacked_as(detail::Stacking::name, detail::pieces_of(pieces)));                    \
  }                                                                                                \
  template <Element T, detail::Kind K> auto name(std::initializer_list<BasicArray<T, K>> pieces) { \
    return afx::name(std::span(pieces));                                                           \
  }                                                                                                \
  template <Element T, std::size_t N> Array<T> name(const detail::AnyKind<T>(&pieces)[N]) {        \
    return detail::like<Array<T>>(                                                                 \
        detail::stacked_as(detail::Stacking::name, detail::pieces_of(pieces)));                    \
  }

/// One below the other. A list is a row.
AFX_STACK(vstack)
/// Side by side. Lists are joined end to end.
AFX_STACK(hstack)
/// Side by side. A list is a column.
AFX_STACK(column_stack)

#undef AFX_STACK

/// A std::vector of the slices along an axis, without that axis.
template <Element T, detail::Kind K>
auto unstack(const BasicArray<T, K>& x, detail::Axis axis = 0) {
  return detail::each_like<T, detail::with_rank_changed(K, -1)>(
      detail::unstacked(detail::value_of(x), axis));
}

template <std::same_as<Shape>... More>
Shape broadcast_shapes(const Shape& a, const Shape& b, const Shape& c = {}, const More&... more) {
  Shape common = detail::common_shape(detail::common_shape(a, b), c);
  ((common = detail::common_shape(common, more)), ...);
  return common;
}

/// A tuple of views that all have one shape.
template <ArrayLike... Xs> auto broadcast_arrays(const Xs&... xs) {
  std::array values{detail::value_of(xs)...};
  detail::broadcast_together(values);
  return std::apply(
      [](auto&... all) {
        return std::tuple(detail::like<Xs, detail::Kind::array>(std::move(all))...);
      },
      values);
}

/// A view of every window along the given axes, or along all. The axes of a window come last.
template <Element T, detail::Kind K, detail::AxesArgument... As>
  requires(sizeof...(As) <= 1)
Array<T> sliding_window_view(const BasicArray<T, K>& x, const Shape& window, As... axes) {
  return detail::like<Array<T>>(
      detail::windows_of(detail::value_of(x), window, detail::over(axes...)));
}

/// Along several axes, with a shift for each or one for all.
template <Element T, detail::Kind K, std::size_t N>
  requires(N > 1)
auto roll(const BasicArray<T, K>& x, const Shape& shifts, const detail::Axes<N>& axes) {
  return detail::like<T, K>(detail::rolled(detail::value_of(x), shifts, axes.list));
}

/// A std::vector with, for each axis of `shape`, the indices of some row-major positions.
template <detail::Integer T, detail::Kind K>
auto unravel_index(const BasicArray<T, K>& positions, const Shape& shape) {
  return detail::each_like<std::int64_t, K>(detail::unravelled(detail::value_of(positions), shape));
}

/// Its inverse.
Array<std::int64_t> ravel_multi_index(const detail::ArrayList& indices, const Shape& shape);

/// Row i has the index along axis i, at each place of `shape`.
template <Element T = std::int64_t> Array<T> indices(const Shape& shape) {
  return detail::like<Array<T>>(detail::index_grids(detail::dtype_of<T>, shape));
}

/// `base` to the powers that linspace gives.
template <Element T>
Array<T> logspace(double start, double stop, std::int64_t count = 50, bool endpoint = true,
                  double base = 10) {
  return detail::like<Array<T>>(
      detail::powers_of(base, detail::dtype_of<T>,
                        detail::evenly_spaced(detail::DType::float64, start, stop, count, endpoint,
                                              default_device())));
}

} // namespace afx
