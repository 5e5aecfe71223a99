// The Lanczos method with thick restarts (Wu and Simon, 2000): each cycle starts from the best Ritz
// vectors of the one before.

#include "graph/evaluate.hpp"
#include "graph/observe.hpp"
#include "ops/gather.hpp"
#include "ops/sparse/implicit.hpp"
#include "ops/sparse/krylov.hpp"
#include "support/number.hpp"

#include <afx/linalg/factor.hpp>
#include <afx/ops/sort.hpp>

#include <cmath>

namespace afx {

using namespace ops;

namespace {

class LanczosMethod {
public:
  LanczosMethod(const detail::Operator& a, DType type, int64_t n, Device device, Eigenvalues which)
      : a_(a), type_(type), n_(n), device_(device), which_(which),
        values_(zeros(real_type(type), 0, device)) {
    const Value start = random_vector();
    rows_ = with_axis(start / length_of(start), 0);
  }

  /// Fills a basis of `size` vectors, and keeps the best few. Returns the products that it made.
  int64_t cycle(int64_t size, int64_t kept) {
    const int64_t known = values_->size();
    KrylovBasis basis(rows_, size - known);
    rows_ = {};
    while (basis.size() <= size) basis.extend(applied("eigsh", a_, basis.last()), random_vector());

    // The parts are the upper triangle, but for that of the kept vectors, which is diagonal.
    Value projected = detail::transposed(narrowed(basis.parts(), 0, 0, size), true);
    if (known > 0)
      projected = projected + where(diagonal_distance(size, size, device_) == 0,
                                    with_margins(values_, 0, 0, size - known), false);
    const detail::Outcome ritz =
        detail::eigh_factors(projected, true, detail::Choices(with_status));
    const Value best = narrowed(detail::sorting_order(key_of(ritz[0]), 0), 0, 0, kept);
    const Value mixtures = gathered(ritz[1], 1, best);
    values_ = gathered(ritz[0], 0, best);
    scale_ = fold_all(ir::Reducer::max, abs(ritz[0]));
    residuals_ = abs(slice_at(mixtures, 0, size - 1) *
                     slice_at(slice_at(basis.parts(), 0, size), 0, size - 1));
    rows_ = detail::concatenated(
        {detail::product(detail::transposed(mixtures, false), basis.rows(0, size)),
         basis.rows(size, 1)},
        0);
    graph::evaluate(std::array{values_, scale_, residuals_, rows_});
    return size - known;
  }

  /// Goes on from the best k and a new random vector.
  void start_afresh(int64_t k) {
    KrylovBasis basis(narrowed(rows_, 0, 0, k), 1);
    basis.extend(random_vector());
    rows_ = basis.rows(0, k + 1);
    values_ = narrowed(values_, 0, 0, k);
  }

  Value values(int64_t k) const { return narrowed(values_, 0, 0, k); }
  /// How far the best values have moved from these.
  double change_from(const Value& earlier) const {
    return relative(abs(key_of(values(earlier->size())) - key_of(earlier)));
  }

  /// The worst of the best k, as the recurrence gives it.
  double estimated_residual(int64_t k) const { return relative(narrowed(residuals_, 0, 0, k)); }

  /// It would differ much if the operator were not Hermitian.
  double true_residual(int64_t k) const {
    std::vector<Value> lengths(k);
    for (int64_t i = 0; i < k; ++i) {
      const Value v = slice_at(rows_, 0, i);
      lengths[i] = length_of(applied("eigsh", a_, v) - slice_at(values_, 0, i) * v);
    }
    return relative(detail::stacked(std::move(lengths), 0));
  }

  detail::Outcome best(int64_t k) const {
    const Value order = detail::sorting_order(narrowed(values_, 0, 0, k), 0);
    return {gathered(values_, 0, order), detail::transposed(gathered(rows_, 0, order), false)};
  }

private:
  /// The least is the best.
  Value key_of(const Value& values) const {
    if (which_ == Eigenvalues::smallest) return values;
    return 0 - (which_ == Eigenvalues::largest ? values : abs(values));
  }
  Value random_vector() { return detail::normal(type_, n_, rng_, device_); }
  double relative(const Value& lengths) const {
    return item_of<double>(fold_all(ir::Reducer::max, lengths) / where(scale_ == 0, 1, scale_));
  }

  const detail::Operator& a_;
  DType type_;
  int64_t n_;
  Device device_;
  Eigenvalues which_;
  Rng rng_;
  Value values_; ///< The best first.
  Value rows_;   ///< Their vectors, and then the one that goes on from those.
  Value residuals_;
  Value scale_;
};

/// Of `A - value`, among the vectors that are orthogonal to that value's own.
LinearMap reduced_inverse(const LinearMap& a, const Value& value, const Value& vector) {
  const auto across = [vector](const Value& x) { return x - inner(vector, x) * vector; };
  const MapOperator shifted([=](const Value& x) { return across(a(x) - value * x); });
  return [=](const Value& b) {
    constexpr int64_t restart = 64;
    const double rtol = std::pow(epsilon_of(b->type), 2.0 / 3);
    return detail::by_minimal_residuals(
               {shifted, nullptr, across(across(b)), {}, rtol, 0, 100 * b->size(), restart, false})
        .results[0];
  };
}

/// A Rayleigh quotient is right to a higher order than its vector, so the first derivative of a
/// value solves no system.
detail::Outcome with_derivatives(const detail::Operator& a, detail::Outcome pairs) {
  const Value first = slice_at(pairs[1], 1, 0);
  const int depth = graph::derivative_depth(a(first));
  if (depth == 0) return pairs;
  const LinearMap map = recorded(a, first).map;
  std::vector<Value> values;
  std::vector<Value> vectors;
  for (int64_t i = 0; i < pairs[0]->size(); ++i) {
    Value value = slice_at(pairs[0], 0, i);
    Value v = slice_at(pairs[1], 1, i);
    const LinearMap inverse = reduced_inverse(map, value, v);
    for (int order = 0; order < depth; ++order) {
      const Value image = a(v);
      value = real_part(inner(v, image));
      v = v - newton_step({inverse, inverse}, image - value * v);
      v = v / length_of(v);
    }
    values.push_back(value);
    vectors.push_back(v);
  }
  return {detail::stacked(std::move(values), 0), detail::stacked(std::move(vectors), 1)};
}

} // namespace

detail::Iterated detail::by_lanczos(const Operator& a, DType type, const Shape& shape,
                                    Device device, int64_t k, const Lanczos& how, bool reports) {
  if (shape.ndim() != 2 || shape[0] != shape[1])
    fail<ShapeError>("eigsh: shape {} is not square", text(shape));
  const int64_t n = shape[0];
  if (k < 1 || k > n)
    fail<ValueError>("eigsh: a matrix of side {} does not have {} eigenvalues", n, k);
  if (std::isnan(how.tol) || how.tol < 0 || how.maxiter < 0 || (how.ncv != 0 && how.ncv <= k))
    fail<ValueError>("eigsh: tol and maxiter must not be negative, and ncv must be more than k");
  const int64_t size =
      std::min(how.ncv > 0 ? std::max(how.ncv, k + 2) : std::max<int64_t>(2 * k + 1, 20), n);
  const double tolerance = how.tol > 0 ? how.tol : 64 * epsilon_of(type);
  const int64_t most = how.maxiter > 0 ? how.maxiter : 100 * n;

  const MapOperator constant(constant_map(a));
  LanczosMethod method(constant, type, n, device, how.which);
  Convergence report{false, 0, 0};
  const auto converges = [&](int64_t wanted) {
    do {
      report.iterations += method.cycle(size, k + (size - k) / 2);
      if (size == n) return true;
      report.residual = method.estimated_residual(wanted);
    } while (report.residual > tolerance && report.iterations < most);
    return report.residual <= tolerance;
  };
  bool has_ended = converges(k);
  // One starting vector finds one copy of a repeated value. So it starts again beside those that it
  // has, until the best of the rest is no better.
  for (bool may_lack = k > 1 && size < n; has_ended && may_lack;) {
    const Value before = method.values(k);
    method.start_afresh(k);
    has_ended = converges(k + 1);
    may_lack = method.change_from(before) > 2 * tolerance;
  }
  // Rounding adds to the true one in each cycle.
  const double rounding = 16 * epsilon_of(type) * std::sqrt(static_cast<double>(report.iterations));
  report.residual = method.true_residual(k);
  report.converged = has_ended && report.residual <= 2 * tolerance + rounding;
  if (!report.converged && !reports)
    fail<LinalgError>("eigsh: it did not converge: after {} iterations the relative residual is "
                      "{:.3g}, and not {:.3g}; {}",
                      report.iterations, report.residual, tolerance,
                      has_ended || !std::isfinite(report.residual)
                          ? "the matrix must be finite and Hermitian"
                          : "if the matrix is Hermitian, change tol, ncv or maxiter");
  return {with_derivatives(a, method.best(k)), report};
}

} // namespace afx
