#pragma once

// The names that every layer of the library uses.

#include <afx/core/dtype.hpp>
#include <afx/core/error.hpp>
#include <afx/core/shape.hpp>
#include <afx/expr/op_table.hpp>

#include <cstdint>

namespace afx {

using detail::DType;
using detail::Instruction;
using detail::Number;
using detail::Op;
using std::int64_t;

constexpr int64_t kibibyte = 1024;
constexpr int64_t mebibyte = 1024 * kibibyte;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// A set of axes, a bit each.
using AxisSet = std::uint32_t;

constexpr bool contains(AxisSet set, int axis) { return (set >> axis & 1U) != 0; }

template <class Range> int count_of(const Range& range) { return static_cast<int>(range.size()); }

template <class... Cases> struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases> Overloaded(Cases...) -> Overloaded<Cases...>;

} // namespace afx
