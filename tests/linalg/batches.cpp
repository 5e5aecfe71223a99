#include "linalg/reference.hpp"

namespace afx::test {
namespace {

/// matmul, a matrix at a time on the host.
template <class T>
std::vector<c128> host_matmul(const Array<T>& a, const Array<T>& b, const Shape& batch) {
  const auto stacked = [&](const Array<T>& x) {
    Shape shape = batch;
    for (const int axis : {-2, -1}) shape.push_back(x.shape(axis));
    return Values(broadcast_to(x, shape)).data;
  };
  const auto item = [](const std::vector<c128>& all, int64_t i, const Array<T>& x) {
    const int64_t size = x.shape(-2) * x.shape(-1);
    return HostMatrix{
        x.shape(-2), x.shape(-1), {all.begin() + i * size, all.begin() + (i + 1) * size}};
  };
  const std::array operands{stacked(a), stacked(b)};
  std::vector<c128> result;
  for (int64_t i = 0; i < batch.elements(); ++i)
    for (const c128 value : (item(operands[0], i, a) * item(operands[1], i, b)).data)
      result.push_back(value);
  return result;
}

TEST_CASE("a batch of matrices times one vector", "[linalg]") {
  const Array<double> a = sample({4, 3, 6}, 1);
  const Array<double> column = sample({6, 1}, 2);
  CHECK_VALUES(matmul(a, column), host_matmul(a, column, 4), 1e-14);
  CHECK_VALUES(matmul(a, ravel(column)) + 1, sum(a * ravel(column), 2) + 1, 1e-14);
}

TEST_CASE("a few small products with a long inner axis", "[linalg]") {
  // A GPU cuts that axis into parts, and a prime length leaves a remainder.
  const int64_t inner = GENERATE(4096, 4099);
  const Array<double> a = sample({3, inner, 7}, 1);
  const Array<double> b = sample({3, inner, 5}, 2);
  const Array<double> rows = sample({3, 6, inner}, 3);
  CHECK_VALUES(matmul(a.t(), b), host_matmul<double>(a.t(), b, 3), 1e-12);
  CHECK_VALUES(matmul(rows, b), host_matmul(rows, b, 3), 1e-12);
  CHECK_VALUES(matmul(rows(0), b), host_matmul<double>(rows(0), b, 3), 1e-12);
}

TEMPLATE_TEST_CASE("a batch of products is one call", "[linalg]", float, c128) {
  using T = TestType;
  const auto check_one_call = [](const Array<T>& a, const Array<T>& b, const Shape& batch,
                                 const std::string& call) {
    const std::vector<c128> expected = host_matmul(a, b, batch);
    // A GPU folds no scalars into products as thin as these.
    const Array<T> c = a.device().is_cpu() ? Array<T>(2 * matmul(a / 2, b)) : matmul(a, b);
    CHECK(lacks(explain(c), {"1 library call", call}) == "");
    CHECK_VALUES(c, expected, 50 * epsilon<T>);
  };
  const Array<T> a = sample<T>({6, 9, 10}, 1);
  const Array<T> b = sample<T>({6, 10, 11}, 2);
  check_one_call(a, b, 6, "0 kernels");
  check_one_call(b.t(), a.t(), 6, "gemm TT");
  check_one_call(a(0), b, 6, "6 times");
  check_one_call(a, b(0), 6, "m=11 n=54 k=10:");
  check_one_call(a(slice({}, {}, -2)), b(slice(0, 3), slice(), slice(1, {})), 3, "3 times");
  check_one_call(reshape(a, {2, 3, 9, 10}), b(slice(0, 3)), {2, 3}, "6 times");
  check_one_call(a(0), b(ellipsis, slice(0, 1)), 6, "m=9 n=6 k=10:");
  check_one_call(a(slice(0, 1)), b(slice(0, 1)), 1, "m=11 n=9 k=10:");

  Array<T> c = sample<T>({6, 9, 11}, 3);
  const std::vector<c128> before = Values(c).data;
  c += matmul(a, b);
  CHECK(lacks(explain(c), {"0 kernels", "fold-beta"}) == "");
  CHECK_VALUES(c - from_host(before, c.shape()), host_matmul(a, b, 6), 50 * epsilon<T>);
}

TEST_CASE("tiny products and batches of vectors fuse with their neighbours", "[linalg]") {
  const Array<double> a = sample({500, 3, 3}, 1);
  const Array<double> b = sample({500, 3, 3}, 2);
  const Array<double> wide = sample({20, 30, 40}, 3);
  const Array<double> vectors = sample({20, 40, 1}, 4);
  CHECK(lacks(explain(exp(matmul(a + 1, b.t()))), {"1 kernel, 0 library calls"}) == "");
  CHECK(lacks(explain(exp(matmul(wide, vectors + 1))), {"1 kernel, 0 library calls"}) == "");
  CHECK_VALUES(matmul(a, b.t()), host_matmul<double>(a, b.t(), 500), 1e-14);
  CHECK_VALUES(matmul(wide, vectors), host_matmul(wide, vectors, 20), 1e-14);
}

TEST_CASE("half and narrow integer products are exact in a wider type", "[linalg]") {
  const Matrix<float16> halves = ones<float16>({9, 3000});
  CHECK(lacks(explain(halves * (halves + 0).t()), {"gemm"}) == "");
  CHECK_VALUES(halves * (halves + 0).t(), std::vector(81, 3000));
  CHECK_VALUES((halves * halves.t())(1, 2), {3000});
  const Matrix<bf16> brains = ones<bf16>({9, 1024});
  CHECK_VALUES((brains * brains.t())(1, 2), {1024});

  const Matrix<std::int16_t> shorts = full<std::int16_t>({9, 11}, -32767);
  CHECK(lacks(explain(shorts * shorts.t()), {"gemm", "float64"}) == "");
  CHECK_VALUES(shorts * shorts.t(), std::vector(81, 11)); // 32767^2 is 1, modulo 2^16.
  const Matrix<int> ints = full<int>({9, 11}, INT32_MAX);
  CHECK_VALUES(ints * ints.t(), std::vector(81, 11));
  const Matrix<bool> links = eye<bool>(9)(slice({}, {}, -1));
  CHECK_VALUES(links * links, host_eye(9).data);
}

/// Each matrix of a batch must get what it would get alone.
template <class Function> void check_batch(const Array<double>& a, Function function) {
  const auto together = function(a);
  for (int i = 0; i < 2; ++i)
    for (int j = 0; j < 3; ++j) CHECK_VALUES(together(i, j), function(a(i, j)), 1e-12);
  CHECK(function(a(slice(0, 0))).shape(1) == 3);
}

TEST_CASE("factorizations take leading batch axes", "[linalg]") {
  using A = const Array<double>&;
  const Array<double> tall = sample({2, 3, 6, 4});
  check_batch(tall, [](A a) { return std::get<0>(lu(a)); });
  check_batch(tall, [](A a) { return std::get<1>(lu(a)); });
  check_batch(tall, [](A a) { return std::get<0>(qr(a)); });
  check_batch(tall, [](A a) { return std::get<1>(qr(a, QrRoute::cholesky)); });
  check_batch(tall, [](A a) { return abs(std::get<2>(svd(a.t()))).array(); });
  check_batch(tall, [](A a) { return pinv(a); });
  check_batch(tall, [](A a) { return cond(a); });
  check_batch(tall, [](A a) { return matrix_rank(a); });
  check_batch(tall, [](A a) { return std::get<1>(randomized_svd(a, 2)); });

  const Array<double> square = matmul(tall.t(), tall) + 0.1 * triu(sample({4, 4}), 1);
  check_batch(square, [](A a) { return cholesky(a); });
  check_batch(square, [](A a) { return abs(std::get<1>(eigh(a))).array(); });
  check_batch(square, [](A a) { return std::get<1>(eig(a - 5 * tril(a, -1))); });
  check_batch(square, [](A a) { return inv(a); });
  check_batch(square, [](A a) { return det(a); });
  check_batch(square, [](A a) { return cond(a, Norm::one); });
  check_batch(square, [](A a) { return matrix_power(a, 3); });
}

TEST_CASE("the batches of a system broadcast", "[linalg]") {
  const Array<double> a = sample({3, 4, 4}) + 4 * eye<double>(4);
  const Array<double> lower = tril(a);
  const Array<double> b = sample({2, 1, 4, 2}, 2);
  const Array<double> all = broadcast_to(b, {2, 3, 4, 2});
  const auto [packed, pivots] = lu_factor(a);
  CHECK_VALUES(host_matmul(a, solve(a, b), {2, 3}), all, 1e-14);
  CHECK_VALUES(host_matmul(a, lu_solve(packed, pivots, b), {2, 3}), all, 1e-14);
  CHECK_VALUES(host_matmul(a, lstsq(a, b), {2, 3}), all, 1e-14);
  CHECK_VALUES(host_matmul(lower, solve_triangular(a, b, Triangle::lower), {2, 3}), all, 1e-14);

  CHECK(lacks(explain(solve(a(0), all)), {"getrs, float64, m=4 n=12\n"}) == "");
  CHECK_VALUES(host_matmul<double>(a(0), solve(a(0), all), {2, 3}), all, 1e-14);
  const Array<double> vector = counting({4});
  CHECK(solve(a, vector).shape() == Shape{3, 4});
  CHECK_VALUES(solve(a, vector)(2), solve(a(2), vector), 1e-14);
  CHECK_FAILS(ShapeError, solve(a, vector.vector()), "(3, 4)");
  CHECK_FAILS(ShapeError, solve(a, counting({2, 4, 1})), "solve", "(3, 4, 4)", "(2, 4, 1)");
}

TEST_CASE("one bad matrix is named, or with a status fails only itself", "[linalg]") {
  Array<double> a = broadcast_to(2 * eye<double>(2), {2, 2, 2, 2});
  a(1, 0, 1, 1) = 0;
  CHECK_FAILS(LinalgError, check(inv(a)), "inv", "matrix (1, 0)", "pivot 2");
  CHECK_FAILS(LinalgError, check(cholesky(a(1))), "cholesky", "matrix 0:", "pivot 2");
  a(1, 1, 0, 0) = inf;
  CHECK_FAILS(LinalgError, check(svdvals(a)), "svdvals", "matrix (1, 1)", "not finite");

  const auto [x, status] = solve(a, Array<double>{2, 4}, with_status);
  CHECK_VALUES(x, {1, 2, 1, 2, nan, nan, nan, nan});
  CHECK_VALUES(status, {0, 0, 2, -1});
  const auto [s, converged] = svdvals(a, with_status);
  CHECK_VALUES(s, {2, 2, 2, 2, 2, 0, nan, nan}, 1e-15);
  CHECK_VALUES(converged, {0, 0, 0, -1});
  CHECK_VALUES(std::get<1>(cholesky(a, with_status)), status);
  CHECK_VALUES(std::get<2>(qr(a, with_status, QrRoute::cholesky)), converged);

  const auto [y, of_sides] = cho_solve(eye<double>(2), a, with_status);
  CHECK_VALUES(of_sides, converged);
  const Scalar<int> alone = std::get<1>(inv(a(1, 0).matrix(), with_status));
  CHECK(alone.item() == 2);
}

} // namespace
} // namespace afx::test
