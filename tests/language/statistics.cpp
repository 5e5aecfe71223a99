#include "support/testing.hpp"

namespace afx::test {
namespace {

/// Of each column, in long double and in two passes.
template <class T> std::vector<double> column_variances(const std::vector<T>& x, int64_t columns) {
  const auto rows = static_cast<long double>(x.size()) / columns;
  std::vector<long double> sums(columns);
  std::vector<long double> squares(columns);
  for (int64_t i = 0; i < std::ssize(x); ++i) sums[i % columns] += x[i];
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    const long double offset = x[i] - sums[i % columns] / rows;
    squares[i % columns] += offset * offset / rows;
  }
  return {squares.begin(), squares.end()};
}

TEST_CASE("var and stddev", "[language][sums]") {
  const Array<int> x{{1, 2, 6}, {4, 4, 4}};
  CHECK_VALUES(var(x), {31.0 / 12}, 1e-15);
  CHECK_VALUES(var(x, 1, ddof(1)), {7, 0}, 1e-15);
  CHECK_VALUES(stddev(x, keepdims, axis(0)), {1.5, 1, 1});
  CHECK_VALUES(var(Array<c64>{c64(1, 1), c64(-1, 5)}), {5});
  CHECK_VALUES(var(Array<float16>{1, 3}), {1});
  CHECK_VALUES(var(Array<double>{3}), {0});
  CHECK_VALUES(var(Array<double>{3}, ddof(1)), {nan});
  CHECK_VALUES(var(Array<double>()), {nan});
  CHECK_VALUES(var(Array<float>{1, inf}), {nan});
  CHECK_VALUES(var(Array<float>{10000001, 10000002, 10000004}), {1.5555556F});
  CHECK_VALUES(var(Array<float>{3e38, -3e38}), {inf});
}

TEMPLATE_TEST_CASE("a variance is one accurate pass, whatever the mean", "[language]", float,
                   double) {
  const TestType centre = sizeof(TestType) == 4 ? 1e4 : 1e9;
  for (const Shape& shape :
       {Shape{2000000, 1}, Shape{300001, 3}, Shape{5000, 128}, Shape{3, 999}}) {
    INFO(shape);
    const Array<TestType> x = centre + 9 * sample<TestType>(shape);
    const std::vector<double> expected = column_variances(x.to_vector(), shape[1]);
    const Array<TestType> down = var(x, 0);
    CHECK(cost_of([&] { eval(down); }).kernel_launches == 1);
    CHECK_VALUES(down, expected, 64 * epsilon<TestType>);
    const Array<TestType> rows = from_host(x.t().to_vector(), {shape[1], shape[0]});
    CHECK_VALUES(var(rows, 1), expected, 64 * epsilon<TestType>);
  }
}

TEST_CASE("the variance of twenty million floats", "[large]") {
  const Array<float> x = cast<float>(arange<int>(20000000) % 4) + 1000;
  CHECK_VALUES(var(x), {1.25}, 1e-7);
}

TEST_CASE("cumsum and cumprod", "[language]") {
  const Array<std::int8_t> x{{100, 100, 3}, {4, -5, 6}};
  CHECK_VALUES(cumsum(x), {100, 200, 203, 207, 202, 208});
  CHECK_VALUES(cumsum(x, 0), {100, 100, 3, 104, 95, 9});
  CHECK_VALUES(cumprod(x, -1), {100, 10000, 30000, 4, -20, -120});
  CHECK_VALUES(cumsum(x > 5, 1), {1, 2, 2, 0, 0, 1});
  CHECK_VALUES(cumsum(Array<double>{1, inf, 2, -inf}), {1, inf, inf, nan});
  CHECK_VALUES(cumprod(Array<c64>{c64(0, 1), c64(0, 2)}), {{0, 1}, -2});
  CHECK_VALUES(cumsum(ones<float16>({3000}))(-1), {3000});
  CHECK_VALUES(cumprod(full<int>({10001}, -1))(slice(-3, {})), {-1, 1, -1});
  CHECK_VALUES(cumprod(arange<double>(9000)), zeros<double>({9000}));
  CHECK_VALUES(prod(arange<float>(9000)), {0});
  CHECK_VALUES(cumprod(Array<double>{0, 2, inf}), {0, 0, nan});
  CHECK(cumsum(zeros<int>({0, 2}), 1).shape() == Shape{0, 2});
}

TEST_CASE("running sums of every build", "[language]") {
  for (const Shape& shape :
       {Shape{1, 1000003}, Shape{3, 8192}, Shape{5000, 37}, Shape{4100, 132}, Shape{70001, 2}}) {
    std::vector<float> host = host_random<float>(shape.elements(), 1);
    for (float& v : host) v = std::abs(v);
    for (const int along : {0, 1}) {
      INFO(shape << " along " << along);
      std::vector<double> expected(host.begin(), host.end());
      for (int64_t i = 0; i < std::ssize(host); ++i)
        if (along == 0 ? i >= shape[1] : i % shape[1] > 0)
          expected[i] += expected[i - (along == 0 ? shape[1] : 1)];
      CHECK_VALUES(cumsum(from_host(host, shape), along), expected, epsilon<float>);
    }
  }
}

TEST_CASE("isclose and allclose", "[language]") {
  const Array<double> x{1, 1e-9, inf, inf, nan, 100};
  const Array<double> y{1.000001, 0, inf, -inf, nan, 101};
  CHECK_VALUES(isclose(x, y), {1, 1, 1, 0, 0, 0});
  CHECK_VALUES(isclose(x, y, 0.01, 0, true), {1, 0, 1, 0, 1, 1});
  CHECK_VALUES(isclose(Array<std::uint8_t>{1, 3}, 2, 0, 1), {1, 1});
  CHECK(allclose(x(slice(0, 3)), y(slice(0, 3))).item());
  CHECK_FALSE(allclose(x, x).item());
  CHECK_FAILS(ShapeError, allclose(x, zeros<double>({2})), "(6,)", "(2,)");
}

} // namespace
} // namespace afx::test
