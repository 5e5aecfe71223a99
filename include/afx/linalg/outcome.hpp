#pragma once

// What the factorizations and solvers share: their options, and the form of their results.
//
// They are lazy like everything else, so a LinalgError is thrown by the first read that depends on
// the failed result, or by check(). Axes before the last two are a batch.

#include <afx/expr/array.hpp>

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

namespace afx {

/// Asks for a status for each matrix, as a last result, instead of a LinalgError. It is 0 on
/// success, -1 for input that is not finite, and otherwise positive: the pivot at fault, where
/// there is one. The results of a matrix that failed are NaN.
inline constexpr struct WithStatus {
} with_status;

enum class QrRoute : std::uint8_t {
  automatic,
  householder,
  cholesky ///< CholeskyQR2. It checks its result, and gives way to Householder if that is poor.
};

enum class SvdRoute : std::uint8_t {
  automatic,
  bidiagonal,
  qr_first, ///< A QR factorization by its own best route, and then the SVD of R.
  // These two check their results, and give way to `bidiagonal` if those are poor.
  jacobi,
  polar ///< From the eigenvectors of the Hermitian polar factor.
};

namespace detail {

/// Integers are factored as double, and the half types as float.
constexpr DType solver_type(DType type) {
  if (is_half(type)) return DType::float32;
  return is_inexact(type) ? type : DType::float64;
}

template <class X>
concept MatrixLike = ArrayLike<X> && is_assignable(kind_of<X>, Kind::matrix);

/// The options of one call, which may come in any order.
struct Choices {
  template <class... Os> explicit Choices(Os... options) { (set(options), ...); }

  bool reports = false;
  QrRoute qr = QrRoute::automatic;
  SvdRoute svd = SvdRoute::automatic;
  std::optional<double> cutoff;

private:
  void set(WithStatus /*tag*/) { reports = true; }
  void set(QrRoute route) { qr = route; }
  void set(SvdRoute route) { svd = route; }
  void set(Real auto number) { cutoff = static_cast<double>(number); }
};

template <class O, class... Others>
concept StatusOr = OneOf<O, WithStatus, Others...>;
template <class O>
concept StatusOrCutoff = StatusOr<O> || Real<O>;

/// A call's results, and then its status if that was asked for.
using Outcome = std::vector<Value>;

/// A result of factoring an X, whose rank differs from that of X by `Change`.
template <class X, int Change = 0, DType D = solver_type(type_of<X>)>
using FactorOf = BasicArray<TypeOf<D>, with_rank_changed(kind_of<X>, Change)>;
template <class X, int Change>
using RealFactorOf = FactorOf<X, Change, real_type(solver_type(type_of<X>))>;

template <class Result> Result result_as(Value& value) {
  return detail::like<Result>(detail::with_rank(std::move(value), rank_of(kind_of<Result>)));
}

/// A single result as itself, and several as a tuple.
template <class... Results> auto results_as(Outcome outcome) {
  auto next = outcome.begin();
  std::tuple<Results...> results{detail::result_as<Results>(*next++)...};
  if constexpr (sizeof...(Results) == 1) return std::get<0>(std::move(results));
  else return results;
}

/// The results of a call on an X with options Os.
template <class X, class... Os> struct Call {
  template <class... Results> static auto returns(Outcome outcome) {
    if constexpr (OneOf<WithStatus, Os...>)
      return detail::results_as<Results..., FactorOf<X, -2, DType::int32>>(std::move(outcome));
    else return detail::results_as<Results...>(std::move(outcome));
  }
};

} // namespace detail
} // namespace afx
