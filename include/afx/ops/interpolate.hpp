#pragma once

// Values between samples, and polynomials. Coefficients run from the highest power down.

#include <afx/linalg/outcome.hpp>
#include <afx/ops/rearrange.hpp>
#include <afx/ops/reduce.hpp>

namespace afx {

namespace detail {

Value interpolated(const Source& x, const Value& xp, const Value& fp, DType type,
                   std::optional<double> left, std::optional<double> right);
Value polynomial_at(const Value& coefficients, const Source& x, DType type);
Value fitted_polynomial(const Value& x, const Value& y, int degree);
/// Without a mode, what lies outside is `outside`.
Value sampled_at(const Value& x, const ArrayList& coordinates, int order, std::optional<Pad> mode,
                 double outside);

/// The type that an array of D has with X.
template <DType D, class X>
inline constexpr DType type_with =
    Plain<X> ? promote_weakly(D, type_of<X>) : promote(D, type_of<X>);

} // namespace detail

/// At x, the straight lines through the points (xp, fp). xp rises. Beyond its ends the values are
/// `left` and `right`, or else those at the ends.
template <detail::Arithmetic X, Element T, detail::Kind K, Element U, detail::Kind L>
auto interp(const X& x, const BasicArray<T, K>& xp, const BasicArray<U, L>& fp,
            std::optional<double> left = {}, std::optional<double> right = {}) {
  detail::require_ordered<X>();
  detail::require_ordered<T>();
  constexpr detail::DType type = detail::mean_type(
      detail::type_with<detail::promote(detail::dtype_of<T>, detail::dtype_of<U>), X>);
  return detail::wrap<type, detail::kind_of<X>>(detail::interpolated(
      detail::source_of(x), detail::value_of(xp), detail::value_of(fp), type, left, right));
}

template <Element T = double, detail::Kind K = detail::Kind::array, detail::Arithmetic X>
auto polyval(const BasicArray<T, K>& coefficients, const X& x) {
  constexpr detail::DType type = detail::type_with<detail::dtype_of<T>, X>;
  return detail::wrap<type, detail::kind_of<X>>(
      detail::polynomial_at(detail::value_of(coefficients), detail::source_of(x), type));
}

/// By least squares. If y is a matrix, each of its columns gets a column of coefficients.
template <Element T, detail::Kind K, Element U, detail::Kind L>
auto polyfit(const BasicArray<T, K>& x, const BasicArray<U, L>& y, int degree) {
  return detail::wrap<
      detail::solver_type(detail::promote(detail::dtype_of<T>, detail::dtype_of<U>)), L>(
      detail::fitted_polynomial(detail::value_of(x), detail::value_of(y), degree));
}

/// x at fractional indices, with an array of those for each axis. Order 0 takes the nearest
/// element, and order 1 is linear.
template <Element T, detail::Kind K>
Array<T> map_coordinates(const BasicArray<T, K>& x, const detail::ArrayList& coordinates, int order,
                         double outside = 0) {
  return detail::like<Array<T>>(
      detail::sampled_at(detail::value_of(x), coordinates, order, {}, outside));
}
/// Beyond its ends, x goes on as `pad` would continue it.
template <Element T, detail::Kind K>
Array<T> map_coordinates(const BasicArray<T, K>& x, const detail::ArrayList& coordinates, int order,
                         Pad mode) {
  return detail::like<Array<T>>(
      detail::sampled_at(detail::value_of(x), coordinates, order, mode, 0));
}

} // namespace afx
