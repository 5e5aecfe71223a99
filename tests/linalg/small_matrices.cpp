// Large batches of small matrices, which generated kernels factor and multiply.

#include "linalg/reference.hpp"

namespace afx::test {
namespace {

constexpr int64_t many = 131;

template <ArrayLike X> std::vector<HostMatrix> matrices_in(const X& x) {
  const std::vector<c128> all = Values(x).data;
  const int64_t size = x.shape(-2) * x.shape(-1);
  std::vector<HostMatrix> items;
  for (auto first = all.begin(); first != all.end(); first += size)
    items.push_back({x.shape(-2), x.shape(-1), {first, first + size}});
  return items;
}

template <ArrayLike X> std::vector<HostMatrix> diagonals_in(const X& x) {
  std::vector<HostMatrix> items = matrices_in(x(slice(), newaxis));
  for (HostMatrix& item : items) item = host_diagonal(item.data);
  return items;
}

/// The greatest norm that `error` has for any item of the batches. NaN prevails.
template <class Error, class... Batches> double worst(Error error, const Batches&... batches) {
  double greatest = 0;
  for (std::size_t i = 0; i < std::min({batches.size()...}) && !std::isnan(greatest); ++i)
    greatest = std::max(error(batches[i]...).norm(), greatest);
  return greatest;
}

HostMatrix skewness(const HostMatrix& q) { return q.h() * q - host_eye(q.columns); }
HostMatrix residual(const HostMatrix& a, const HostMatrix& x, const HostMatrix& b) {
  return a * x - b;
}

TEMPLATE_TEST_CASE("small systems are solved in a kernel", "[linalg]", float, c128) {
  using T = TestType;
  const int64_t n = GENERATE(1, 3, 8);
  const Array<T> root = sample<T>({many, n, n});
  const Array<T> a = matmul(root, root.h()) + eye<T>(n);
  const Array<T> b = sample<T>({many, n, 2}, 2);
  eval(a);
  CHECK(lacks(explain(solve(2 * a, b) + 1), {"2 kernels, 0 library calls"}) == "");

  const double tolerance = 40 * static_cast<double>(n) * epsilon<T>;
  const std::vector<HostMatrix> items = matrices_in(a);
  CHECK(worst(residual, items, matrices_in(solve(a, b)), matrices_in(b)) < tolerance);
  CHECK(worst(residual, items, matrices_in(inv(a)), std::vector(many, host_eye(n))) < tolerance);
  const Array<T> l = cholesky(a);
  CHECK(worst(residual, matrices_in(l), matrices_in(l.h()), items) < tolerance);
  CHECK_VALUES(det(a), prod(square(diagonal(l)), 1), tolerance);
  const auto [sign, size] = slogdet(-a);
  CHECK_VALUES(sign * exp(size), det(-a), tolerance);
  CHECK_VALUES(solve(a, b(0, slice(), 0))(5), solve(a(5), b(0, slice(), 0)), tolerance);
}

TEMPLATE_TEST_CASE("small matrices are factored in a kernel", "[linalg]", float, c128) {
  using T = TestType;
  const auto [m, n] = GENERATE(std::pair(3, 3), std::pair(2, 5), std::pair(8, 6));
  Array<T> a = sample<T>({many, m, n});
  a(0) = 0;
  a(1) = 1;
  const double tolerance = 40 * m * epsilon<T>;
  const std::vector<HostMatrix> items = matrices_in(a);

  const auto [q, r] = qr(a);
  CHECK(worst(residual, matrices_in(q), matrices_in(r), items) < tolerance);
  CHECK(worst(skewness, matrices_in(q)) < tolerance);
  CHECK(std::ranges::all_of(matrices_in(r), is_upper));

  const auto [u, s, vh] = svd(a);
  const auto misfit = [](const auto& x, const auto& d, const auto& y, const auto& whole) {
    return x * d * y - whole;
  };
  CHECK(worst(misfit, matrices_in(u), diagonals_in(s), matrices_in(vh), items) < tolerance);
  CHECK(worst(skewness, matrices_in(u)) < tolerance);
  CHECK(worst(skewness, matrices_in(vh.h())) < tolerance);
  CHECK_VALUES(svdvals(a)(7), svdvals(a(7)), tolerance);

  const Array<T> gram = matmul(a, a.h());
  const auto [values, vectors] = eigh(gram);
  CHECK(worst(misfit, matrices_in(vectors), diagonals_in(values), matrices_in(vectors.h()),
              matrices_in(gram)) < n * tolerance);
  CHECK_VALUES(eigvalsh(gram)(7), eigvalsh(gram(7)), n * tolerance);
}

TEST_CASE("what follows a small factorization joins its kernel", "[linalg]") {
  const Array<float> a = sample<float>({many, 3, 3});
  const auto rotations = [&] {
    const auto [u, s, vh] = svd(a);
    return Array<float>(matmul(u, vh));
  };
  CHECK(lacks(explain(rotations()), {"2 kernels"}) == ""); // The second finds the first failure.
  CHECK(worst(skewness, matrices_in(rotations())) < 1e-5);
  CHECK_VALUES(flip(inv(a), 0)(many - 1) + 0, inv(a(0)), 1e-4);
}

TEST_CASE("a small matrix that fails is named", "[linalg]") {
  Array<double> a = broadcast_to(eye<double>(3), {many, 3, 3});
  Array<double> b = ones<double>({many, 3, 1});
  b(4, 0, 0) = inf;
  CHECK_FAILS(LinalgError, check(solve(a, b)), "matrix 4", "right-hand side is not finite");
  a(70, 1, 1) = 0;
  CHECK_FAILS(LinalgError, check(inv(a)), "inv of shape (131, 3, 3), matrix 70", "pivot 2 is zero");
  CHECK_FAILS(LinalgError, check(cholesky(a)), "matrix 70", "pivot 2 is not positive");
  CHECK_VALUES(det(a)(slice(69, 71)), {1, 0});

  const auto [x, status] = solve(a, b, with_status);
  CHECK_VALUES(status(Array<int>{3, 4, 70}), {0, -1, 2});
  CHECK_VALUES(x(Array<int>{3, 4, 70}, 0, 0), {1, nan, nan});
  a(9, 0, 2) = nan;
  CHECK_FAILS(LinalgError, check(svdvals(a)), "matrix 9", "matrix is not finite");
}

TEST_CASE("small matrices at the ends of the range", "[linalg]") {
  const int power = GENERATE(-140, -100, 125);
  const float scale = std::ldexp(1.0F, power);
  const Array<float> a = broadcast_to(Array<float>{{3, 1}, {1, 3}} * scale, {many, 2, 2});
  CHECK_VALUES(solve(a, Array<float>{5, 7} * scale)(9), {1, 2}, 1e-6);
  CHECK_VALUES(svdvals(a)(9) / scale, {4, 2}, 1e-6);
  CHECK_VALUES(eigvalsh(a)(9) / scale, {2, 4}, 1e-6);
  CHECK_VALUES(std::get<1>(slogdet(a))(9), {std::log(8.0) + 2 * power * std::log(2.0)}, 1e-6);
}

TEMPLATE_TEST_CASE("many small products, with their neighbours", "[linalg]", float, double) {
  using T = TestType;
  const auto [m, k, n] =
      GENERATE(std::tuple(16, 16, 16), std::tuple(7, 5, 9), std::tuple(32, 31, 30));
  const int64_t count = 70000 / (m * n);
  const Array<T> a = sample<T>({count, m, k}, 1);
  const Array<T> b = sample<T>({count, n, k}, 2);
  const Array<T> c = sample<T>({count, m, n}, 3);
  const auto misfit = [](const auto& x, const auto& y, const auto& z, const auto& result) {
    return x * (y + y).t() + z - result;
  };
  CHECK(worst(misfit, matrices_in(a), matrices_in(b), matrices_in(c),
              matrices_in(matmul(a, (b + b).t()) + c)) < 8 * m * k * epsilon<T>);
}

TEST_CASE("small products fuse with neighbours that broadcast", "[linalg]") {
  constexpr int64_t count = 1051;
  const Array<float> a = sample<float>({count, 7, 5}, 1);
  const Array<float> b = sample<float>({count, 5, 9}, 2);
  const Array<float> bias = sample<float>({9}, 3);
  const Array<float> shifts = sample<float>({count, 1, 1}, 4);
  const auto misfit = [](const auto& x, const auto& y, const auto& z, const auto& result) {
    return x * y + z - result;
  };
  for (const Array<float>& term : {bias, shifts}) {
    const Array<float> result = matmul(a, b) + term;
    const bool is_compiled = Options().cxx != "no-such-compiler" || !a.device().is_cpu();
    CHECK(lacks(explain(result), {is_compiled ? "1 kernel, 0 library calls" : "gemm"}) == "");
    CHECK(worst(misfit, matrices_in(a), matrices_in(b),
                matrices_in(broadcast_to(term, result.shape())), matrices_in(result)) < 1e-5);
  }
}

TEST_CASE("a small matrix gets the same bits whatever its neighbours", "[linalg]") {
  Array<float> a = sample<float>({many, 3, 3});
  a(slice({}, {}, 3)) = Array<float>{{2, -0.0, 0}, {-0.0, -3, 0}, {0, 0, 1}}; // Nothing to rotate.
  eval(a);
  const Array<float> reordered = take(a, arange<int64_t>(many) * 3 % many, 0);
  eval(reordered);
  const auto check_alike = [&](auto factor) {
    CHECK_VALUES(factor(reordered), take(factor(a), arange<int64_t>(many) * 3 % many, 0));
  };
  check_alike([](const Array<float>& x) { return std::get<0>(svd(x)); });
  check_alike([](const Array<float>& x) { return std::get<1>(eigh(x)); });
}

TEST_CASE("threads share a batch of larger matrices", "[linalg]") {
  const Array<double> a = sample({300, 12, 12}) + 12 * eye<double>(12);
  const Array<double> b = sample({67, 41, 42});
  CHECK(worst(residual, matrices_in(b), matrices_in(b.t()), matrices_in(matmul(b, (b + 0).t()))) <
        1e-12);
  CHECK(worst(residual, matrices_in(a), matrices_in(inv(a)), std::vector(300, host_eye(12))) <
        1e-14);
}

} // namespace
} // namespace afx::test
