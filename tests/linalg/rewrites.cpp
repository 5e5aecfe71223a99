#include "linalg/reference.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace afx::test {
namespace {

bool mentions(const std::string& plan, const std::string& word) {
  return plan.find(word) != std::string::npos;
}

/// `x` must have a plan that says these things and multiplies no two matrices, and then this value.
template <class T>
void check_without_gemm(const Array<T>& x, const std::vector<std::string>& says,
                        const Values& expected) {
  const std::string plan = explain(x);
  INFO(plan);
  CHECK(lacks(plan, says) == "");
  std::istringstream lines(plan);
  for (std::string line; std::getline(lines, line);) // Only gemm can conjugate a vector.
    CHECK((!mentions(line, "gemm") || mentions(line, "m=1 ")));
  CHECK_VALUES(x, expected, 500 * epsilon<T>);
}

/// Likewise for a small product that is regrouped. A GPU leaves that as written, and saves a wait.
template <class T>
void check_regrouped(const Array<T>& x, std::vector<std::string> says, const Values& expected) {
  says.emplace_back("check of range");
  if (default_device().is_cpu()) check_without_gemm(x, says, expected);
  else CHECK_VALUES(x, expected, 500 * epsilon<T>);
}

HostMatrix host_ones(int64_t rows, int64_t columns) {
  return {rows, columns, std::vector<c128>(rows * columns, 1)};
}

TEMPLATE_TEST_CASE("a chain runs in its cheapest order", "[linalg]", float, c128) {
  using T = TestType;
  const Matrix<T> a = sample<T>({12, 12}, 1);
  const Matrix<T> b = sample<T>({12, 12}, 2);
  const Vector<T> v = sample<T>({12}, 3);
  const auto [ha, hb, hv] = std::tuple{host(a), host(b), host(v)};
  check_regrouped<T>(a * b * v, {"chain-order", "2 library calls"}, (ha * hb * hv).data);
  check_regrouped<T>(v.h() * (a * b), {"chain-order"}, (hv.h() * ha * hb).data);
  check_regrouped<T>(-(2 * (a * b.t())).h() * a / 4 * v, {"chain-order", "3 library calls"},
                     (-0.5 * ((ha * hb.t()).h() * ha * hv)).data);
  check_regrouped<T>(v * v.t() * a * v, {"chain-order"}, (hv * hv.t() * ha * hv).data);

  Matrix<T> power = a / 3;
  HostMatrix expected = 1 / 3.0 * (ha * hv);
  for (int i = 0; i < 7; ++i) {
    power = power * a / 3;
    expected = 1 / 3.0 * (ha * expected);
  }
  check_regrouped<T>(std::exchange(power, {}) * v, {"8 library calls"}, expected.data);
}

TEST_CASE("a chain is left as written unless another order gains", "[linalg]") {
  const Matrix<double> a = sample({12, 12});
  const Vector<double> v = a(0);
  CHECK(!mentions(explain(a * a * a), "chain-order"));
  CHECK(!mentions(explain(a * (a * v)), "chain-order"));
  CHECK(!mentions(explain(exp(a * a) * v), "chain-order"));
  const Matrix<double> named = a * a;
  CHECK(!mentions(explain(named * v), "chain-order"));
  const ScopedOptions guard({.reassociate = false});
  for (const std::string& plan :
       {explain(a * a * v), explain(trace(a * a)), explain(sum(a * a)), explain((a * a)(0, 0)),
        explain(diag(v) * a), explain(inv(a) * a)})
    CHECK(mentions(plan, "gemm"));
}

TEMPLATE_TEST_CASE("a part of a product does not form the whole", "[linalg]", float, c128) {
  using T = TestType;
  const Matrix<T> a = sample<T>({9, 7}, 1);
  const Matrix<T> b = sample<T>({7, 11}, 2);
  const HostMatrix whole = host(a) * host(b);
  const Matrix<T> stored = uploaded<T>(whole);
  check_without_gemm<T>(trace(a * b), {"trace-of-product", "1 kernel, 0 library"}, trace(stored));
  check_without_gemm<T>(diagonal((2 * a * b).h(), -2),
                        {"diagonal-of-product", "1 kernel, 0 library"},
                        diagonal(2 * stored.h(), -2));
  check_regrouped<T>(sum(a * b, 0), {"sum-of-product"}, (host_ones(1, 9) * whole).data);
  check_regrouped<T>(mean(a * b, 1), {"sum-of-product"},
                     (1 / 11.0 * (whole * host_ones(11, 1))).data);
  check_regrouped<T>(sum(a * b), {"sum-of-product"},
                     (host_ones(1, 9) * whole * host_ones(11, 1)).data);
  check_without_gemm<T>((a * b)(4, -1), {"slice-of-product", "0 library"}, {whole(4, 10)});
  check_without_gemm<T>((a * b)(slice({}, {}, -2), 3), {"slice-of-product"},
                        stored(slice({}, {}, -2), 3));

  const Matrix<T> block = (a * b)(slice(1, 4), slice(2, 6));
  CHECK(lacks(explain(block), {"slice-of-product", "0 kernels", "m=4 n=3 k=7"}) == "");
  CHECK_VALUES(block, stored(slice(1, 4), slice(2, 6)), 50 * epsilon<T>);

  const Matrix<T> named = a * b;
  CHECK(mentions(explain(trace(named)), "gemm"));
  CHECK(mentions(explain(sum(abs(a * b))), "gemm"));
  CHECK(mentions(explain(prod(a * b)), "gemm"));
}

TEST_CASE("a diagonal matrix scales", "[linalg]") {
  const Matrix<double> a = sample({6, 6});
  const Vector<double> v = sample({6}, 2);
  const HostMatrix d = host_diagonal(host(v).data);
  check_without_gemm<double>(diag(v) * a, {"diagonal-scaling", "1 kernel, 0 library"},
                             (d * host(a)).data);
  check_regrouped<double>(diag(1 / v) * a * (2 * diag(v)).t() * v, {"diagonal-scaling"},
                          (host(diag(1 / v)) * host(a) * (2 * d) * host(v)).data);
  CHECK(mentions(explain(diag(v(slice(1, {})), 1) * a), "gemm"));
  CHECK(mentions(explain((diag(v) + 1) * a), "gemm"));
  const slice backwards({}, {}, -1);
  CHECK_VALUES(diag(v)(backwards) * a, uploaded<double>(d * host(a))(backwards), 1e-14);
}

TEMPLATE_TEST_CASE("an inverse that only multiplies becomes a solve", "[linalg]", float, c128) {
  using T = TestType;
  const Matrix<T> a = sample<T>({8, 8}, 1) + 3 * eye<T>(8);
  const Matrix<T> b = sample<T>({8, 3}, 2);
  const HostMatrix inverse = host(inv(a));
  const std::vector<std::string> says{"inverse-to-solve", "m=8 n=3"};
  check_regrouped<T>(inv(a) * b, says, (inverse * host(b)).data);
  check_regrouped<T>(2 * inv(a).t() * b, says, (2 * (inverse.t() * host(b))).data);
  check_regrouped<T>(b.h() * inv(a), says, (host(b).h() * inverse).data);
  CHECK_VALUES(inv(a).h() * b, (inverse.h() * host(b)).data, 50 * epsilon<T>);
  CHECK_VALUES(inv(a) * inv(a) * b, (inverse * inverse * host(b)).data, 50 * epsilon<T>);

  const Matrix<T> named = inv(a);
  CHECK(!mentions(explain(named * b), "inverse-to-solve"));
  CHECK_FAILS(LinalgError, check(inv(ones<T>({8, 8})).matrix() * b), "inv", "singular");
}

TEMPLATE_TEST_CASE("a Gram product computes one triangle", "[linalg]", float, c128) {
  using T = TestType;
  const int64_t side = default_device().is_cpu() ? 33 : 513;
  const Matrix<T> x = sample<T>({130, side});
  const Matrix<T> wide = sample<T>({side, 130});
  const HostMatrix hx = host(x);
  const char* conjugating = std::is_floating_point_v<T> ? "syrk" : "herk";
  check_without_gemm<T>(x.t() * x, {"gram", "syrk"}, (hx.t() * hx).data);
  check_without_gemm<T>(x.h() * x, {"gram", conjugating}, (hx.h() * hx).data);
  check_without_gemm<T>(wide * wide.h() * 2, {"gram", conjugating},
                        (2 * (host(wide) * host(wide).h())).data);
  const Matrix<T> c = sample<T>({side, side}, 2);
  check_without_gemm<T>(x.t() * x + c, {"gram", "1 kernel"}, (hx.t() * hx + host(c)).data);
  if constexpr (!std::is_floating_point_v<T>)
    CHECK_VALUES(c128(0, 1) * x.h() * x, (c128(0, 1) * (hx.h() * hx)).data, 1e-13);

  CHECK(!mentions(explain(x.t() * sample<T>({130, side}, 3).matrix()), "gram"));
  CHECK(!mentions(explain(x(slice(0, -1)).t() * x(slice(1, {}))), "gram"));
  const Matrix<c128> small{{c128(0, 1), 1}, {2, c128(0, 1)}};
  CHECK_VALUES(small.t() * small, {3, c128(0, 3), c128(0, 3), 0}, 1e-15);
}

TEST_CASE("the CPU multiplies a vector by a long, thin matrix itself", "[linalg]") {
  constexpr int64_t rows = 300007;
  const Matrix<double> x = sample({rows, 7});
  const Vector<double> v = sample({rows}, 2);
  const std::vector<double> elements = x.to_vector();
  const std::vector<double> weights = v.to_vector();
  std::vector<double> expected(7);
  for (int64_t i = 0; i < x.size(); ++i) expected[i % 7] += 2 * elements[i] * weights[i / 7];

  CHECK(mentions(explain(2 * x.t() * v), "fused-matvec"));
  CHECK(mentions(explain(v.t() * x * 2), "fused-matvec"));
  CHECK_VALUES(2 * x.t() * v, expected, 1e-9);
  CHECK_VALUES(v.t() * x * 2, expected, 1e-9);
  if (!default_device().is_cpu()) return;
  CHECK(!mentions(explain(x(slice(0, 1000)).t() * v(slice(0, 1000))), "fused-matvec"));
  CHECK(!mentions(explain(Matrix<double>(sample({7, rows})) * v), "fused-matvec"));
}

TEST_CASE("a sum of products accumulates through beta", "[linalg]") {
  const Matrix<double> a = sample({32, 32}, 1);
  const Matrix<double> b = sample({32, 32}, 2);
  const Matrix<double> total = a * b - 2 * b * a + a.t() * b;
  CHECK(lacks(explain(total), {"0 kernels, 3 library calls, 8 KiB allocated"}) == "");
  CHECK_VALUES(total, (host(a) * host(b) - 2 * (host(b) * host(a)) + host(a).t() * host(b)).data,
               1e-13);
}

TEST_CASE("an update by a sum of products stores that sum once", "[linalg]") {
  const Matrix<double> a = sample({32, 32}, 1);
  const Matrix<double> b = sample({32, 32}, 2);
  Matrix<double> c = sample({32, 32}, 3);
  const HostMatrix step = host(a) * host(b) - 2 * (host(b).t() * host(a));
  const HostMatrix expected = host(c) - 0.25 * step;
  c -= (a * b - 2 * (b.t() * a)) / 4;
  CHECK(lacks(explain(c), {"1 kernel, 2 library calls, 8 KiB"}) == "");
  CHECK_VALUES(c, expected.data, 1e-13);
  c += (c.t() * a) * b + (a * c) * b; // Its transpose has been read by then.
  CHECK(lacks(explain(c), {"copy"}) != "");
  const HostMatrix next = expected + (expected.t() * host(a) + host(a) * expected) * host(b);
  CHECK_VALUES(c, next.data, 1e-11);
  c += a * b + c.t() * a;
  CHECK_VALUES(c, (next + host(a) * host(b) + next.t() * host(a)).data, 1e-11);
  CHECK_VALUES(c + 0 * (a * b - (b / 0) * a), std::vector(1024, nan));
}

TEST_CASE("a bias and an activation are one kernel, in the array of their product", "[linalg]") {
  const Matrix<double> x = sample({16, 5}, 1);
  const Matrix<double> w = sample({5, 8}, 2);
  const Vector<double> bias = arange<double>(8) / 8;
  const Matrix<double> layer = tanh(x * w + bias);
  CHECK(lacks(explain(layer), {"1 kernel, 1 library call, 1 KiB allocated"}) == "");
  std::vector<double> expected;
  for (const c128 element : (host(x) * host(w)).data)
    expected.push_back(std::tanh(element.real() + static_cast<double>(expected.size() % 8) / 8));
  CHECK_VALUES(layer, expected, 1e-14);
}

TEST_CASE("a product of a function of a product reads its matrix once", "[linalg]") {
  const Shape shape = GENERATE(Shape{32771, 257}, Shape{8200, 1024}, Shape{1700001, 5});
  if (shape[1] < 64 && default_device().is_cpu()) return;
  const std::vector<double> data = host_random<double>(shape.elements(), 1);
  const std::vector<double> weights = host_random<double>(shape[1], 2);
  const Matrix<double> x = from_host(data, shape);
  const Vector<double> w = from_host(weights, shape[1]);
  std::vector<double> scores(shape[0]);
  for (int64_t i = 0; i < shape[0]; ++i)
    scores[i] =
        std::inner_product(weights.begin(), weights.end(), data.begin() + i * shape[1], 0.0);
  const auto gradient = [&](const auto& of_row) {
    std::vector<double> total(shape[1]);
    for (int64_t i = 0; i < shape[0]; ++i) {
      const double factor = of_row(i);
      for (int64_t j = 0; j < shape[1]; ++j) total[j] += data[i * shape[1] + j] * factor;
    }
    return total;
  };

  const Vector<double> plain = x.t() * (tanh(x * w) - arange<double>(shape[0]).vector() / 1e4);
  CHECK(lacks(explain(plain), {"share-axes", "2 kernels, 0 library", "reads 6"}) == "");
  CHECK_VALUES(plain, gradient([&](int64_t i) {
                 return std::tanh(scores[i]) - static_cast<double>(i) / 1e4;
               }),
               1e-10);

  const Vector<double> named = x * w;
  const Vector<double> scaled = sin(named).t() * (2 * x);
  const Vector<double> centred = x.t() * (named - max(named));
  eval(scaled, centred, sum(named));
  const double top = *std::max_element(scores.begin(), scores.end());
  CHECK_VALUES(named, scores, 1e-12);
  CHECK_VALUES(scaled, gradient([&](int64_t i) { return 2 * std::sin(scores[i]); }), 1e-10);
  CHECK_VALUES(centred, gradient([&](int64_t i) { return scores[i] - top; }), 1e-9);
  CHECK_VALUES(x.t() * flip(x * w), gradient([&](int64_t i) { return scores[shape[0] - 1 - i]; }),
               1e-10);

  CHECK(!mentions(explain(x.t() * cumsum(x * w)), "share-axes"));
  CHECK(!mentions(explain(x(slice(1, {})).t() * (x(slice(0, -1)) * w)), "share-axes"));
  CHECK(!mentions(explain(x(slice(0, 999)).t() * (x(slice(0, 999)) * w)), "share-axes"));
}

/// Builds a random product of this shape, and its value on the host.
class RandomProduct {
public:
  explicit RandomProduct(unsigned seed) : engine_(seed) {}

  int64_t side() { return std::array{1, 2, 5, 5, 9}[engine_() % 5]; }

  std::pair<Matrix<c128>, HostMatrix> make(int64_t rows, int64_t columns, int depth) {
    if (depth == 0) return leaf(rows, columns);
    switch (engine_() % 9) {
    case 0: {
      const auto [x, value] = make(columns, rows, depth - 1);
      return {x.h(), value.h()};
    }
    case 1: {
      const auto [x, value] = make(columns, rows, depth - 1);
      return {c128(0.5, 1) * x.t(), c128(0.5, 1) * value.t()};
    }
    case 2: {
      const auto [x, value] = make(2 * rows, columns + 1, depth - 1);
      const HostMatrix& all = value;
      return {x(slice({}, {}, -2), slice(1, {})),
              HostMatrix::of(rows, columns,
                             [&](int64_t i, int64_t j) { return all(2 * (rows - i) - 1, j + 1); })};
    }
    case 3: {
      const auto [x, value] = make(rows, columns, depth - 1);
      const auto [y, other] = make(rows, columns, depth - 1);
      return {x - y, value - other};
    }
    default: {
      const int64_t inner = side();
      const auto [x, left] = make(rows, inner, depth - 1);
      const auto [y, right] = make(inner, columns, static_cast<int>(engine_() % depth));
      return {x * y, left * right};
    }
    }
  }

private:
  std::pair<Matrix<c128>, HostMatrix> leaf(int64_t rows, int64_t columns) {
    const Matrix<c128> x = sample<c128>({rows, columns}, engine_());
    const auto form = rows == columns ? engine_() % 3 : 0;
    if (form == 1) return {diag(x(0)), host_diagonal(host(x(0)).data)};
    if (form == 2) {
      const Matrix<c128> regular = uploaded<c128>(host(x) + 5 * host_eye(rows));
      return {inv(regular), host(inv(regular))};
    }
    return {x, host(x)};
  }

  std::mt19937 engine_;
};

TEST_CASE("random products agree with plain loops, however they are rewritten", "[linalg]") {
  const char* wanted = std::getenv("AFX_TEST_PRODUCTS");
  const unsigned seed =
      GENERATE_COPY(range(0U, wanted == nullptr ? 40U : static_cast<unsigned>(std::stoul(wanted))));
  RandomProduct random(seed);
  const int64_t rows = random.side();
  const int64_t columns = random.side();
  auto [x, value] = random.make(rows, columns, 4);
  std::vector<c128> diagonal(std::min(rows, columns));
  for (int64_t i = 0; i < std::ssize(diagonal); ++i) diagonal[i] = value(i, i);

  Array<c128> result = std::move(x);
  Values expected = value.data;
  if (seed % 4 == 1)
    std::tie(result, expected) =
        std::pair(sum(result, 0), Values((host_ones(1, rows) * value).data));
  if (seed % 4 == 2)
    std::tie(result, expected) = std::pair(afx::diagonal(result).array(), Values(diagonal));
  if (seed % 4 == 3)
    std::tie(result, expected) =
        std::pair(trace(result), Values{std::reduce(diagonal.begin(), diagonal.end())});
  INFO("seed " << seed << '\n' << explain(result));
  CHECK_VALUES(result, expected, 1e-11);
}

} // namespace
} // namespace afx::test
