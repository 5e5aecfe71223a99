#include "manual/snippets.hpp"

namespace afx::test {
namespace {

TEST_CASE("manual: kinds", "[manual]") {
  const Matrix<int> A{{1, 2}, {3, 4}};
  const Vector<int> v{10, 20};
  SHOWS("[[ 7 10] [15 22]]", A * A);
  SHOWS("[[ 1 4] [ 9 16]]", A.array() * A.array());
  SHOWS("[ 50 110]", A * v);
  SHOWS("[[11 22] [13 24]]", A + v);
}

TEST_CASE("manual: indexing", "[manual]") {
  Array<int> x{{1, 2, 3}, {4, 5, 6}};
  SHOWS("6", x(1, -1));
  SHOWS("[[2 3] [5 6]]", x(slice(), slice(1, {})));
  SHOWS("[3 2 1]", x(0, slice({}, {}, -1)));
  SHOWS("(2, 3, 1)", x(ellipsis, newaxis).shape());
  SHOWS("[6 4]", x(1, Array<int>{2, 0}));
  SHOWS("[5 6]", x(x > 4));

  x(x > 4) = 0;
  x(0) += 10;
  Array<int> row = x(0);
  row.fill(7);
  SHOWS("[[11 12 13] [ 4 0 0]]", x);
}

TEST_CASE("manual: making", "[manual]") {
  const std::vector values{1, 2, 3, 4};
  SHOWS("[[1 3] [2 4]]", from_host(values, {2, 2}, col_major));
  SHOWS("[2 5 8]", arange<int>(2, 10, 3));
  SHOWS("[0. 0.5 1. ]", linspace<double>(0, 1, 3));
}

TEST_CASE("manual: random", "[manual]") {
  Rng first(7);
  Rng second(7);
  const Array<float> noise = randu<float>({1000}, first);
  SHOWS("True", all(noise == randu<float>({1000}, second)));
  SHOWS("[0 1 2 3]", sort(permutation(4, first)));
}

TEST_CASE("manual: elementwise", "[manual]") {
  const Array<double> x{-4, 0, 9};
  SHOWS("[0. 0. 3.]", where(x > 0, sqrt(x), 0));
  SHOWS("[-1. 0. 1.]", clip(x, -1, 1));
  SHOWS("[1 0 4]", mod(cast<int>(x), 5));
}

AFX_FUNCTION(leaky, (auto x) { return x > 0 ? x : x / 4; });

TEST_CASE("manual: own function", "[manual]") {
  // AFX_FUNCTION(leaky, (auto x) { return x > 0 ? x : x / 4; });
  SHOWS("[-2. 6.]", 2 * leaky(Array<float>{-4, 3}));
  SHOWS("-0.5", leaky(-2.0));
}

TEST_CASE("manual: reductions", "[manual]") {
  const Array<double> x{{1, 2, 3}, {4, 5, 6}};
  SHOWS("[5. 7. 9.]", sum(x, 0));
  SHOWS("[[3.] [6.]]", max(x, axis(1), keepdims));
  SHOWS("[1. 1.]", var(x, 1, ddof(1)));
  SHOWS("21", sum(x).item());
}

TEST_CASE("manual: shapes", "[manual]") {
  const Array<int> x{1, 2, 3, 4};
  SHOWS("[[1 3] [2 4]]", reshape(x, {2, -1}).t());
  SHOWS("[4 1 2 3]", roll(x, 1));
  SHOWS("[2 1 2 3 4 3]", pad(x, 1, Pad::reflect));
}

TEST_CASE("manual: gathering", "[manual]") {
  const Array<int> places{2, 0, 2};
  SHOWS("[30 10 30]", take(Array<int>{10, 20, 30}, places));
  SHOWS("[ 6 0 12]", scatter_add(zeros<int>({3}), places, Array<int>{5, 6, 7}));
  SHOWS("[1 0 2]", bincount(places));
}

TEST_CASE("manual: order", "[manual]") {
  const Array<int> x{30, 10, 30, 20};
  SHOWS("[1 3 0 2]", argsort(x));
  SHOWS("[10 20 30]", unique(x));
}

TEST_CASE("manual: products", "[manual]") {
  const Matrix<double> A{{1, 2}, {3, 4}};
  Matrix<double> C = eye<double>(2);
  C = 2 * A.t() * C + C;
  SHOWS("[[3. 6.] [4. 9.]]", C);
  SHOWS("[ 5. 25.]", einsum("ij,ij->i", A, A));
}

TEST_CASE("manual: factorizations", "[manual]") {
  const Matrix<double> A{{4, 2}, {2, 10}};
  SHOWS("[[2. 0.] [1. 3.]]", cholesky(A));
  const auto [U, s, Vt] = svd(A);
  SHOWS("True", allclose(U * diag(s) * Vt, A));
}

TEST_CASE("manual: fft", "[manual]") {
  const Vector<double> x{1, 2, 3, 4};
  SHOWS("[10. -2. -2.]", real(rfft(x)));
  SHOWS("[1. 2. 3. 4.]", irfft(rfft(x), 4));
  SHOWS("[-0.5 -0.25 0. 0.25]", fftshift(fftfreq<double>(4)));
}

TEST_CASE("manual: filters", "[manual]") {
  const Vector<int> x{1, 2, 4, 8};
  const Vector<int> step{1, -1};
  SHOWS("[ 1 1 2 4 -8]", convolve(x, step));
  SHOWS("[1 1 2 4]", convolve(x, step, ConvolveMode::same));
  SHOWS("[-1 -2 -4]", correlate(x, step));
}

TEST_CASE("manual: sparse", "[manual]") {
  const Vector<int> rows{0, 1, 1};
  const Vector<int> columns{2, 0, 0};
  const Sparse<float> S = sparse(rows, columns, Vector<float>{5, 1, 2}, {2, 3});
  SHOWS("[[0. 0. 5.] [3. 0. 0.]]", S.to_dense());
  SHOWS("[ 6. 0. 10.]", 2 * S.t() * Vector<float>{1, 1});
}

TEST_CASE("manual: along", "[manual]") {
  const Array<double> x{1, 4, 2, 8};
  SHOWS("[ 3. -2. 6.]", diff(x));
  SHOWS("[1. 4. 4. 8.]", cummax(x));
  SHOWS("[0.5 0.5]", softmax(Array<double>{1000, 1000}));
}

TEST_CASE("manual: recurrences", "[manual]") {
  const Array<double> x{8, 0, 0, 1};
  SHOWS("[8. 4. 2. 2.]", linear_recurrence(0.5, x));
  SHOWS("[16. 8. 4. 4.]", lfilter({2}, {1, -0.5}, x));
}

TEST_CASE("manual: tiles", "[manual]") {
  const Array<float> q = ones<float>({8, 1024, 32});
  const Array<float> k = ones<float>({8, 1024, 32});
  const Array<float> v = ones<float>({8, 1024, 2});
  const Array<int> places = arange<int>(1024);

  const auto is_visible = places <= places(slice(), newaxis);
  const auto scores = where(is_visible, matmul(q, k.t()) / std::sqrt(32), -INFINITY);
  const Array<float> mixed = matmul(softmax(scores, -1), v);
  SHOWS("1024.0", round(mean(sum(mixed, 1))));
}

TEST_CASE("manual: layers", "[manual]") {
  const Array<float> x{{1, 2, 4, 8}};
  const Array<float> taps{{{1, -1}}};
  SHOWS("[[-1. -1. -2. -4. 8.]]", conv1d(x, taps, {.padding = 1}));
  SHOWS("[[2. 8.]]", max_pool(x, 2));
}

TEST_CASE("manual: iterative", "[manual]") {
  const Sparse<double> S = sparse(Matrix<double>{{2, -1}, {-1, 2}});
  const auto [x, report] = cg(S, Vector<double>{3, 0}, {.rtol = 1e-10}, with_status);
  SHOWS("[2. 1.]", x);
  SHOWS("1", report.converged);
}

TEST_CASE("manual: status", "[manual]") {
  const Array<double> batch{{{2, 0}, {0, 4}}, {{1, 1}, {1, 1}}};
  const auto [x, status] = solve(batch, Array<double>{2, 8}, with_status);
  SHOWS("[0 2]", status);
  SHOWS("[[ 1. 2.] [nan nan]]", x);
}

} // namespace
} // namespace afx::test
