#include "range/relative.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace afx::test {
namespace {

/// In memory, `count` times over.
template <class T> Array<T> repeated(const std::vector<T>& values, int64_t count) {
  std::vector<T> all;
  for (; count > 0; --count) all.insert(all.end(), values.begin(), values.end());
  return from_host(all);
}

/// A reduction of x, and of x as each row and as each column of a matrix.
template <class T, class Reduce> Array<T> every_way(const Array<T>& x, const Reduce& reduce) {
  const Array<T> rows = repeated(x.to_vector(), 2);
  const Array<T> columns = from_host(repeat(x, 2).to_vector(), {x.size(), 2});
  return concatenate({Array<T>(reduce(x, 0)(newaxis)), Array<T>(reduce(reshape(rows, {2, -1}), 1)),
                      Array<T>(reduce(columns, 0))});
}

#define CHECK_EVERY_WAY(name, x, expected)                                                         \
  CHECK_RELATIVE(every_way<T>(x, [](const Array<T>& a, int along) { return name(a, along); }),     \
                 std::vector<double>(5, expected), 8 * epsilon<T>)

TEMPLATE_TEST_CASE("a sum or a mean overflows only if its result does", "[language][range][sums]",
                   float, double) {
  using T = TestType;
  const T large = Ends<T>::top;
  CHECK_EVERY_WAY(sum, repeated<T>({large, -large}, 2000), 0);
  CHECK_EVERY_WAY(
      sum, repeated<T>({large, large, large, large, -large, -large, -large, -large}, 500), 0);
  CHECK_EVERY_WAY(sum, repeated<T>({large}, 4000), inf);
  CHECK_EVERY_WAY(mean, repeated<T>({large}, 4000), large);
  CHECK_EVERY_WAY(mean, repeated<T>({Ends<T>::subnormal}, 4000), Ends<T>::subnormal);
  CHECK_EVERY_WAY(mean, repeated<T>({1, T(inf)}, 2000), inf);
  CHECK_EVERY_WAY(sum, repeated<T>({T(-inf), T(inf)}, 2000), nan);
  const std::complex<T> z(large, -large);
  CHECK_RELATIVE(mean(repeated<std::complex<T>>({z}, 3)), {c128(z)}, 4 * epsilon<T>);
}

TEMPLATE_TEST_CASE("norms and spreads cover the whole range", "[language][range][sums]", float,
                   double) {
  using T = TestType;
  using E = Ends<T>;
  const T unit = GENERATE(T{1}, E::huge, E::tiny, E::subnormal, E::greatest / 512);
  INFO(unit);
  CHECK_EVERY_WAY(norm, repeated<T>({3 * unit, 0, -4 * unit, 0}, 1024), 160.0 * unit);
  CHECK_EVERY_WAY(stddev, repeated<T>({0, 0, 6 * unit, 6 * unit}, 1024), 3.0 * unit);
  const Array<std::complex<T>> z{std::complex<T>(3 * unit, 4 * unit),
                                 std::complex<T>(-3 * unit, -4 * unit)};
  CHECK_RELATIVE(norm(z(slice(0, 1))), {5.0 * unit}, 4 * epsilon<T>);
  CHECK_RELATIVE(stddev(z), {5.0 * unit}, 4 * epsilon<T>);
}

TEST_CASE("norms and spreads of values that lie far apart", "[language][range][sums]") {
  using T = double;
  CHECK_EVERY_WAY(norm, repeated<T>({1e-300, 3e200, 1, 4e200}, 1024), 160e200);
  CHECK_EVERY_WAY(stddev, repeated<T>({1e-300, 1, 2e200, 2e200}, 1024), 1e200);
  CHECK_EVERY_WAY(var, repeated<T>({-1e154, 1e154}, 2048), 1e308);
  CHECK_EVERY_WAY(norm, repeated<T>({1e200, inf}, 2048), inf);
  CHECK_EVERY_WAY(norm, repeated<T>({1e200, nan}, 2048), nan);
  CHECK_RELATIVE(stddev(Array<c128>{c128(1e200, 1), c128(1e200, 3)}), {1}, 1e-15);
}

TEST_CASE("the statistics of floats lose nothing to a large mean or to an outlier",
          "[language][range][sums]") {
  using T = float;
  const T offset = GENERATE(0.0F, 1e7F);
  const auto [place, outlier] =
      GENERATE(std::pair(0, 0.0F), std::pair(0, 3e6F), std::pair(777, -1e18F));
  std::vector<T> values = host_random<T>(1'000'003, 5);
  for (T& value : values) value = offset + 8 * value;
  values[place] += outlier;
  const auto count = static_cast<long double>(values.size());
  const long double centre = std::accumulate(values.begin(), values.end(), 0.0L) / count;
  long double squares = 0;
  for (const T value : values) squares += (value - centre) * (value - centre);

  const Array<T> x = from_host(values);
  CHECK_EVERY_WAY(var, x, static_cast<double>(squares / count));
  CHECK_EVERY_WAY(norm, x, static_cast<double>(std::sqrt(squares + count * centre * centre)));
  if (offset != 0 || outlier != 0) CHECK_EVERY_WAY(mean, x, static_cast<double>(centre));
}

TEMPLATE_TEST_CASE("a product overflows only if its result does", "[language][range]", float,
                   double) {
  using T = TestType;
  using E = Ends<T>;
  CHECK_EVERY_WAY(prod, repeated<T>({2, 0.5}, 2048), 1);
  CHECK_EVERY_WAY(prod, repeated<T>({E::huge, E::huge, -E::tiny, E::tiny}, 1023), -1);
  CHECK_EVERY_WAY(prod, repeated<T>({E::huge, E::huge, E::huge, 0}, 1024), 0);
  CHECK_EVERY_WAY(prod, repeated<T>({E::huge, 1}, 2048), inf);
  CHECK_EVERY_WAY(prod, repeated<T>({0, T(inf)}, 2048), nan);
  CHECK_RELATIVE(prod(Array<T>{E::subnormal, E::tiny, E::huge, E::huge}), {E::subnormal * E::huge},
                 0);
  const std::complex<T> i(0, 1);
  CHECK_RELATIVE(prod(repeated<std::complex<T>>({i * E::huge, E::huge, E::tiny, E::tiny}, 301)),
                 {c128(0, 1)}, 0);
}

TEST_CASE("Wallis's product", "[language][range]") {
  std::vector<double> factors;
  long double expected = 1;
  for (int k = 1; k <= 2000; ++k) {
    factors.insert(factors.end(), {4.0 * k * k, 1 / (4.0 * k * k - 1)});
    expected = expected * factors.end()[-2] * factors.back();
  }
  CHECK_RELATIVE(prod(from_host(factors)), {static_cast<double>(expected)}, 1e-13);
}

TEMPLATE_TEST_CASE("running totals of weights never fall, and stand still at a zero",
                   "[language][range][sums]", float, double) {
  using T = TestType;
  const Shape shape = GENERATE(Shape(100000, 1), Shape(3000, 1), Shape(5001, 3));
  std::vector<T> weights = host_random<T>(shape.elements(), 1);
  const std::vector<T> chances = host_random<T>(shape.elements(), 2);
  for (std::size_t i = 0; i < weights.size(); ++i)
    weights[i] = chances[i] < 0.8 ? 0 : std::exp(40 * weights[i]);
  const Array<T> x = from_host(weights, shape);
  const Array<T> factors = 1 / (1 + x * std::exp(-40.0));
  const slice earlier(0, -1);
  const slice later(1, {});

  const Array<T> rising = cumsum(x, 0);
  const Array<T> falling = cumprod(factors, 0);
  eval(rising, falling);
  CHECK(all(rising(later) >= rising(earlier)).item());
  CHECK(all(rising(later) == rising(earlier) || x(later) != 0).item());
  CHECK(all(falling(later) <= falling(earlier)).item());
  CHECK(all(falling(later) == falling(earlier) || factors(later) != 1).item());

  std::vector<long double> totals(shape[1]);
  std::vector<double> expected;
  for (const T weight : weights)
    expected.push_back(static_cast<double>(totals[expected.size() % shape[1]] += weight));
  CHECK_RELATIVE(rising, expected, 4 * epsilon<T>);
}

TEMPLATE_TEST_CASE("running totals are in range wherever the true ones are",
                   "[language][range][sums]", float, double) {
  using T = TestType;
  using E = Ends<T>;
  const int64_t length = GENERATE(24, 3000, 30000);
  INFO(length);
  const auto after = [&](T first, const std::vector<T>& cycle) {
    return concatenate({Array<T>{first}, repeated(cycle, length / std::ssize(cycle))});
  };
  const T large = E::top;
  CHECK_RELATIVE(cumsum(after(-large, {large, large, 0, -large, -large, 0})),
                 after(-large, {0, large, large, 0, -large, -large}), 0);
  CHECK_RELATIVE(cumprod(after(E::tiny, {E::huge, E::huge, 1, E::tiny, E::tiny, 1})),
                 after(E::tiny, {1, E::huge, E::huge, 1, E::tiny, E::tiny}), 0);
  CHECK_RELATIVE(cumprod(after(E::huge, {E::huge, E::tiny})), after(E::huge, {T(inf), E::huge}), 0);

  Array<T> spoiled = ones<T>({length});
  spoiled(length - 7) = nan;
  CHECK(count_nonzero(isnan(cumsum(spoiled))).item() == 7);
  CHECK(count_nonzero(isnan(cumprod(spoiled))).item() == 7);
}

#undef CHECK_EVERY_WAY

TEMPLATE_TEST_CASE("the statistics of integers are right at the ends of their range",
                   "[language][range]", std::int16_t, std::uint16_t, std::int32_t) {
  using Limits = std::numeric_limits<TestType>;
  constexpr int64_t count = 100003;
  constexpr double top = Limits::max();
  constexpr double share = 1.0 / count;
  for (const TestType odd_one : {Limits::min(), TestType{Limits::max() - 1}}) {
    std::vector<TestType> host(count, Limits::max());
    host[7] = odd_one;
    const Array<TestType> x = from_host(host, count);
    const double gap = top - odd_one;
    CHECK_VALUES(mean(x), {top - gap * share}, 3e-16);
    CHECK_VALUES(var(x) / (gap * gap * share * (1 - share)), {1}, 1e-14);
    CHECK_VALUES(norm(x), {std::hypot(top * std::sqrt(count - 1.0), odd_one)}, 1e-15);
  }
  CHECK_VALUES(var(full<TestType>(count, Limits::min())), {0});
}

} // namespace
} // namespace afx::test
