#pragma once

// Linear systems, inverses and determinants. Each takes with_status.
//
// A right-hand side of rank 1 is a vector. Any other is a matrix, and its batch broadcasts against
// that of A. The solution has its kind.

#include <afx/linalg/outcome.hpp>

namespace afx {

enum class Triangle : std::uint8_t { lower, upper };

namespace detail {

Outcome solution(Value a, Value b, const Choices& choices);
Outcome inverse(Value a, const Choices& choices);
Outcome determinant(Value a, const Choices& choices);
Outcome log_determinant(Value a, const Choices& choices);
Outcome packed_lu_factors(Value a, const Choices& choices);
Outcome solution_from_lu(Value packed, const Value& pivots, Value b, const Choices& choices);
Outcome solution_from_cholesky(Value lower, Value b, const Choices& choices);
Outcome triangular_solution(Value a, Value b, Triangle triangle, const Choices& choices);
Outcome least_squares_solution(Value a, Value b, const Choices& choices);
Outcome pseudo_inverse(Value a, const Choices& choices);

template <class X, class Y, class... Os> auto as_solution(Outcome outcome) {
  using Solution = BasicArray<TypeOf<solver_type(promote(type_of<X>, type_of<Y>))>, kind_of<Y>>;
  using Systems = std::conditional_t<rank_of(kind_of<Y>) == any_rank, Y, X>;
  return Call<Systems, Os...>::template returns<Solution>(std::move(outcome));
}

} // namespace detail

/// The x with A x = b, for a square A.
template <detail::MatrixLike X, ArrayLike Y, detail::StatusOr... Os>
auto solve(X&& a, Y&& b, Os... options) {
  return detail::as_solution<X, Y, Os...>(detail::solution(detail::value_of(std::forward<X>(a)),
                                                           detail::value_of(std::forward<Y>(b)),
                                                           detail::Choices(options...)));
}

template <detail::MatrixLike X, detail::StatusOr... Os> auto inv(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::FactorOf<X>>(
      detail::inverse(detail::value_of(std::forward<X>(a)), detail::Choices(options...)));
}

template <detail::MatrixLike X, detail::StatusOr... Os> auto det(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::FactorOf<X, -2>>(
      detail::determinant(detail::value_of(std::forward<X>(a)), detail::Choices(options...)));
}

/// `auto [sign, log_size] = slogdet(A)`. A singular matrix gives 0 and minus infinity.
template <detail::MatrixLike X, detail::StatusOr... Os> auto slogdet(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::FactorOf<X, -2>,
                                                  detail::RealFactorOf<X, -2>>(
      detail::log_determinant(detail::value_of(std::forward<X>(a)), detail::Choices(options...)));
}

/// `auto [LU, pivots] = lu_factor(A)`: U, with L below its diagonal. Row i was swapped with row
/// `pivots(i)`, in turn.
template <detail::MatrixLike X, detail::StatusOr... Os> auto lu_factor(X&& a, Os... options) {
  using Pivots = detail::FactorOf<X, -1, detail::DType::int32>;
  return detail::Call<X, Os...>::template returns<detail::FactorOf<X>, Pivots>(
      detail::packed_lu_factors(detail::value_of(std::forward<X>(a)), detail::Choices(options...)));
}

/// The x with A x = b, from the results of `lu_factor(A)`.
template <detail::MatrixLike X, detail::IntegerArray P, ArrayLike Y, detail::StatusOr... Os>
auto lu_solve(X&& packed, const P& pivots, Y&& b, Os... options) {
  return detail::as_solution<X, Y, Os...>(
      detail::solution_from_lu(detail::value_of(std::forward<X>(packed)), detail::value_of(pivots),
                               detail::value_of(std::forward<Y>(b)), detail::Choices(options...)));
}

template <detail::MatrixLike X, detail::IntegerArray P, ArrayLike Y, detail::StatusOr... Os>
auto lu_solve(const std::tuple<X, P>& factors, Y&& b, Os... options) {
  return afx::lu_solve(std::get<0>(factors), std::get<1>(factors), std::forward<Y>(b), options...);
}

/// The x with A x = b, from `cholesky(A)`.
template <detail::MatrixLike X, ArrayLike Y, detail::StatusOr... Os>
auto cho_solve(X&& lower, Y&& b, Os... options) {
  return detail::as_solution<X, Y, Os...>(detail::solution_from_cholesky(
      detail::value_of(std::forward<X>(lower)), detail::value_of(std::forward<Y>(b)),
      detail::Choices(options...)));
}

/// The x with A x = b, where one triangle defines A.
template <detail::MatrixLike X, ArrayLike Y, detail::StatusOr... Os>
auto solve_triangular(X&& a, Y&& b, Triangle triangle, Os... options) {
  return detail::as_solution<X, Y, Os...>(detail::triangular_solution(
      detail::value_of(std::forward<X>(a)), detail::value_of(std::forward<Y>(b)), triangle,
      detail::Choices(options...)));
}

/// The shortest x that minimises |A x - b|. Singular values up to a cutoff times the greatest count
/// as zero. Unless it is given, they count as zero if the rounding of A could account for them.
template <detail::MatrixLike X, ArrayLike Y, detail::StatusOrCutoff... Os>
auto lstsq(X&& a, Y&& b, Os... options) {
  return detail::as_solution<X, Y, Os...>(detail::least_squares_solution(
      detail::value_of(std::forward<X>(a)), detail::value_of(std::forward<Y>(b)),
      detail::Choices(options...)));
}

/// The Moore-Penrose inverse, with a cutoff as for lstsq.
template <detail::MatrixLike X, detail::StatusOrCutoff... Os> auto pinv(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::FactorOf<X>>(
      detail::pseudo_inverse(detail::value_of(std::forward<X>(a)), detail::Choices(options...)));
}

} // namespace afx
