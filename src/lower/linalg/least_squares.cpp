// What depends on telling a matrix's small singular values from zero.
//
// A value counts as zero if the rounding of the matrix's own elements could account for it, which
// does not depend on the number of rows. The error of an SVD does, so it is made in double, and
// repeated where that error could still decide.

#include "lower/linalg/problems.hpp"
#include "lower/linalg/routes.hpp"
#include "lower/linalg/system.hpp"

#include <afx/linalg/matrix_function.hpp>
#include <afx/linalg/product.hpp>
#include <afx/linalg/solve.hpp>
#include <afx/ops/reduce.hpp>

#include <cfloat>

namespace afx::lower {

using detail::product;

namespace {

/// Singular values up to this count as zero.
struct Threshold {
  std::optional<double> value;
  bool is_relative = true; ///< To the greatest.
};

/// The SVD of a matrix, in double, and which of its values count.
class Spectrum {
public:
  /// `precision` is the type to which the elements are taken to have been rounded.
  Spectrum(Factorization& f, Value a, DType precision, Threshold threshold, bool vectors)
      : f_(f), precision_(precision), threshold_(threshold),
        matrix_(rescaled(cast(std::move(a), f.type()), 2, safe_to_square)) {
    vectors = vectors || weighs_by_columns();
    svd_ = svd_of(f, matrix_.values, vectors);
    count();
    if (!is_doubtful()) return;
    if (!vectors) svd_ = svd_of(f, matrix_.values, true);
    refine();
    count();
  }

  const Value& counts() const { return counts_; }
  const Value& u() const { return svd_.u; }
  /// The powers by which the matrix was scaled.
  const Value& powers() const { return matrix_.powers; }

  /// V S^+ x, for the scaled matrix.
  Value spread_back(const Value& x) const {
    return product(adjoint(svd_.vh),
                   where(with_trailing_axes(counts(), 1), x / with_trailing_axes(svd_.s, 1), 0));
  }

private:
  void count() { counts_ = svd_.s->size() == 0 ? svd_.s > 0 : svd_.s > limit(); }

  Value greatest() const { return leading(svd_.s, -1, 1); }

  Value limit() const {
    if (threshold_.value && threshold_.is_relative) return greatest() * *threshold_.value;
    if (threshold_.value)
      return unscaled_values(graph::constant(*threshold_.value, {}, f_.device()), 0 - powers());
    Value rounding = norms(svd_.s, -1) * (2 * epsilon_of(precision_));
    if (weighs_by_columns()) {
      const Value of_columns = sizes_met(flipped(svd_.vh), flipped(norms(matrix_.values, -2)));
      const Value of_rows = sizes_met(svd_.u, norms(matrix_.values, -1));
      rounding = minimum(rounding, minimum(of_columns, of_rows) * (32 * epsilon_of(precision_)));
    }
    const double of_svd = DBL_EPSILON * std::max(static_cast<double>(f_.rank()), 4.0);
    return maximum(rounding, greatest() * of_svd);
  }

  /// Each element is rounded by its own size. So a small value is real if its vector meets only
  /// small columns, or small rows, as when they are in different units. It takes an SVD with more
  /// digits than the matrix to see that.
  bool weighs_by_columns() const {
    return !threshold_.value && real_type(precision_) == DType::float32;
  }

  static Value norms(const Value& x, int axis) {
    return reduced(detail::Reduction::norm, x, {Shape(axis), true});
  }

  /// For each column of `vectors`, the sum of its magnitudes times a column of `sizes`.
  static Value sizes_met(const Value& vectors, const Value& sizes) {
    return reduced(detail::Reduction::sum, abs(vectors) * sizes, {Shape(-2)});
  }

  /// Whether a value that counts may be nothing but the error of sums along the longer side.
  bool is_doubtful() const {
    const double error = 4 * DBL_EPSILON * static_cast<double>(std::max(f_.rows(), f_.columns()));
    const double least_limit = threshold_.is_relative ? threshold_.value.value_or(0) : 0;
    return svd_.s->size() > 0 && error > least_limit &&
           !holds_for_all(~(counts() & (svd_.s <= greatest() * error)));
  }

  /// A V is made of short sums, and its columns are as small as their singular values. So what a
  /// second SVD loses in its long sums is small beside each of those.
  void refine() {
    if (f_.rows() >= f_.columns()) {
      const Svd second = svd_of(f_, product(matrix_.values, adjoint(svd_.vh)), true);
      svd_ = {second.u, second.s, product(second.vh, svd_.vh)};
    } else {
      const Svd second = svd_of(f_, product(adjoint(svd_.u), matrix_.values), true);
      svd_ = {product(svd_.u, second.u), second.s, second.vh};
    }
  }

  Factorization& f_;
  DType precision_;
  Threshold threshold_;
  Rescaled matrix_;
  Svd svd_;
  Value counts_;
};

} // namespace

Outcome least_squares_solution(Factorization& f, Value a, Value b) {
  const DType type = f.call().type;
  const System system(f, std::move(b));
  const Spectrum spectrum(f, std::move(a), type, {f.call().choices.cutoff}, true);
  const Value x = spectrum.spread_back(product(adjoint(spectrum.u()), system.right_sides()));
  return system.finish(graph::cast(system.unscaled_solution(x, spectrum.powers()), type));
}

Value pseudo_inverse_of(Factorization& f, Value a) {
  const DType type = f.call().type;
  const Spectrum spectrum(f, std::move(a), type, {f.call().choices.cutoff}, true);
  const Value x = spectrum.spread_back(adjoint(spectrum.u()));
  return graph::cast(scalbn(x, spectrum.powers()), type);
}

Value rank_of(Factorization& f, Value a) {
  const Spectrum spectrum(f, std::move(a), f.call().type, {f.call().choices.cutoff, false}, false);
  return fold_last(ir::Reducer::sum, graph::cast(spectrum.counts(), DType::int64));
}

} // namespace afx::lower
