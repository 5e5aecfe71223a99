#pragma once

// Diagonals and triangles of the last two axes. An offset counts diagonals up from the main one.

#include <afx/expr/slice.hpp>

namespace afx {

namespace detail {
Value to_or_from_diagonal(Value x, std::int64_t offset);
Value triangular_part(Value x, bool lower, std::int64_t offset);
} // namespace detail

/// A slice, which can be assigned to: `diagonal(A) += 1`.
template <ArrayLike X> auto diagonal(X&& x, std::int64_t offset = 0) {
  return std::forward<X>(x)(detail::Diagonal{offset});
}

/// The diagonal matrix of a vector, or the diagonal of a matrix.
template <ArrayLike X> auto diag(X&& x, std::int64_t offset = 0) {
  constexpr detail::Kind kind = detail::kind_of<X>;
  return detail::like<X, detail::with_rank_changed(kind, kind == detail::Kind::matrix ? -1 : 1)>(
      detail::to_or_from_diagonal(detail::value_of(std::forward<X>(x)), offset));
}

/// With zeros above a diagonal.
template <ArrayLike X> auto tril(X&& x, std::int64_t offset = 0) {
  return detail::like<X>(
      detail::triangular_part(detail::value_of(std::forward<X>(x)), true, offset));
}

/// With zeros below a diagonal.
template <ArrayLike X> auto triu(X&& x, std::int64_t offset = 0) {
  return detail::like<X>(
      detail::triangular_part(detail::value_of(std::forward<X>(x)), false, offset));
}

} // namespace afx
