// Each way to share out a kernel, at sizes that take it, against plain loops on the host.

#include "engine/by_hand.hpp"

#include <algorithm>

namespace afx::test {
namespace {

std::vector<double> host_softmax(const std::vector<float>& x, const Lines& lines) {
  std::vector<double> result(x.size());
  for (int64_t line = 0; line < lines.count; ++line) {
    const std::vector<double> own =
        listed(lines.length, [&](int64_t i) { return x[lines.at(line, i)]; });
    const double top = std::ranges::max(own);
    const double total = total_of(lines.length, [&](int64_t i) { return std::exp(own[i] - top); });
    for (int64_t i = 0; i < lines.length; ++i)
      result[lines.at(line, i)] = std::exp(own[i] - top) / total;
  }
  return result;
}

Array<float> softmax_of(const Array<float>& x, int along) {
  const auto e = exp(x - max(x, axis(along), keepdims));
  return e / sum(e, along, keepdims);
}

TEST_CASE("rows of any length are normalised", "[engine]") {
  const int64_t length = GENERATE(5, 37, 101, 768, 4100, 12943, 30000, 40001);
  const Shape shape(length > 10000 && default_device().is_cuda() ? 140 : 19, length);
  const Array<float> x = sample<float>(shape);
  const std::vector<float> host = x.to_vector();
  std::vector<double> expected = host_softmax(host, Lines(shape, 1));
  for (double& value : expected) value *= static_cast<double>(length);
  CHECK_VALUES(softmax_of(x, 1) * length, expected, 1e-6);

  for (int64_t row = 0; row < shape[0]; ++row) {
    const auto at = [&](int64_t i) { return double{host[row * length + i]}; };
    const double centre = total_of(length, at) / static_cast<double>(length);
    const double spread =
        std::sqrt(total_of(length, [&](int64_t i) { return std::pow(at(i) - centre, 2); }) /
                  static_cast<double>(length));
    for (int64_t i = 0; i < length; ++i)
      expected[row * length + i] = host[i] * (at(i) - centre) / spread;
  }
  CHECK_VALUES(x(0) * (x - mean(x, 1, keepdims)) / sqrt(var(x, 1, keepdims)), expected, 1e-6);
}

TEST_CASE("a maximum and a sum of exponentials share a pass over long lines", "[engine]") {
  const int along = GENERATE(0, 1);
  const Shape shape = along == 1 ? Shape(6, 50001) : Shape(50001, 8);
  const Lines lines(shape, along);
  std::vector<float> host = host_random<float>(shape.elements(), 1);
  for (int64_t i = 0; i < lines.length; ++i) {
    host[lines.at(0, i)] = 0.001F * static_cast<float>(i); // Each is a new maximum.
    host[lines.at(1, i)] = i % 3 == 2 ? host[lines.at(1, i)] : -INFINITY;
    host[lines.at(2, i)] = -INFINITY;
    host[lines.at(3, i)] *= 3e38F;
  }
  host[lines.at(4, 777)] = INFINITY;
  const Array<float> x = from_host(host, shape);
  CHECK(lacks(explain(softmax_of(x, along)), {"share-pass"}) == "");

  std::vector<double> expected = host_softmax(host, lines);
  for (double& value : expected) value *= 4096;
  CHECK_VALUES(softmax_of(x, along) * 4096, expected, 3e-6);

  const Array<float> shifted_by_least = sum(exp(x - min(x, axis(along), keepdims)), along);
  CHECK(explain(shifted_by_least).find("share-pass") == std::string::npos);
  CHECK(explain(softmax_of(sample<float>({1000, 500}), 1)).find("share-pass") == std::string::npos);
}

TEMPLATE_TEST_CASE("threads share long scans", "[engine]", float, int) {
  const auto [shape, along] =
      GENERATE(std::pair(Shape(1, 3000000), 1), std::pair(Shape(3, 70001), 1),
               std::pair(Shape(700, 2052), 0), std::pair(Shape(1301, 131), 0));
  const Lines lines(shape, along);
  Array<TestType> x = cast<TestType>(maximum(sample<float>(shape) * 100, 0));
  eval(x);
  std::vector<double> expected = cast<double>(x).to_vector();
  for (int64_t line = 0; line < lines.count; ++line)
    for (int64_t i = 1; i < lines.length; ++i)
      expected[lines.at(line, i)] += expected[lines.at(line, i - 1)];
  const std::vector<double> totals = cast<double>(cumsum(x, along)).to_vector();
  CHECK_VALUES(totals, expected, std::is_integral_v<TestType> ? 0 : 1e-7);
  CHECK(totals == cast<double>(cumsum(x, along)).to_vector());
}

TEST_CASE("a thread takes all the channels of its pixels", "[engine]") {
  constexpr int64_t pixels = 30001;
  Array<std::uint8_t> image = cast<std::uint8_t>(127 + 127 * sample<float>({pixels + 3, 3}));
  eval(image);
  const std::vector<std::uint8_t> host = image.to_vector();
  const Array<float> gains{1, 2, 4};
  for (const int64_t first : {0, 3}) { // The second is not aligned.
    const auto scaled = [&](int64_t i) { return host[3 * first + i] << i % 3; };
    const Array<std::uint8_t> part = image(slice(first, first + pixels));
    CHECK_VALUES(part * gains, listed(3 * pixels, scaled));
    CHECK_VALUES(ravel((part * gains).t()), listed(3 * pixels, [&](int64_t i) {
                   return scaled(i % pixels * 3 + i / pixels);
                 }));
    CHECK_VALUES(max(part * gains - arange<float>(3), axis(0)), {253, 505, 1010});
  }
}

TEST_CASE("all pairs of points are tiled", "[engine]") {
  constexpr int64_t count = 1031;
  constexpr int64_t others = 1100;
  const Array<float> x = sample<float>({count, 3}, 1);
  const Array<float> y = sample<float>({others, 3}, 2);
  const auto gap = [a = x.to_vector(), b = y.to_vector()](int64_t i, int64_t j, int64_t c) {
    return double{a[3 * i + c]} - b[3 * j + c];
  };
  const auto squared = [&](int64_t i, int64_t j) {
    return total_of(3, [&](int64_t c) { return std::pow(gap(i, j, c), 2); });
  };
  const auto gaps = [&] { return x(slice(), newaxis) - y; };

  CHECK_VALUES(sum(exp(-sum(square(gaps()), 2)), 1),
               listed(count,
                      [&](int64_t i) {
                        return total_of(others,
                                        [&](int64_t j) { return std::exp(-squared(i, j)); });
                      }),
               1e-6);
  CHECK_VALUES(sum(gaps() / (sum(square(gaps()), 2, keepdims) + 1), 1),
               listed(3 * count,
                      [&](int64_t i) {
                        return total_of(others, [&](int64_t j) {
                          return gap(i / 3, j, i % 3) / (squared(i / 3, j) + 1);
                        });
                      }),
               2e-5);
  const auto weighted = [&] { return matmul(exp(-sum(square(gaps()), 2)), y(slice(), 0)); };
  CHECK(lacks(explain(weighted()), {"1 kernel, 0 library calls"}) == "");
  CHECK_VALUES(weighted(),
               listed(count,
                      [&, b = y.to_vector()](int64_t i) {
                        return total_of(
                            others, [&](int64_t j) { return std::exp(-squared(i, j)) * b[3 * j]; });
                      }),
               1e-5);
  // A few of these terms overflow a float together.
  const Array<float> huge = full<float>({others}, 3e38F) + 0 * y(slice(), 0);
  eval(huge);
  CHECK_VALUES(mean(x(slice(), slice(0, 1)) + huge, 1), std::vector(count, 3e38F), 1e-6);
}

TEST_CASE("all pairs of long rows are tiled", "[engine]") {
  // The last has too few results to fill a GPU.
  const Shape sides = GENERATE(Shape(301, 250, 64), Shape(333, 401, 37), Shape(17, 33, 8000));
  const int64_t others = sides[1];
  const int64_t depth = sides[2];
  const Array<float> x = sample<float>({sides[0], depth}, 1);
  const Array<float> y = sample<float>({others, depth}, 2);
  const auto gap = [&, a = x.to_vector(), b = y.to_vector()](int64_t pair, int64_t k) {
    return a[pair / others * depth + k] - b[pair % others * depth + k];
  };
  CHECK_VALUES(sum(abs(x(slice(), newaxis) - y), 2),
               listed(sides[0] * others,
                      [&](int64_t pair) {
                        return total_of(depth, [&](int64_t k) { return std::abs(gap(pair, k)); });
                      }),
               3e-7);
  CHECK_VALUES(argmin(x(slice(), newaxis) - y, 2), listed(sides[0] * others, [&](int64_t pair) {
                 const auto gaps = listed(depth, [&](int64_t k) { return gap(pair, k); });
                 return std::ranges::min_element(gaps) - gaps.begin();
               }));
}

TEST_CASE("pairs are tiled in each item of a batch", "[engine]") {
  constexpr int64_t depth = 130;
  const Array<float> x = sample<float>({301, 1, 7, depth}, 1);
  const Array<float> y = sample<float>({19, 7, depth}, 2);
  CHECK_VALUES(sum(x * y, 3),
               listed(int64_t{301} * 133,
                      [a = x.to_vector(), b = y.to_vector()](int64_t i) {
                        return total_of(depth, [&](int64_t k) {
                          return a[(i / 133 * 7 + i % 7) * depth + k] * b[i % 133 * depth + k];
                        });
                      }),
               2e-6);
}

TEST_CASE("folds of a few steps keep their range", "[engine]") {
  constexpr int64_t rows = 30001;
  std::vector<float> host = host_random<float>(3 * rows, 1);
  std::ranges::copy(std::array{3e38F, 3e38F, -3e38F, 1.0F, NAN, 2.0F}, host.begin());
  const Array<float> x = from_host(host, {rows, 3});
  const auto through = [&](int64_t i) {
    return total_of(i % 3 + 1, [&](int64_t k) { return host[i - k]; });
  };
  const auto rounded = [](double value) { return static_cast<float>(value); };
  CHECK_VALUES(cumsum(x, 1), listed(3 * rows, [&](int64_t i) { return rounded(through(i)); }),
               1e-7);
  CHECK_VALUES(
      x / 2 - mean(x, 1, keepdims),
      listed(3 * rows, [&](int64_t i) { return host[i] / 2 - through(i / 3 * 3 + 2) / 3; }), 2e-7);
  CHECK_VALUES(argmin(x, 1), listed(rows, [&](int64_t i) {
                 return i == 1 ? 1
                               : std::min_element(&host[3 * i], &host[3 * i] + 3) - &host[3 * i];
               }));
  CHECK_VALUES(prod(x * Array<float>{1, 1, 0}, 1) == 0,
               listed(rows, [](int64_t i) { return i != 1; }));
  const Array<float> image = sample<float>({300, 302});
  CHECK_VALUES(sum(reshape(image, {150, 2, 151, 2}), axis(1, 3)),
               listed(image.size() / 4,
                      [pixels = image.to_vector()](int64_t i) {
                        const float* corner = &pixels[i / 151 * 604 + i % 151 * 2];
                        return double{corner[0]} + corner[1] + corner[302] + corner[303];
                      }),
               1e-7);
  CHECK_VALUES(max(x, axis(1)), listed(rows, [&](int64_t i) {
                 return i == 1 ? NAN : std::max({host[3 * i], host[3 * i + 1], host[3 * i + 2]});
               }));
}

TEST_CASE("a stencil in three dimensions", "[engine]") {
  const Array<double> u = sample({19, 21, 72});
  const slice in(1, -1);
  const slice low(0, -2);
  const slice high(2, {});
  CHECK_VALUES(u(low, in, in) + u(high, in, in) + u(in, low, in) + u(in, high, in) +
                   u(in, in, low) + u(in, in, high),
               listed(int64_t{17} * 19 * 70, [host = u.to_vector()](int64_t i) {
                 const double* at =
                     &host[((i / 70 / 19 + 1) * 21 + i / 70 % 19 + 1) * 72 + i % 70 + 1];
                 constexpr int64_t plane = int64_t{21} * 72;
                 return at[-plane] + at[plane] + at[-72] + at[72] + at[-1] + at[1];
               }));
}

TEST_CASE("the variables of a long chain stay in registers", "[engine]") {
  const Array<float> c = sample<float>({1 << 20});
  Array<int> steps = zeros<int>(c.shape());
  const Stats cost = cost_of([&] {
    Array<float> x = c;
    Array<float> y = c;
    for (int step = 0; step < 28; ++step) {
      const Array<float> next = x * x - y * y + c;
      y = 2 * x * y + c;
      x = next;
      steps += cast<int>(x * x + y * y < 4);
    }
    eval(steps);
  });
  CHECK(cost.peak_bytes <= 8 * c.size() * 4);
  CHECK_VALUES(steps(slice(0, 1000)), listed(1000, [host = c.to_vector()](int64_t i) {
                 std::array z{host[i], host[i]};
                 return total_of(28, [&](int64_t) {
                   z = {z[0] * z[0] - z[1] * z[1] + host[i], 2 * z[0] * z[1] + host[i]};
                   return z[0] * z[0] + z[1] * z[1] < 4;
                 });
               }));
}

TEMPLATE_TEST_CASE("small whole powers agree with the general ones", "[engine]", float, double) {
  using T = TestType;
  using Limits = std::numeric_limits<T>;
  const std::vector<T> bases{0,
                             -T{0},
                             -1,
                             T(1.1),
                             T(-0.3),
                             37,
                             T(1e-3),
                             Limits::max(),
                             Limits::min(),
                             Limits::infinity(),
                             -Limits::infinity(),
                             Limits::quiet_NaN()};
  const Array<T> x = from_host(bases, std::ssize(bases));
  for (int power = -17; power <= 17; ++power) {
    const std::vector<T> results = pow(x, power).to_vector();
    for (std::size_t i = 0; i < bases.size(); ++i) {
      const auto expected = static_cast<T>(std::pow(static_cast<long double>(bases[i]), power));
      INFO(bases[i] << " to " << power);
      if (std::isnormal(expected)) CHECK(std::abs(results[i] / expected - 1) <= 2 * epsilon<T>);
      else CHECK_VALUES(std::vector{results[i]}, std::vector{expected});
    }
    CHECK_VALUES(pow(x, where(x == 37, T(0.5), T(power)))(slice(0, 5)),
                 std::vector(results.begin(), results.begin() + 5));
  }
}

} // namespace
} // namespace afx::test
