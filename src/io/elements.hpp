#pragma once

// Between the element types of files and those of arrays.

#include "graph/node.hpp"

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace afx::io {

using graph::Value;

/// What a file held, as the type that was asked for. Floats are rounded. Any other loss is an
/// IoError.
Value as_requested(Value held, DType type);

/// A matrix, or a vector as a column, of int64, uint64, float or wider, after its checks.
Value as_table(const char* operation, Value x);

/// The whole of `text`, in C's spelling. A float beyond its type's range is infinite or zero.
template <class T> [[gnu::always_inline]] inline std::optional<T> parsed(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (end != text.data() + text.size()) return std::nullopt;
  if constexpr (detail::OneOf<T, float, double>)
    if (error == std::errc::result_out_of_range)
      if (const auto wide = parsed<long double>(text))
        return static_cast<T>(std::copysign(std::abs(*wide) > 1 ? INFINITY : 0, *wide));
  return error == std::errc{} ? std::optional(value) : std::nullopt;
}

/// Calls `visitor(T{})` for a type that as_table() gives, or for the parts of a complex one.
template <class Visitor> void visit_table_type(DType type, Visitor visitor) {
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type
  switch (real_type(type)) {
  case DType::int64: return visitor(int64_t{});
  case DType::uint64: return visitor(std::uint64_t{});
  case DType::float32: return visitor(float{});
  default: return visitor(double{});
  }
  // NOLINTEND(bugprone-branch-clone)
}

template <class T> std::span<const T> as_span_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

} // namespace afx::io
