#pragma once

// The kinds of array, and the kind that each operation gives.

#include <cstdint>

namespace afx::detail {

enum class Kind : std::uint8_t {
  scalar,
  vector,
  row, ///< `v.t()`: rank 1, but a row in products.
  matrix,
  array,
  mixed ///< A Matrix or Vector combined with an Array, on which `*` would be ambiguous.
};

inline constexpr int any_rank = -1;

constexpr int rank_of(Kind kind) {
  if (kind >= Kind::array) return any_rank;
  if (kind == Kind::scalar) return 0;
  return kind == Kind::matrix ? 2 : 1;
}

/// The kind of a slice or reduction that changes the rank by `change`.
constexpr Kind with_rank_changed(Kind kind, int change) {
  if (rank_of(kind) == any_rank) return Kind::array;
  if (change == 0) return kind;
  switch (rank_of(kind) + change) {
  case 0: return Kind::scalar;
  case 1: return Kind::vector;
  case 2: return Kind::matrix;
  default: return Kind::array;
  }
}

/// The kind of all the elements in one row.
constexpr Kind flattened(Kind kind) {
  return rank_of(kind) == any_rank ? Kind::array : Kind::vector;
}

constexpr Kind transposed(Kind kind) {
  if (kind == Kind::vector) return Kind::row;
  return kind == Kind::row ? Kind::vector : kind;
}

/// The kind of an elementwise result.
template <class... Rest> constexpr Kind common_kind(Kind a, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return a;
  } else {
    const Kind b = common_kind(rest...);
    const Kind low = a < b ? a : b;
    const Kind high = a < b ? b : a;
    return high == Kind::array && low != high && low != Kind::scalar ? Kind::mixed : high;
  }
}

/// Whether a value of kind `from` can ever be assigned to kind `to`; its rank is checked then.
constexpr bool is_assignable(Kind from, Kind to) {
  return rank_of(from) == any_rank || rank_of(to) == any_rank || rank_of(from) == rank_of(to) ||
         (from == Kind::row && to == Kind::matrix);
}

} // namespace afx::detail
