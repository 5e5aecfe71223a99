#pragma once

// Functions of a whole matrix: its measures, its powers and its exponential.

#include <afx/linalg/outcome.hpp>

namespace afx {

enum class Norm : std::uint8_t {
  frobenius,
  one,      ///< The greatest sum of a column's magnitudes.
  infinity, ///< Likewise of a row's.
  two,      ///< The greatest singular value.
  nuclear   ///< The sum of the singular values.
};

namespace detail {
Value norm_of_matrix(Value a, Norm norm);
Value condition_number(Value a, Norm norm);
Value rank_of_matrix(Value a, std::optional<double> tolerance);
Value power_of_matrix(Value a, std::int64_t exponent);
Value exponential_of_matrix(Value a);
} // namespace detail

template <detail::MatrixLike X> auto matrix_norm(X&& a, Norm norm = Norm::frobenius) {
  return detail::like<detail::RealFactorOf<X, -2>>(
      detail::norm_of_matrix(detail::value_of(std::forward<X>(a)), norm));
}

/// The norm of A times that of its inverse; infinity if it has none.
template <detail::MatrixLike X> auto cond(X&& a, Norm norm = Norm::two) {
  return detail::like<detail::RealFactorOf<X, -2>>(
      detail::condition_number(detail::value_of(std::forward<X>(a)), norm));
}

/// How many singular values exceed a tolerance. Unless it is given, that is what the rounding of A
/// could account for.
template <detail::MatrixLike X> auto matrix_rank(X&& a, std::optional<double> tolerance = {}) {
  return detail::like<detail::FactorOf<X, -2, detail::DType::int64>>(
      detail::rank_of_matrix(detail::value_of(std::forward<X>(a)), tolerance));
}

/// In the element type of A, so integers wrap, and have no negative powers.
template <detail::MatrixLike X> auto matrix_power(X&& a, detail::Integer auto exponent) {
  return detail::like<detail::FactorOf<X, 0, detail::type_of<X>>>(detail::power_of_matrix(
      detail::value_of(std::forward<X>(a)), static_cast<std::int64_t>(exponent)));
}

/// The matrix exponential. It waits for the norm of A, which decides how much work there is.
template <detail::MatrixLike X> auto expm(X&& a) {
  return detail::like<detail::FactorOf<X>>(
      detail::exponential_of_matrix(detail::value_of(std::forward<X>(a))));
}

} // namespace afx
