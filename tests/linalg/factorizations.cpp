#include "linalg/reference.hpp"

namespace afx::test {
namespace {

TEST_CASE("known factors", "[linalg]") {
  CHECK_VALUES(std::get<1>(svd(Matrix<double>{{3, 0, 4}, {0, 2, 0}})), {5, 2}, 1e-14);
  CHECK_VALUES(abs(std::get<1>(qr(Matrix<c128>{{c128(0, 3), 1}, {4, 0}}))), {5, 0.6, 0, 0.8},
               1e-14);
  CHECK_VALUES(cholesky(Matrix<double>{{4, 99}, {2, 10}}), {2, 0, 1, 3}, 1e-15);
  CHECK_VALUES(std::get<0>(eigh(Matrix<double>{{2, 99}, {1, 2}})), {1, 3}, 1e-14);
  CHECK_VALUES(inv(Matrix<int>{{2, 0}, {0, 4}}), {0.5, 0, 0, 0.25}, 1e-15);
}

TEST_CASE("eigenvalues of a matrix that is not symmetric", "[linalg]") {
  const auto [w, v] = eig(Matrix<double>{{0, -2, 0}, {2, 0, 0}, {0, 0, 5}});
  CHECK_VALUES(sort(imag(w)), {-2, 0, 2}, 1e-14);
  CHECK_VALUES(sort(real(w)), {0, 0, 5}, 1e-14);
  CHECK_VALUES(sum(abs(v), 1), {std::sqrt(2), std::sqrt(2), 1}, 1e-14);
  CHECK_VALUES(sort(real(eigvals(Matrix<int>{{1, 2}, {0, 3}}))), {1, 3}, 1e-14);
}

TEST_CASE("a randomized SVD finds the leading triplets", "[linalg]") {
  const Vector<double> scales = pow(0.5, arange<double>(40));
  const Matrix<c128> a = std::get<0>(qr(sample<c128>({300, 40}, 1))).matrix() * diag(scales) *
                         std::get<0>(qr(sample<c128>({90, 40}, 2))).matrix().h();
  const auto [u, s, vh] = randomized_svd(a, 4, {}, Rng(1));
  CHECK_VALUES(s, {1, 0.5, 0.25, 0.125}, 1e-12);
  CHECK_VALUES((host(u).h() * host(a) * host(vh).h()).data, host_diagonal(host(s).data).data,
               1e-12);
  CHECK_VALUES(std::get<1>(randomized_svd(a, 4, {}, Rng(1))), s);
  CHECK_VALUES(std::get<1>(randomized_svd(a, 40, {.iterations = 0})), scales, 1e-12);
  CHECK(std::get<0>(randomized_svd(a, 0)).shape() == Shape{300, 0});
  CHECK_FAILS(ValueError, randomized_svd(a, 91), "randomized_svd", "(300, 90)", "91");
  CHECK_FAILS(ValueError, randomized_svd(a, 2, {.oversampling = -1}), "oversampling -1");
}

TEST_CASE("determinants", "[linalg]") {
  CHECK_VALUES(det(Matrix<double>{{1, 2}, {3, 4}}), {-2}, 1e-15);
  CHECK_VALUES(det(Matrix<double>{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}}), {1});
  CHECK_VALUES(det(Matrix<double>{{2, 4}, {1, 2}}), {0});
  CHECK_VALUES(det(Matrix<c64>{{c64(0, 1), 2}, {3, c64(0, 1)}}), {-7}, 1e-6);
  CHECK_VALUES(det(Matrix<double>()), {1});
  const Vector<double> scales{1e200, -1e200, 1e200, 1e-200, 1e-200, 1e-200};
  CHECK_VALUES(det(multiply(eye<double>(6), scales)), {-1}, 1e-12);

  const auto [sign, size] = slogdet(-1e200 * eye<double>(3));
  CHECK_VALUES(sign, {-1});
  CHECK_VALUES(size, {600 * std::log(10)}, 1e-14);
  CHECK_VALUES(std::get<0>(slogdet(Matrix<c128>{{c128(0, 2)}})), {c128(0, 1)}, 1e-15);
  const auto [zero, least] = slogdet(Matrix<double>{{2, 4}, {1, 2}});
  CHECK_VALUES(stack({zero, least}), {0, -inf});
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
  CHECK_FAILS(LinalgError, check(eigvals(a)), "eigvals", "not finite");
  CHECK_FAILS(LinalgError, check(pinv(a)), "pinv", "not finite");
  CHECK_FAILS(LinalgError, check(cond(a, Norm::one)), "cond", "not finite");
  CHECK_FAILS(LinalgError, check(expm(a)), "expm", "not finite");
  CHECK_FAILS(LinalgError, check(std::get<0>(qr(a, QrRoute::cholesky))), "qr", "not finite");
  CHECK_FAILS(LinalgError, check(svdvals(a, SvdRoute::qr_first)), "svdvals", "not finite");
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
