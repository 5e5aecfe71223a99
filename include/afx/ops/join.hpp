#pragma once

// Joining, repeating, shifting and padding.

#include <afx/ops/view.hpp>

#include <initializer_list>
#include <vector>

namespace afx {

/// What `pad` puts before `a b c`.
enum class Pad : std::uint8_t {
  edge,      ///< a a | a b c
  reflect,   ///< c b | a b c
  symmetric, ///< b a | a b c
  wrap       ///< b c | a b c
};

namespace detail {

/// `2`, `{before, after}`, or such a pair for each axis.
struct Margins {
  struct Sides {
    Sides(std::int64_t first, std::int64_t last) : before(first), after(last) {}
    /// Or `{{1}, {2}}` would pass for `{1, 2}`.
    explicit Sides(std::int64_t both) = delete;

    std::int64_t before;
    std::int64_t after;
  };

  Margins(std::int64_t both) : axes{{both, both}} {}
  Margins(std::int64_t before, std::int64_t after) : axes{{before, after}} {}
  Margins(std::initializer_list<Sides> each) : axes(each) {}

  std::vector<Sides> axes;
};

Value concatenated(std::vector<Value> pieces, Axis axis);
Value stacked(std::vector<Value> pieces, Axis axis);
Value tiled(Value x, const Shape& counts);
Value repeated(const Value& x, const Source& counts, Axis axis);
Value rolled(const Value& x, std::int64_t shift, std::optional<Axis> axis);
Value padded(Value x, const Margins& margins, const Number& value);
Value padded(Value x, const Margins& margins, Pad how);

template <class Range>
using Piece = std::remove_cvref_t<decltype(*std::begin(std::declval<const Range&>()))>;

template <class Range> std::vector<Value> pieces_of(const Range& range) {
  std::vector<Value> pieces;
  pieces.reserve(std::size(range));
  for (const auto& piece : range) pieces.push_back(Access::handle(piece).share());
  return pieces;
}

} // namespace detail

// The pieces are a range or a braced list, of one element type. Mixed kinds give an Array: that
// overload takes a built-in array, which loses to an initializer_list where both would do.
#define AFX_JOIN(name, joined, added_axes)                                                         \
  template <class Range>                                                                           \
    requires ArrayLike<detail::Piece<Range>>                                                       \
  auto name(const Range& pieces, detail::Axis axis = 0) {                                          \
    using X = detail::Piece<Range>;                                                                \
    return detail::like<X, detail::with_rank_changed(detail::kind_of<X>, added_axes)>(             \
        detail::joined(detail::pieces_of(pieces), axis));                                          \
  }                                                                                                \
  template <Element T, detail::Kind K>                                                             \
  auto name(std::initializer_list<BasicArray<T, K>> pieces, detail::Axis axis = 0) {               \
    return afx::name(std::span(pieces), axis);                                                     \
  }                                                                                                \
  template <Element T, std::size_t N>                                                              \
  Array<T> name(const detail::AnyKind<T>(&pieces)[N], detail::Axis axis = 0) {                     \
    return detail::like<Array<T>>(detail::joined(detail::pieces_of(pieces), axis));                \
  }

/// Joins along an existing axis.
AFX_JOIN(concatenate, concatenated, 0)
/// Joins along a new axis.
AFX_JOIN(stack, stacked, 1)

#undef AFX_JOIN

/// Repeats the whole. The counts are for the last axes; extra ones add axes in front.
template <ArrayLike X> auto tile(X&& x, const Shape& counts) {
  return detail::like<X, detail::Kind::array>(
      detail::tiled(detail::value_of(std::forward<X>(x)), counts));
}

/// Repeats each element. With an array of counts, one for each, it waits to learn their sum.
template <ArrayLike X, detail::Arithmetic Counts>
  requires detail::Integer<detail::ElementOf<Counts>>
auto repeat(X&& x, Counts&& counts, detail::Axis axis) {
  return detail::like<X>(detail::repeated(detail::value_of(std::forward<X>(x)),
                                          detail::source_of(std::forward<Counts>(counts)), axis));
}

template <ArrayLike X, detail::Arithmetic Counts> auto repeat(X&& x, Counts&& counts) {
  return afx::repeat(afx::ravel(std::forward<X>(x)), std::forward<Counts>(counts), 0);
}

/// Moves the elements forwards, in a circle: along an axis, or else in row-major order.
template <ArrayLike X> auto roll(X&& x, std::int64_t shift, std::optional<detail::Axis> axis = {}) {
  return detail::like<X>(detail::rolled(detail::value_of(std::forward<X>(x)), shift, axis));
}

template <ArrayLike X, Element U = bool>
auto pad(X&& x, const detail::Margins& margins, U value = false) {
  detail::require_storable<U, detail::ElementOf<X>>();
  return detail::like<X>(detail::padded(detail::value_of(std::forward<X>(x)), margins, value));
}

template <ArrayLike X> auto pad(X&& x, const detail::Margins& margins, Pad how) {
  return detail::like<X>(detail::padded(detail::value_of(std::forward<X>(x)), margins, how));
}

} // namespace afx
