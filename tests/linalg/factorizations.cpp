#include "linalg/reference.hpp"

#include <algorithm>

namespace afx::test {
namespace {

bool is_upper(const HostMatrix& a) {
  return HostMatrix::of(a.rows, a.columns, [&](int64_t i, int64_t j) {
           return i <= j ? a(i, j) : 0;
         }).data == a.data;
}

TEMPLATE_TEST_CASE("factors rebuild a matrix of any shape", "[linalg]", float, double, c64, c128) {
  using T = TestType;
  const Shape shape = GENERATE(Shape{40, 40}, Shape{70, 9}, Shape{9, 70}, Shape{1, 1}, Shape{1, 5},
                               Shape{5, 1}, Shape{0, 0}, Shape{3, 0}, Shape{0, 3});
  INFO(shape);
  const Matrix<T> a = sample<T>(shape);
  const std::vector<c128> expected = host(a).data;
  const int64_t rank = std::min(shape[0], shape[1]);
  const double tolerance = 300 * epsilon<T>;

  const auto [p, l, u] = lu(a);
  CHECK_VALUES((host(p) * host(l) * host(u)).data, expected, tolerance);
  CHECK_VALUES((host(p) * host(p).t()).data, host_eye(shape[0]).data);
  CHECK((is_upper(host(u)) && is_upper(host(l).t())));

  const auto [q, r] = qr(a);
  CHECK_VALUES((host(q) * host(r)).data, expected, tolerance);
  CHECK_VALUES((host(q).h() * host(q)).data, host_eye(rank).data, tolerance);
  CHECK(is_upper(host(r)));

  const auto [left, s, right] = svd(a);
  CHECK_VALUES((host(left) * host_diagonal(host(s).data) * host(right)).data, expected, tolerance);
  CHECK_VALUES((host(left).h() * host(left)).data, host_eye(rank).data, tolerance);
  CHECK_VALUES((host(right) * host(right).h()).data, host_eye(rank).data, tolerance);
  const auto values = s.to_vector();
  CHECK(std::is_sorted(values.rbegin(), values.rend()));
  CHECK_VALUES(a, expected);
}

TEMPLATE_TEST_CASE("square factorizations", "[linalg]", float, double, c64, c128) {
  using T = TestType;
  const int64_t n = GENERATE(0, 1, 37);
  const Matrix<T> root = sample<T>({n, n});
  const Matrix<T> a = root * root.h() / 37 + eye<T>(n);
  const HostMatrix ha = host(a);
  const double tolerance = 300 * epsilon<T>;

  const HostMatrix l = host(cholesky(a));
  CHECK_VALUES((l * l.h()).data, ha.data, tolerance);
  CHECK(is_upper(l.t()));

  const auto [w, v] = eigh(a);
  CHECK_VALUES((host(v) * host_diagonal(host(w).data) * host(v).h()).data, ha.data, tolerance);
  const auto values = w.to_vector();
  CHECK(std::is_sorted(values.begin(), values.end()));

  const Matrix<T> general = root / 8 + eye<T>(n)(slice({}, {}, -1)) * 2; // It needs pivoting.
  const Matrix<T> b = sample<T>({n, 3}, 2);
  CHECK_VALUES((host(general) * host(solve(general, b))).data, host(b).data, tolerance);
  CHECK_VALUES((host(general) * host(solve(general, b(slice(), 1)))).data, host(b(slice(), 1)).data,
               tolerance);
  CHECK_VALUES((host(general) * host(inv(general))).data, host_eye(n).data, tolerance);
}

TEST_CASE("known factors", "[linalg]") {
  CHECK_VALUES(std::get<1>(svd(Matrix<double>{{3, 0, 4}, {0, 2, 0}})), {5, 2}, 1e-14);
  CHECK_VALUES(abs(std::get<1>(qr(Matrix<c128>{{c128(0, 3), 1}, {4, 0}}))), {5, 0.6, 0, 0.8},
               1e-14);
  CHECK_VALUES(cholesky(Matrix<double>{{4, 99}, {2, 10}}), {2, 0, 1, 3}, 1e-15);
  CHECK_VALUES(std::get<0>(eigh(Matrix<double>{{2, 99}, {1, 2}})), {1, 3}, 1e-14);
  CHECK_VALUES(inv(Matrix<int>{{2, 0}, {0, 4}}), {0.5, 0, 0, 0.25}, 1e-15);
}

TEST_CASE("determinants", "[linalg]") {
  CHECK_VALUES(det(Matrix<double>{{1, 2}, {3, 4}}), {-2}, 1e-15);
  CHECK_VALUES(det(Matrix<double>{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}), {1});
  CHECK_VALUES(det(Matrix<double>{{2, 4}, {1, 2}}), {0});
  CHECK_VALUES(det(Matrix<c64>{{c64(0, 1), 2}, {3, c64(0, 1)}}), {-7}, 1e-6);
  CHECK_VALUES(det(Matrix<double>()), {1});
  const Vector<double> scales{1e200, -1e200, 1e200, 1e-200, 1e-200, 1e-200};
  CHECK_VALUES(det(multiply(eye<double>(6), scales)), {-1}, 1e-12);
}

TEST_CASE("a failure is thrown at every read that depends on it, and at no other", "[linalg]") {
  const Matrix<double> singular{{2, 4}, {1, 2}};
  const Matrix<double> inverse = inv(singular);
  const Matrix<double> dependent = inverse * singular + 1;
  const Matrix<double> independent = singular + 1;
  eval(dependent, independent);
  CHECK_VALUES(independent, {3, 5, 2, 3});
  for (int read = 0; read < 2; ++read) {
    CHECK_FAILS(LinalgError, check(inverse), "inv", "(2, 2)", "singular", "pivot 2");
    CHECK_FAILS(LinalgError, dependent.to_vector(), "singular");
    CHECK_FAILS(LinalgError, printed(sum(dependent)), "singular");
    CHECK_FAILS(LinalgError, inverse.to(Device::cpu())(0, 0).item(), "singular");
  }
  Matrix<double> target = zeros<double>({2, 2});
  target(0) = inverse(0);
  CHECK_THROWS_AS(target.to_vector(), LinalgError);

  CHECK_FAILS(LinalgError, check(solve(singular, Vector<double>{1, 1})), "solve", "singular");
  CHECK_FAILS(LinalgError, check(cholesky(Matrix<double>{{1, 3}, {3, 1}})), "cholesky",
              "positive definite", "pivot 2");
  CHECK_VALUES(std::get<2>(lu(singular)), {2, 4, 0, 0});
}

TEST_CASE("input that is not finite is refused", "[linalg]") {
  const double bad = GENERATE(inf, nan);
  const Matrix<double> a{{1, 0}, {bad, 1}};
  CHECK_FAILS(LinalgError, check(std::get<1>(svd(a))), "svd", "not finite");
  CHECK_FAILS(LinalgError, check(std::get<0>(eigh(a))), "eigh", "not finite");
  CHECK_FAILS(LinalgError, check(std::get<0>(qr(a))), "qr", "not finite");
  CHECK_FAILS(LinalgError, check(std::get<0>(lu(a))), "lu", "not finite");
  CHECK_FAILS(LinalgError, check(cholesky(a)), "cholesky", "not finite");
  CHECK_FAILS(LinalgError, check(det(a)), "det", "not finite");
  CHECK_FAILS(LinalgError, check(solve(eye<double>(2), a)), "solve", "right-hand side");
}

TEST_CASE("shapes that cannot be factored", "[linalg]") {
  CHECK_FAILS(ShapeError, inv(counting({2, 3})), "inv", "(2, 3)", "square");
  CHECK_FAILS(ShapeError, svd(counting({3})), "svd", "(3,)");
  CHECK_FAILS(ShapeError, solve(eye<double>(2), counting({3})), "solve", "(2, 2)", "(3,)");
}

TEST_CASE("a factorization runs once, and waits for nothing", "[linalg]") {
  const Matrix<double> a = sample({6, 4});
  const auto factors = svd(a);
  Stats cost = cost_of([&] {
    eval(std::get<1>(factors));
    eval(std::get<0>(factors), std::get<2>(factors));
  });
  CHECK((cost.library_calls == 1 && cost.waits == 0));

  const Matrix<double> twice = 2 * eye<double>(3);
  Vector<double> x{1, 2, 3};
  cost = cost_of([&] {
    for (int step = 0; step < 1000; ++step) x = 2 * solve(twice, x);
  });
  CHECK(cost.peak_bytes < mebibyte);
  CHECK_VALUES(x, {1, 2, 3});
}

} // namespace
} // namespace afx::test
