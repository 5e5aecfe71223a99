#pragma once

#include <afx/core/dtype.hpp>
#include <afx/expr/handle.hpp>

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

  Bound start;
  Bound stop;
  std::int64_t step = 1;
};

namespace detail {
struct NewAxis {};
struct Ellipsis {};
} // namespace detail

/// As an index, inserts an axis of extent 1.
inline constexpr detail::NewAxis newaxis;
/// As an index, stands for all the axes that the others leave.
inline constexpr detail::Ellipsis ellipsis;

namespace detail {

template <class I>
concept BasicIndex = Integer<I> || OneOf<I, slice, NewAxis, Ellipsis>;

template <BasicIndex... Is>
inline constexpr int rank_change = (0 + ... + (int{std::same_as<Is, NewAxis>} - int{Integer<Is>}));

struct Index {
  enum class Form : std::uint8_t { position, range, new_axis, rest };

  template <Integer I> Index(I i) : form(Form::position), position(static_cast<std::int64_t>(i)) {
    // An unsigned `i - 1` that wrapped must not pass for an index from the end.
    if (std::is_unsigned_v<I> && position < 0) position = INT64_MAX;
  }
  Index(const slice& s) : form(Form::range), range(s) {}
  Index(NewAxis /*tag*/) : form(Form::new_axis) {}
  Index(Ellipsis /*tag*/) : form(Form::rest) {}

  Form form;
  std::int64_t position = 0;
  slice range;
};

/// The part of a variable that `x(...)` or `x(...)(...)` names.
struct Place {
  Handle* variable = nullptr;
  const Place* outer = nullptr;
  std::span<const Index> indices = {};
};

Value indexed(Value x, std::span<const Index> indices);
/// Swaps the last two axes, if there are two.
Value transposed(Value x, bool conjugate);
Value permuted(Value x, const Shape& axes);
void write(const Place& place, Value source);
void write(const Place& place, const Number& number);
void fill(Handle& variable, const Number& number);

} // namespace detail
} // namespace afx
