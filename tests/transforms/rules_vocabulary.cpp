#include "transforms/differences.hpp"

namespace afx::test {
namespace {

Doubles with_holes(const Doubles& x) { return where(x > 0.7, nan, x); }

Doubles definite(const Doubles& x) { return matmul(x, x.t()) + eye<double>(3); }

Doubles after_put(Doubles x) {
  put_along_axis(x, Array<int>{{1, 1}, {0, 2}}, square(x(slice(), slice(0, 2))));
  return x;
}

Doubles drawn_from(const Doubles& x) {
  Rng rng(1);
  return listed(choice(x, 4, rng), multivariate_normal(x(0), definite(x), 2, rng));
}

TEST_CASE("derivatives of composed functions", "[rules]") {
  check_derivatives({
      CASE((2, 3), moveaxis(x, 0, 1), swapaxes(x, 0, 1), vstack({x, x}), hstack({x, x}),
           column_stack({x, x}), unstack(x)[1], std::get<0>(broadcast_arrays(x(0), x))),
      CASE((4, 5), sliding_window_view(x, {2, 3}), sliding_window_view(sin(x), 4, 1),
           roll(x, {1, 2}, axis(0, 1))),
      CASE((2, 3), angle(complex_of(x)), deg2rad(x), rad2deg(x), rsqrt(x + 2), tgamma(x + 2),
           erfinv(x / 2), sinc(x), make_complex(x, x * x)),
      CASE((2, 3), frexp(x).first, ldexp(x, 3), modf(3 * x).first, fmin(with_holes(x), 0),
           fmax(x(0), x(1)), nan_to_num(with_holes(x))),
      CASE((2, 6), nansum(with_holes(x)), nanprod(with_holes(x), 1), nanmean(with_holes(x), 1),
           nanvar(with_holes(x)), nanstd(with_holes(x), 1)),
      CASE((2, 6), nanmin(with_holes(x)), nanmax(with_holes(x), 1), nanmedian(with_holes(x)),
           nanquantile(with_holes(x), 0.3, 1)),
      CASE((2, 4), softmax(x, 1), log_softmax(x), logsumexp(x, 0), logcumsumexp(x, 1), cummax(x, 1),
           cummin(x)),
      CASE((2, 4), diff(x), gradient(x(0), cumsum(x(1) + 2)), trapezoid(x(0), x(1)), unwrap(9 * x)),
      CASE((2, 5), cov(x), corrcoef(x), average(x(0), x(1) + 2), ptp(x, 1), partition(x, 2)),
      CASE((2, 3), unique_counts(x).values, unique_inverse(x).values, after_put(x),
           scatter_min(x(0), Array<int>{1, 1, 0}, x(1)),
           scatter_max(x(0), Array<int>{2, 2, 0}, x(1))),
      CASE((3, 4), interp(3 * x(0) + 4, cumsum(x(1) + 2), x(2)), polyval(x(0), x(1)),
           polyfit(x(0), x(1), 2)),
      CASE((3, 3), map_coordinates(x, 2 * x(slice(0, 2)) + 1, 1), tensordot(x, x, 1), kron(x(0), x),
           cross(x(0), x)),
      CASE((3, 3), drawn_from(x)),
  });
  const auto drawn = [](const Doubles& k) { return sum(rand_gamma(k)); };
  CHECK_FAILS(Error, grad(drawn)(Doubles{1, 2}), "gamma");
}

TEST_CASE("derivatives of recurrences, spectra and layers", "[rules]") {
  check_derivatives({
      CASE((2, 6), linear_recurrence(x(0), x(1)), linear_recurrence(x(0, 0), x, 0)),
      CASE((2, 2, 4), linear_recurrence(complex_of(x)(0), complex_of(x)(1))),
      CASE((2, 5), lfilter(x(0, slice(0, 2)), x(0, slice(2, 4)) + Doubles{3, 0}, x(1))),
      CASE((2, 5), lfilter(x(0, slice(0, 2)), x(0, slice(2, 5)) + Doubles{3, 0, 0}, x(1))),
      CASE((8), dct(x), idct(x), stft(x, {.nperseg = 4}),
           istft(square(stft(x, {.nperseg = 4})), {.nperseg = 4})),
      CASE((2, 2, 5), conv1d(x, x(ellipsis, slice(0, 2)), {.stride = 2, .padding = 1})),
      CASE((2, 1, 3, 4), conv2d(swapaxes(x, 0, 1), x(ellipsis, slice(0, 2), slice(0, 2)),
                                {.padding = 1, .dilation = {1, 2}, .groups = 2})),
      CASE((1, 1, 2, 2, 3), conv3d(x, x(ellipsis, slice(0, 2)))),
      CASE((4, 5), max_pool(x, {2, 3}, {.stride = 1, .padding = 1}), avg_pool(x, {2, 2})),
  });
}

TEST_CASE("derivatives of sparse products and iterative solvers", "[rules]") {
  static const auto pattern = [](const Doubles& x) {
    return multiply(sparse(Matrix<double>{{1, 0, 1}, {1, 1, 0}, {0, 1, 1}}), x + 2);
  };
  check_derivatives({
      CASE((3, 3), (pattern(x) * pattern(x).t()).to_dense(),
           multiply(pattern(x), tril(pattern(x))).to_dense()),
      CASE((3, 3), solve_triangular(pattern(x), x, Triangle::lower)),
      CASE((3, 3), cg(definite(x), x(0), {.rtol = 1e-14})),
      CASE((3, 3), gmres(x + 3 * eye<double>(3), x(0), {.rtol = 1e-14})),
      CASE((3, 3), std::get<0>(eigsh(definite(x), 1)), square(std::get<1>(eigsh(definite(x), 2)))),
      CASE((2, 3, 3), gmres(complex_of(x) + 4 * eye<c128>(3), complex_of(x)(0), {.rtol = 1e-14})),
      CASE((3),
           cg([&](const Vector<double>& v) { return multiply(v, x + 2); }, x, {.rtol = 1e-14})),
  });
  // The iteration takes no step here, or one.
  const Matrix<double> A{{2, 0}, {0, 4}};
  const auto total = [&](const Vector<double>& b) { return sum(cg(A, b)); };
  CHECK_VALUES(grad(total)(Vector<double>{0, 0}), {0.5, 0.25}, 1e-9);
  CHECK_VALUES(grad(total)(Vector<double>{1, 0}), {0.5, 0.25}, 1e-9);
}

} // namespace
} // namespace afx::test
