#pragma once

// Factorizations. Each takes with_status, and those with several routes take one of those.

#include <afx/linalg/outcome.hpp>
#include <afx/ops/random.hpp>

namespace afx {

/// How hard randomized_svd tries.
struct Sketch {
  std::int64_t oversampling = 10; ///< The columns that are drawn beyond those asked for.
  int iterations = 4;             ///< Each sharpens the spectrum, and reads the matrix twice.
};

namespace detail {

Outcome lu_factors(Value a, const Choices& choices);
Outcome qr_factors(Value a, const Choices& choices);
Outcome cholesky_factor(Value a, const Choices& choices);
Outcome svd_factors(Value a, bool vectors, const Choices& choices);
Outcome sketched_svd_factors(Value a, std::int64_t rank, Sketch sketch, Stream stream);
Outcome eigh_factors(Value a, bool vectors, const Choices& choices);
Outcome eig_factors(Value a, bool vectors, const Choices& choices);

template <class X, int Change>
using ComplexFactorOf = FactorOf<X, Change, complex_type(solver_type(type_of<X>))>;

} // namespace detail

/// `auto [P, L, U] = lu(A)`, with A = P L U. A singular matrix has factors too.
template <detail::MatrixLike X, detail::StatusOr... Os> auto lu(X&& a, Os... options) {
  using Factor = detail::FactorOf<X>;
  return detail::Call<X, Os...>::template returns<Factor, Factor, Factor>(
      detail::lu_factors(detail::value_of(std::forward<X>(a)), detail::Choices(options...)));
}

/// `auto [Q, R] = qr(A)`, thin.
template <detail::MatrixLike X, detail::StatusOr<QrRoute>... Os> auto qr(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::FactorOf<X>, detail::FactorOf<X>>(
      detail::qr_factors(detail::value_of(std::forward<X>(a)), detail::Choices(options...)));
}

/// The lower-triangular L with A = L L^H. The lower triangle defines A.
template <detail::MatrixLike X, detail::StatusOr... Os> auto cholesky(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::FactorOf<X>>(
      detail::cholesky_factor(detail::value_of(std::forward<X>(a)), detail::Choices(options...)));
}

/// `auto [U, s, Vt] = svd(A)`, thin, with s descending.
template <detail::MatrixLike X, detail::StatusOr<SvdRoute>... Os> auto svd(X&& a, Os... options) {
  using Factor = detail::FactorOf<X>;
  return detail::Call<X, Os...>::template returns<Factor, detail::RealFactorOf<X, -1>, Factor>(
      detail::svd_factors(detail::value_of(std::forward<X>(a)), true, detail::Choices(options...)));
}

template <detail::MatrixLike X, detail::StatusOr<SvdRoute>... Os>
auto svdvals(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::RealFactorOf<X, -1>>(detail::svd_factors(
      detail::value_of(std::forward<X>(a)), false, detail::Choices(options...)));
}

/// `auto [U, s, Vt] = randomized_svd(A, k)`: nearly the leading k singular triplets.
template <detail::MatrixLike X>
auto randomized_svd(X&& a, std::int64_t rank, Sketch sketch = {}, detail::Stream rng = {}) {
  return detail::results_as<detail::FactorOf<X>, detail::RealFactorOf<X, -1>, detail::FactorOf<X>>(
      detail::sketched_svd_factors(detail::value_of(std::forward<X>(a)), rank, sketch, rng));
}

/// `auto [w, V] = eigh(A)`, with w ascending. The lower triangle defines A.
template <detail::MatrixLike X, detail::StatusOr... Os> auto eigh(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::RealFactorOf<X, -1>, detail::FactorOf<X>>(
      detail::eigh_factors(detail::value_of(std::forward<X>(a)), true,
                           detail::Choices(options...)));
}

template <detail::MatrixLike X, detail::StatusOr... Os> auto eigvalsh(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::RealFactorOf<X, -1>>(detail::eigh_factors(
      detail::value_of(std::forward<X>(a)), false, detail::Choices(options...)));
}

/// `auto [w, V] = eig(A)`, both complex and in no particular order. V's columns have length 1.
template <detail::MatrixLike X, detail::StatusOr... Os> auto eig(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::ComplexFactorOf<X, -1>,
                                                  detail::ComplexFactorOf<X, 0>>(
      detail::eig_factors(detail::value_of(std::forward<X>(a)), true, detail::Choices(options...)));
}

template <detail::MatrixLike X, detail::StatusOr... Os> auto eigvals(X&& a, Os... options) {
  return detail::Call<X, Os...>::template returns<detail::ComplexFactorOf<X, -1>>(
      detail::eig_factors(detail::value_of(std::forward<X>(a)), false,
                          detail::Choices(options...)));
}

} // namespace afx
