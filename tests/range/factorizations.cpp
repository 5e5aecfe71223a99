#include "range/relative.hpp"

#include <numbers>

namespace afx::test {
namespace {

TEST_CASE("a tall fit keeps its full rank", "[linalg][range]") {
  const Array<float> t = linspace<float>(0, 100, 100000);
  const Matrix<float> line = stack({ones_like(t), t}, 1);
  const Vector<float> y = 5 + 2 * t;
  CHECK_RELATIVE(lstsq(line, y), {5, 2}, 1e-5);
  CHECK_RELATIVE(pinv(line) * y, {5, 2}, 1e-3);
  CHECK(matrix_rank(line).item() == 2);
  CHECK(matrix_rank(line.t()).item() == 2);

  const Array<float> u = linspace<float>(20, 300, 1000);
  const Matrix<float> parabola = stack({ones_like(u), u, Array<float>(u * u)}, 1);
  CHECK_RELATIVE(lstsq(parabola, 5 + 2 * u + 0.01 * u * u), {5, 2, 0.01}, 1e-4);
}

TEST_CASE("columns in very different units keep their rank", "[linalg][range]") {
  const Array<float> t = arange<float>(20, 3020, 3);
  const Matrix<float> parabola = stack({ones_like(t), t, Array<float>(t * t)}, 1);
  CHECK_RELATIVE(lstsq(parabola, 5 + 2 * t + t * t), {5, 2, 1}, 1e-6);
  CHECK(matrix_rank(parabola.t()).item() == 3);

  const Array<float> flag = cast<float>(sample<float>({1000}) > 0);
  const Array<float> price = 3e6 + 2e6 * sample<float>({1000}, 2);
  const Matrix<float> table = stack({ones_like(t), flag, price}, 1);
  CHECK_RELATIVE(lstsq(table, 50 + 20 * flag + 1e-4 * price), {50, 20, 1e-4}, 1e-5);
  CHECK(matrix_rank(stack({flag, price, Array<float>(price / 1.1), ones_like(t)}, 1)).item() == 3);
}

TEMPLATE_TEST_CASE("equal columns count as one at any height", "[linalg][range]", float, double,
                   c64) {
  using T = TestType;
  const int64_t height = GENERATE(3, 100, 30011, 1000003);
  INFO(height);
  const Array<T> x = sample<T>({height}) + 2;
  const Array<T> one = ones_like(x);
  CHECK(matrix_rank(stack({one, one}, 1)).item() == 1);
  CHECK(matrix_rank(stack({x, one, x}, 0)).item() == 2);
  CHECK(matrix_rank(stack({x, one, Array<T>(x / 3 + 0.1)}, 1)).item() == 2);
  CHECK_RELATIVE(lstsq(stack({x, one, x}, 1), 4 * x + 3), {2, 3, 2},
                 std::max(100 * epsilon<T>, 1e-9));
}

TEST_CASE("a fit of nine million points", "[large][range]") {
  const Vector<float> threes = full<float>({9000000}, 3);
  CHECK_RELATIVE(lstsq(ones<float>({9000000, 1}), threes), {3}, 1e-6);
  CHECK_RELATIVE(lstsq(ones<float>({9000000, 2}), threes), {1.5, 1.5}, 1e-6);
  CHECK_RELATIVE(lstsq(ones<double>({9000000, 2}), threes), {1.5, 1.5}, 1e-8);
}

TEMPLATE_TEST_CASE("the rank of a square matrix", "[linalg][range]", float, double) {
  using T = TestType;
  const Matrix<T> thin = sample<T>({300, 40});
  CHECK(matrix_rank(thin * Matrix<T>(sample<T>({40, 300}, 2))).item() == 40);
  CHECK(matrix_rank(ones<T>({300, 300})).item() == 1);
  CHECK(matrix_rank(sample<T>({300, 300})).item() == 300);
  CHECK(matrix_rank(counting<T>({3, 3}) / 10).item() == 2);
}

TEMPLATE_TEST_CASE("expm of matrices whose elements lie far apart", "[linalg][range]", float,
                   double) {
  using T = TestType;
  constexpr double e = std::numbers::e;
  const double tolerance = 50 * epsilon<T>;
  for (const T big : {T{1e4}, T{1e9}, Ends<T>::huge}) {
    INFO(big);
    CHECK_RELATIVE(expm(Matrix<T>{{0, 1 / big}, {-big, 0}}),
                   {std::cos(1), std::sin(1) / big, -std::sin(1) * big, std::cos(1)}, tolerance);
    CHECK_RELATIVE(expm(Matrix<T>{{1, big}, {0, -1}}), {e, big * std::sinh(1), 0, 1 / e},
                   tolerance);
    CHECK_RELATIVE(expm(Matrix<T>{{-big, 0}, {0, -1}}), {0, 0, 0, 1 / e}, tolerance);
  }
  const T k = Ends<T>::is_single ? 1e16 : 1e150;
  CHECK_RELATIVE(expm(Matrix<T>{{0, k, 0}, {0, 0, k}, {1 / k / k, 0, 0}})(0, 0),
                 {(e + 2 * std::cos(std::sqrt(0.75)) / std::sqrt(e)) / 3}, tolerance);
  const T m = 0x1p20;
  CHECK_RELATIVE(expm(Matrix<T>{{m, m}, {-m, -m}}), {1 + m, m, -m, 1 - m}, 0);
  CHECK_RELATIVE(expm(Matrix<T>{{1e4, 0}, {0, 1}}), {inf, 0, 0, e}, tolerance);
  CHECK_RELATIVE(expm(Matrix<std::complex<T>>{{std::complex<T>(0, 1e8)}}), {std::polar(1.0, 1e8)},
                 tolerance);
  // A fast exchange between two states, of which one leaks slowly into a third.
  CHECK_RELATIVE(expm(Matrix<T>{{-1, 0, 1}, {0x1p60, -0x1p60, 0}, {0, 0, 0}}),
                 {1 / e, 0, 1 - 1 / e, 1 / e, 0, 1 - 1 / e, 0, 0, 1}, tolerance);
  CHECK_RELATIVE(expm(Matrix<T>{{-50, 0}, {0, 50}}), {std::exp(-50), 0, 0, std::exp(50)},
                 20 * tolerance);
}

TEMPLATE_TEST_CASE("a pivot may be subnormal", "[linalg][range]", float, double, c64) {
  using T = TestType;
  using E = Ends<T>;
  const T speck = E::subnormal;
  const double tolerance = 4 * epsilon<T>;
  const Matrix<T> apart{{speck, T{0}}, {T{0}, T{E::huge}}};
  CHECK_RELATIVE(det(apart), {E::subnormal * E::huge}, tolerance);
  CHECK_RELATIVE(det(stack({apart, apart})), std::vector(2, E::subnormal * E::huge), tolerance);
  CHECK_RELATIVE(det(Matrix<T>{{speck, speck}, {T{0}, T{0}}}), {0}, 0);
  CHECK_RELATIVE(det(Matrix<T>{{T{1}, T{E::huge}}, {T{0}, T{E::tiny}}}), {E::tiny}, tolerance);
  const Matrix<T> a{{speck + speck, T{1}}, {speck, T{1}}};
  CHECK_RELATIVE(std::get<0>(lu_factor(a)), {2.0 * E::subnormal, 1, 0.5, 0.5}, tolerance);

  const Matrix<T> b{{speck, speck + speck}, {T{E::huge}, T{E::huge}}};
  const std::vector<double> x{1, 2, 1, 1};
  CHECK_RELATIVE(solve(apart, b), x, tolerance);
  CHECK_RELATIVE(lu_solve(lu_factor(apart), b), x, tolerance);
  CHECK_RELATIVE(solve_triangular(apart, b, Triangle::lower), x, tolerance);
}

TEMPLATE_TEST_CASE("every factorization scales with its matrix", "[linalg][range]", float, double,
                   c64) {
  using T = TestType;
  using E = Ends<T>;
  using Real = typename E::Real;
  const Shape shape = GENERATE(Shape(3, 3), Shape(9, 3, 3), Shape(100, 100));
  const int64_t n = shape[shape.ndim() - 1];
  // Its elements have few digits, so that even the subnormal scaling is exact.
  const Array<T> noise = round(4 * sample<T>(shape));
  const Array<T> a = (noise + noise.h()) / 256 + eye<T>(n);
  const Array<T> b = a(ellipsis, slice(0, 2));
  eval(a);
  const double tolerance = 2000 * epsilon<T>;

  const Real top = E::top / Real{1.5};
  for (const Real scale : {E::huge, E::tiny, E::subnormal * 32, top}) {
    INFO(shape << " times " << scale);
    const Array<T> s = a * scale;
    const auto unscaled = [&](const auto& x) { return cast<c128>(x) / double{scale}; };
    CHECK_VALUES(solve(s, b * scale), solve(a, b), tolerance);
    CHECK_VALUES(lstsq(s, b * scale), solve(a, b), tolerance);
    CHECK_VALUES(cho_solve(cholesky(s), b * scale), solve(a, b), tolerance);
    CHECK_VALUES(cast<c128>(inv(s)) * double{scale}, inv(a), tolerance);
    CHECK_VALUES(cast<c128>(pinv(s)) * double{scale}, inv(a), tolerance);
    CHECK_VALUES(unscaled(svdvals(s)), svdvals(a), tolerance);
    CHECK_VALUES(unscaled(eigvalsh(s)), eigvalsh(a), tolerance);
    CHECK_VALUES(unscaled(sort(real(eigvals(s)))), eigvalsh(a), tolerance);
    CHECK_VALUES(unscaled(abs(std::get<1>(qr(s)))), abs(std::get<1>(qr(a))), tolerance);
    CHECK_VALUES(std::get<1>(slogdet(s)),
                 std::get<1>(slogdet(a)) + static_cast<double>(n) * std::log(scale), tolerance);
    CHECK(all(matrix_rank(s) == n).item());
    for (const Norm norm : {Norm::frobenius, Norm::one, Norm::two})
      CHECK_VALUES(cond(s, norm), cond(a, norm), tolerance);
    if (scale != top) CHECK_VALUES(unscaled(matrix_norm(s)), matrix_norm(a), tolerance);
  }
}

TEMPLATE_TEST_CASE("rows or columns may lie far apart", "[linalg][range]", float, double) {
  using T = TestType;
  using E = Ends<T>;
  const Matrix<T> a{{E::huge, E::huge}, {E::tiny, 2 * E::tiny}};
  const Vector<T> b{2 * E::huge, 3 * E::tiny};
  CHECK_RELATIVE(det(a), {1}, 0);
  CHECK_RELATIVE(det(a.t()), {1}, 0);
  CHECK_RELATIVE(solve(a, b), {1, 1}, 0);
  CHECK_RELATIVE(solve(stack({a, a}), b.array()), {1, 1, 1, 1}, 0);
  CHECK_RELATIVE(solve(a.t(), Vector<T>{2, 3}), {E::tiny, E::huge}, 0);
  CHECK_RELATIVE(inv(a), {2 * E::tiny, -E::huge, -E::tiny, E::huge}, 0);
  CHECK_RELATIVE(inv(a) * b, {1, 1}, 0);
  CHECK_RELATIVE(inv(a).t() * Vector<T>{2, 3}, {E::tiny, E::huge}, 0);
}

TEST_CASE("elimination may pass the greatest number", "[linalg][range]") {
  const Matrix<float> a{{2e38F, 2e38F}, {-2e38F, 2e38F}};
  CHECK_VALUES(solve(a, Vector<float>{3e38F, 3e38F}), {0, 1.5}, 1e-6);
  CHECK_RELATIVE(std::get<1>(slogdet(a)), {std::log(8e76)}, 1e-6);
}

TEST_CASE("a deferred error reaches results that do not read their operand", "[linalg][range]") {
  const Matrix<float> failed = inv(ones<float>({2, 2}));
  const Matrix<float> none = failed(slice(0, 0));
  const Sparse<float> empty = sparse(zeros<float>({2, 2}));
  const std::vector<Array<float>> results{empty * failed,
                                          failed * empty,
                                          none.t() * none,
                                          sum(none),
                                          prod(none, 0),
                                          mean(none),
                                          cast<float>(all(none)),
                                          cast<float>(any(none)),
                                          real(fft(none)),
                                          real(fft(none.t(), 4)),
                                          diag(ravel(none), 1),
                                          matrix_power(failed, 0),
                                          det(none(slice(), slice(0, 0))),
                                          lstsq(none, zeros<float>({0})),
                                          einsum("ij,jk,kl", failed, failed, failed),
                                          convolve(tile(ravel(failed), 500), ones<float>({600}))};
  for (std::size_t i = 0; i < results.size(); ++i) {
    INFO("result " << i);
    CHECK_FAILS(LinalgError, check(results[i]), "inv", "singular");
  }
}

} // namespace
} // namespace afx::test
