#pragma once

#include <afx/core/dtype.hpp>
#include <afx/expr/literal.hpp>
#include <afx/expr/operand.hpp>

#include <cstdint>
#include <optional>
#include <span>

namespace afx {

/// Python's `start:stop:step`. `{}` is an absent bound, and negative bounds count from the end.
struct slice {
  using Bound = std::optional<std::int64_t>;

  constexpr slice() = default;
  constexpr explicit slice(Bound end) : stop(end) {}
  constexpr slice(Bound begin, Bound end, std::int64_t stride = 1)
      : start(begin), stop(end), step(stride) {}
  template <class... Bounds>
    requires(ArrayLike<Bounds> || ...)
  explicit slice(const Bounds&... /*bounds*/) {
    static_assert(
        detail::never<Bounds...>,
        "afx: the bounds of a slice are integers on the host; write slice(s(0).item(), ...)");
  }

  Bound start;
  Bound stop;
  std::int64_t step = 1;
};

namespace detail {
struct NewAxis {};
struct Ellipsis {};
struct Diagonal {
  std::int64_t offset;
};
/// Stands between the two lists of indices of `x(...)(...)`.
struct Then {};
} // namespace detail

/// As an index, inserts an axis of extent 1.
inline constexpr detail::NewAxis newaxis;
/// As an index, stands for all the axes that the others leave.
inline constexpr detail::Ellipsis ellipsis;

namespace detail {

template <class I>
concept IndexLike = Integer<I> || ArrayLike<I> || OneOf<I, slice, NewAxis, Ellipsis, Diagonal>;

/// Positions or a mask on the host, such as a std::vector<int>.
template <class L>
concept IndexList = !ArrayLike<L> && std::integral<typename L::value_type> &&
                    requires(const L& list) { list.size(); };

/// An index itself, or a list as an array on this device.
template <class I> decltype(auto) as_index(const I& index, Device device) {
  if constexpr (IndexList<I>) {
    using T = typename I::value_type;
    std::vector<Number> numbers;
    numbers.reserve(index.size());
    for (const T position : index) numbers.emplace_back(position);
    return Access::make<T, Kind::vector>(
        moved_to(from_numbers(dtype_of<T>, index.size(), numbers), device));
  } else {
    return (index);
  }
}

template <class... Is>
concept WithIndexLists = (IndexList<Is> || ...) && ((IndexList<Is> || IndexLike<Is>) && ...);

/// By the rank left. Index arrays give way to the axes they broadcast to, and a mask to one axis.
template <IndexLike... Is> constexpr Kind indexed_kind(Kind kind) {
  int change = 0;
  int shared = 0;
  [[maybe_unused]] const auto count = [&]<class I>(hana::basic_type<I> /*type*/) {
    if constexpr (ArrayLike<I>) {
      constexpr int rank = rank_of(kind_of<I>);
      if (rank == any_rank) kind = Kind::array;
      change -= IntegerArray<I> ? 1 : rank;
      if (const int added = IntegerArray<I> ? rank : 1; added > shared) shared = added;
    } else {
      change += int{std::same_as<I, NewAxis>} - int{Integer<I> || std::same_as<I, Diagonal>};
    }
  };
  (count(hana::type_c<Is>), ...);
  return with_rank_changed(kind, change + shared);
}

struct Index {
  enum class Form : std::uint8_t { position, range, new_axis, rest, diagonal, array, then };

  template <Integer I> Index(I i) : form(Form::position), position(static_cast<std::int64_t>(i)) {
    // An unsigned `i - 1` that wrapped must not pass for an index from the end.
    if (std::is_unsigned_v<I> && position < 0) position = INT64_MAX;
  }
  Index(const slice& s) : form(Form::range), range(s) {}
  Index(NewAxis /*tag*/) : form(Form::new_axis) {}
  Index(Ellipsis /*tag*/) : form(Form::rest) {}
  Index(Then /*tag*/) : form(Form::then) {}
  Index(Diagonal diagonal) : form(Form::diagonal), position(diagonal.offset) {}
  template <ArrayLike X> Index(const X& x) : form(Form::array), array(detail::value_of(x)) {
    static_assert(!is_inexact(type_of<X>),
                  "afx: an index array holds integers or bool; write cast<int>(x)");
  }

  Form form;
  std::int64_t position = 0;
  slice range;
  Value array; ///< Positions, or a mask.
};

Value indexed(Value x, std::span<const Index> indices);
/// Likewise, but a selection by a mask is only promised.
void hold_indexed(Handle& result, Value x, std::span<const Index> indices);
/// Swaps the last two axes, if there are two.
Value transposed(Value x, bool conjugate);
Value permuted(Value x, const Shape& axes);
void write(Handle& variable, std::span<const Index> indices, Value source);
void write(Handle& variable, std::span<const Index> indices, const Number& number);
/// From a handle that has a promise.
void write(Handle& variable, std::span<const Index> indices, const Handle* source);
void fill(Handle& variable, const Number& number);

} // namespace detail
} // namespace afx
