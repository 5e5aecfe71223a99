// Offsets and extents are arguments of a plan.

#include "support/catch.hpp"
#include "support/testing.hpp"

#include <numeric>

namespace afx::test {
namespace {

TEST_CASE("a loop over the columns of an array makes a few plans", "[engine]") {
  const bool is_pending = GENERATE(false, true);
  const Array<double> stored = counting({50, 600});
  const Array<double> d = is_pending ? (stored + 0).array() : stored;
  int wrong = 0;
  const Stats cost = cost_of([&] {
    for (int k = 0; k < 600; ++k) wrong += sum(d(slice(), k)).item() == 600 * 1225 + 50 * k ? 0 : 1;
  });
  CHECK(wrong == 0);
  CHECK(cost.plans <= 8);
}

TEST_CASE("a loop without eval over random rows settles", "[engine]") {
  constexpr int rows = 8;
  const int width = GENERATE(1, 5, 64);
  const Array<int> table = counting<int>({rows, width});
  Array<int> x = table + 0;
  Array<int> total = zeros<int>(width);
  std::vector<int> expected_x = table.to_vector();
  std::vector<int> expected_total(width);
  std::minstd_rand engine(width);
  const auto run = [&] {
    for (int step = 0; step < 3000; ++step) {
      const auto [a, b, c] = std::array{engine() % rows, engine() % rows, engine() % rows};
      total = maximum(total - 3, table(a) + static_cast<int>(b));
      x(a) = (x(b) + x(c)) / 2 + 1;
      for (int j = 0; j < width; ++j) {
        expected_total[j] = std::max(expected_total[j] - 3, static_cast<int>(a * width + j + b));
        expected_x[a * width + j] = (expected_x[b * width + j] + expected_x[c * width + j]) / 2 + 1;
      }
    }
  };
  run();
  CHECK(cost_of(run).plans <= 3);
  CHECK_VALUES(x, expected_x);
  CHECK_VALUES(total, expected_total);
}

TEST_CASE("a loop over a growing slice makes a few plans", "[engine]") {
  const Array<double> x = counting({3000});
  int wrong = 0;
  const Stats cost = cost_of([&] {
    for (int n = 2; n < 3000; ++n) wrong += sum(2 * x(slice(0, n))).item() == n * (n - 1) ? 0 : 1;
  });
  CHECK(wrong == 0);
  CHECK(cost.plans <= 8);
}

TEST_CASE("attention over a growing cache makes a few plans", "[engine]") {
  constexpr int steps = 700;
  constexpr int width = 16;
  const Matrix<double> keys = sample({steps, width});
  const std::vector<double> host = keys.to_vector();
  Matrix<double> cache = zeros<double>({steps, width});
  Vector<double> last;
  const Stats cost = cost_of([&] {
    for (int t = 0; t < steps; ++t) {
      cache(t) = keys(t);
      const Matrix<double> seen = cache(slice(0, t + 1));
      const Vector<double> weights = exp(seen * keys(t));
      last = seen.t() * (weights / sum(weights)).vector();
      eval(last);
    }
  });
  CHECK(cost.plans <= steps / 12);
  CHECK(cost.copies == 0);

  std::vector<double> expected(width);
  double total = 0;
  for (auto key = host.begin(); key != host.end(); key += width) {
    const double weight = std::exp(std::inner_product(key, key + width, host.end() - width, 0.0));
    total += weight;
    for (int j = 0; j < width; ++j) expected[j] += weight * key[j];
  }
  for (double& element : expected) element /= total;
  CHECK_VALUES(last, expected, 1e-12);
}

TEST_CASE("sorts and systems take their sizes as arguments too", "[engine]") {
  const Matrix<double> a = 2 * eye<double>(90);
  const Array<double> x = counting({90});
  eval(a);
  int wrong = 0;
  const Stats cost = cost_of([&] {
    for (int n = 3; n <= 90; ++n) {
      const Array<double> y = solve(a(slice(0, n), slice(0, n)), sort(-x(slice(0, n))));
      wrong += sum(y * x(slice(0, n))).item() == -(n - 2) * (n - 1) * n / 12.0 ? 0 : 1;
    }
  });
  CHECK(wrong == 0);
  CHECK(cost.plans <=
        (default_device().is_cpu() ? 12 : 60)); // A GPU's short rows have many schedules.
}

TEST_CASE("a plan that is given new sizes explains and computes as a new one does", "[engine]") {
  const Array<float> x = sample<float>({1 << 20});
  const auto total_of = [&](int64_t size) { return sum(sin(x(slice(0, size)))); };
  const float first = total_of(777777).item();
  for (int64_t size = 1000; size < x.size(); size += size / 5) eval(total_of(size));
  CHECK(total_of(777777).item() == first);
  CHECK(lacks(explain(sin(x(slice(0, 2048)))) + explain(sin(x(slice(0, 3072)))),
              {"reads 8 KiB", "(2048,)", "reads 12 KiB", "(3072,)"}) == "");
}

} // namespace
} // namespace afx::test
