#include "support/testing.hpp"

namespace afx::test {
namespace {

/// About a quarter of its elements are not zero, and none in its first row.
template <class T> Matrix<T> thin_matrix(int64_t rows, int64_t columns, unsigned seed = 1) {
  std::vector<T> elements = host_random<T>(rows * columns, seed);
  for (int64_t i = 0; i < rows * columns; ++i)
    if (i < columns || std::real(elements[i]) < 0.5) elements[i] = 0;
  return from_host(elements, {rows, columns});
}

TEMPLATE_TEST_CASE("sparse products are the dense ones", "[sparse]", float, double, c64, c128) {
  using T = TestType;
  const Matrix<T> A = thin_matrix<T>(700, 230);
  const Sparse<T> S = sparse(A);
  const Matrix<T> B = sample<T>({230, 5});
  const Matrix<T> C = sample<T>({7, 700});
  const double tolerance = 500 * epsilon<T>;
  const auto check = [&](const auto& actual, const auto& expected) {
    eval(afx::full<T>(actual.shape(), nan)); // The result will get this memory.
    CHECK_VALUES(actual, expected, tolerance);
  };
  check(S * B(slice(), 1), A * B(slice(), 1));
  check(S.t() * C(1), A.t() * C(1));
  check(S.h() * C(1), A.h() * C(1));
  check(C(2).t() * S, C(2).t() * A);
  check(S * B, A * B);
  check(S.h() * C.t(), A.h() * C.t());
  check(S.t() * (S * B), A.t() * (A * B));
  check(S.h().t() * conj(B), conj(A) * conj(B));
  check(C * S, C * A);
  check(B.t() * S.t(), B.t() * A.t());
}

TEST_CASE("scalars and transposes fold into a sparse product", "[sparse]") {
  const Matrix<c64> A = thin_matrix<c64>(30, 20);
  const Sparse<c64> S = sparse(A);
  const Matrix<c64> B = sample<c64>({4, 30});
  const auto check = [](const auto& work, const auto& expected) {
    const Stats cost = cost_of([&] { eval(work()); });
    CHECK(cost.kernel_launches == 0);
    CHECK(cost.library_calls == 1);
    CHECK_VALUES(work(), expected, 1e-5);
  };
  const c64 i(0, 1);
  check([&] { return 1.5 * S.t() * B(1); }, 1.5 * A.t() * B(1));
  check([&] { return (i * S).h() * B.t(); }, (i * A).h() * B.t());
  check([&] { return S * -B(0, slice(0, 20)) * 4; }, A * -B(0, slice(0, 20)) * 4);
  check([&] { return B * (2 * S); }, 2 * B * A);
  CHECK(lacks(explain(2 * S.h() * B(0)), {"spmv C, complex64, m=20 n=1 k=30", "fold-alpha"}) == "");

  const Sparse<float> one = sparse(eye<float>(2));
  CHECK(std::isnan((0 * (one * Vector<float>{inf, 1}))(0).item()));
  CHECK_VALUES(1e-30F * (1e-30F * one * Vector<float>{1e30, 0}) * 1e30F, {1, 0}, 1e-6);
}

TEST_CASE("sums, scaling and mixed types", "[sparse]") {
  const Matrix<float> A = thin_matrix<float>(9, 9);
  const Matrix<double> B = thin_matrix<double>(9, 9, 2);
  const Sparse<float> S = sparse(A);
  CHECK_VALUES((S - sparse(B).t()).to_dense(), A - B.t(), 1e-15);
  CHECK_VALUES((S + S.t()).to_dense(), A + A.t(), 1e-7);
  CHECK(cost_of([&] { S + 2 * S; }).waits == 0);
  CHECK_VALUES((S + 2 * S).to_dense(), 3 * A, 1e-7);
  CHECK_VALUES((S / sum(S)).to_dense(), A / sum(A), 1e-6);
  CHECK_VALUES(sum(S, 0), sum(A, 0), 1e-6);
  CHECK_VALUES(sum(S.t(), axis(-1)), sum(A, 0), 1e-6);
  CHECK_VALUES(diagonal(S), diagonal(A));
  CHECK_VALUES(S * B, A * B, 1e-14);
  CHECK_VALUES(matmul(S, counting<int>({9})), A * counting<double>({9}).vector(), 1e-14);

  CHECK_FAILS(ShapeError, S + sparse(eye<float>(2)), "(9, 9)", "(2, 2)");
  CHECK_FAILS(ShapeError, S * eye<float>(2), "(9, 9) and (2, 2)", "inner");
  CHECK_FAILS(ShapeError, eye<float>(2) * S, "(2, 2) and (9, 9)", "inner");
  CHECK_FAILS(ShapeError, matmul(S, zeros<float>({9, 9, 9})), "vector or matrix");
}

TEST_CASE("sums of entries are as accurate as dense ones", "[sparse]") {
  constexpr int n = 3'000'000;
  const Vector<float> tenths = full<float>({n}, 0.1F);
  const Vector<int> first = zeros<int>({n});
  CHECK_VALUES(sum(sparse(first, arange<int>(n), tenths, {2, n}), 1), {n * double{0.1F}, 0}, 1e-7);
  CHECK_VALUES(sparse(first, first, tenths, {1, 1}).to_dense(), {n * double{0.1F}}, 1e-7);
  const Sparse<c64> S = sparse(first(slice(0, 2)), first(slice(0, 2)),
                               Vector<c64>{c64(INFINITY, 1), c64(0, 2)}, {1, 1});
  CHECK_VALUES(sum(S, 0), {c128(inf, 3)});
}

TEST_CASE("a sampled product forms nothing dense", "[sparse]") {
  const Matrix<double> A = thin_matrix<double>(12, 7);
  const Matrix<double> U = sample({12, 3});
  const Matrix<double> V = sample({7, 3}, 2);
  CHECK_VALUES(sampled_product(sparse(A), U, V).to_dense(), multiply(A, U * V.t()), 1e-14);
  CHECK_VALUES(sampled_product(sparse(A).t(), V, U).to_dense(), multiply(A.t(), V * U.t()), 1e-14);
  CHECK_FAILS(ShapeError, sampled_product(sparse(A), V, U), "(12, 7), (7, 3) and (12, 3)");

  constexpr int n = 20000;
  const Sparse<float> D = sparse(arange<int>(n), arange<int>(n), ones<float>({n}), {n, n});
  const Matrix<float> W = sample<float>({n, 64});
  const Stats cost =
      cost_of([&] { CHECK_VALUES(sum(sampled_product(D, W, W)), sum(square(W)), 1e-5); });
  CHECK(cost.peak_bytes < 64 * n);
}

} // namespace
} // namespace afx::test
