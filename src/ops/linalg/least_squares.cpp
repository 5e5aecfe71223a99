// What depends on telling a matrix's small singular values from zero.

#include "ops/linalg/routes.hpp"
#include "ops/linalg/system.hpp"

#include <afx/linalg/matrix_function.hpp>
#include <afx/linalg/product.hpp>
#include <afx/linalg/solve.hpp>

namespace afx {

using namespace ops;
using detail::product;
using Needs = Factorization::Needs;

namespace {

void require_threshold(const Factorization& f, std::optional<double> threshold) {
  if (threshold && !(*threshold >= 0))
    fail<ValueError>("{}: the threshold {} is not a number from 0 up", f.name(), *threshold);
}

/// Whether each singular value exceeds a share of the greatest.
Value is_significant(const Factorization& f, const Value& s, std::optional<double> cutoff) {
  require_threshold(f, cutoff);
  if (s->size() == 0) return cast(s, DType::boolean);
  return s > leading(s, -1, 1) * cutoff.value_or(epsilon_of(s->type) * static_cast<double>(std::max(
                                                                           f.rows(), f.columns())));
}

/// V S^+ x.
Value spread_back(const Factorization& f, const Svd& factors, const Value& x,
                  std::optional<double> cutoff) {
  const Value counts = with_trailing_axes(is_significant(f, factors.s, cutoff), 1);
  return product(adjoint(factors.vh), where(counts, x / with_trailing_axes(factors.s, 1), 0));
}

} // namespace

detail::Outcome detail::least_squares_solution(Value a, Value b, const Choices& choices) {
  Factorization f("lstsq", a, Needs::matrix, choices.reports, b->type);
  const System system(f, std::move(b));
  const Svd factors = svd_of(f, std::move(a), true);
  return system.finish(
      spread_back(f, factors, product(adjoint(factors.u), system.right_sides()), choices.cutoff));
}

detail::Outcome detail::pseudo_inverse(Value a, const Choices& choices) {
  Factorization f("pinv", a, Needs::matrix, choices.reports);
  const Svd factors = svd_of(f, std::move(a), true);
  return f.finish({spread_back(f, factors, adjoint(factors.u), choices.cutoff)});
}

detail::Value detail::rank_of_matrix(Value a, std::optional<double> tolerance) {
  Factorization f("matrix_rank", a, Needs::matrix);
  require_threshold(f, tolerance);
  const Value s = svd_of(f, std::move(a), false).s;
  const Value counts = tolerance ? s > *tolerance : is_significant(f, s, {});
  return graph::sealed(fold_last(ir::Reducer::sum, graph::cast(counts, DType::int64)));
}

} // namespace afx
