// Loops that afx rolls. Each is checked against a plain loop, and by its counts.

#include "support/testing.hpp"

#include <numeric>

namespace afx::test {
namespace {

const slice every;
constexpr slice interior(1, -1);

Array<double> sum_of_neighbours(const Array<double>& u) {
  return u(slice(0, -2), interior) + u(slice(2, {}), interior) + u(interior, slice(0, -2)) +
         u(interior, slice(2, {}));
}

TEST_CASE("a recurrence over rows is a few launches, and explain shows its loop", "[engine]") {
  constexpr int64_t steps = 200;
  constexpr int64_t width = 37;
  const Array<double> a = sample({steps, width}, 1);
  const Array<double> x = sample({steps, width}, 2);
  std::vector<double> expected = x.to_vector();
  const std::vector<double> factors = a.to_vector();
  for (int64_t i = width; i < steps * width; ++i) expected[i] += factors[i] * expected[i - width];

  Array<double> out = zeros_like(x);
  const Stats cost = cost_of([&] {
    Array<double> h = zeros<double>({width});
    for (int64_t t = 0; t < steps; ++t) {
      h = x(t) + a(t) * h;
      out(t) = h;
    }
    CHECK(lacks(explain(out), {"loop of 200 iterations, in one kernel", "writes in place"}) == "");
    eval(out);
  });
  CHECK((cost.kernel_launches <= 4 && cost.plans <= 3 && cost.waits == 0));
  CHECK_VALUES(out, expected);
}

TEST_CASE("a write that wanders over a stencil's region makes a few plans", "[engine]") {
  constexpr int n = 40;
  Array<int> u = counting<int>({n, n});
  std::vector<int> expected = u.to_vector();
  const Stats cost = cost_of([&] {
    for (int t = 0; t < 300; ++t) {
      u(slice(0, -2), slice(2, -1)) = u(slice(2, {}), slice(1, -2)) ^ t;
      u(slice(), (t + 4) % n) = u(slice(), t % n) ^ u(slice(), -1 - t % n);
    }
    eval(u);
  });
  for (int t = 0; t < 300; ++t) {
    for (int i = 0; i < n - 2; ++i)
      for (int j = 2; j < n - 1; ++j) expected[i * n + j] = expected[(i + 2) * n + j - 1] ^ t;
    for (int row = 0; row < n * n; row += n)
      expected[row + (t + 4) % n] = expected[row + t % n] ^ expected[row + n - 1 - t % n];
  }
  CHECK(cost.plans <= 10);
  CHECK_VALUES(u, expected);
}

TEST_CASE("a loop whose slices grow is rolled", "[engine]") {
  constexpr int64_t n = 700;
  const Array<int64_t> weights = counting<int64_t>({n, n}) % 7 - 3;
  eval(weights);
  Array<int64_t> x = zeros<int64_t>({n});
  const Stats cost = cost_of([&] {
    for (int64_t i = 0; i < n; ++i)
      x(i) = (i - dot(weights(i, slice(0, i)), x(slice(0, i)))) % 1000;
    eval(x);
  });
  std::vector<int64_t> expected(n);
  for (int64_t i = 0; i < n; ++i) {
    int64_t total = 0;
    for (int64_t j = 0; j < i; ++j) total += ((i * n + j) % 7 - 3) * expected[j];
    expected[i] = (i - total) % 1000;
  }
  CHECK(cost.kernel_launches < n / 5);
  CHECK_VALUES(x, expected);
}

TEST_CASE("three arrays that take turns are rolled, with their edges", "[engine]") {
  constexpr int64_t n = 20;
  std::array<Array<double>, 3> u{sample({n, n}, 1), sample({n, n}, 2), zeros<double>({n, n})};
  std::array<std::vector<double>, 3> host{u[0].to_vector(), u[1].to_vector(), u[2].to_vector()};
  const Stats cost = cost_of([&] {
    for (int t = 0; t < 300; ++t) {
      u[2](interior, interior) = 0.25 * sum_of_neighbours(u[1]) - 0.5 * u[0](interior, interior);
      u[2](0) = u[2](1);
      u[2](5, 7) += t;
      std::swap(u[0], u[1]);
      std::swap(u[1], u[2]);
    }
    eval(u);
  });
  for (int t = 0; t < 300; ++t) {
    auto& [old, now, next] = host;
    for (int64_t i = n; i < n * n - n; ++i)
      if (i % n != 0 && i % n != n - 1)
        next[i] = 0.25 * (now[i - n] + now[i + n] + now[i - 1] + now[i + 1]) - 0.5 * old[i];
    std::copy_n(next.begin() + n, n, next.begin());
    next[5 * n + 7] += t;
    std::ranges::rotate(host, host.begin() + 1);
  }
  CHECK(cost.kernel_launches <= 10);
  for (const int i : {0, 1, 2}) CHECK_VALUES(u[i], host[i]);
}

TEST_CASE("a rolled reduction has the same bits at every pace", "[engine]") {
  const int64_t n = GENERATE(50, 3000, 70000);
  const Array<float> start = sample<float>({3, n});
  const auto run = [&](Options options) {
    const ScopedOptions guard(std::move(options));
    Array<float> x = start;
    Array<float> record = zeros<float>({40, 3});
    for (int t = 0; t < 40; ++t) {
      record(t) = sum(x, 1);
      x = 0.5 * x + x(every, slice({}, {}, -1)) * mean(x * x, 0);
    }
    return record.to_vector();
  };
  CHECK_VALUES(run({}), run({.graphs = false}));
}

TEST_CASE("a long loop may have a factorization in each iteration", "[engine]") {
  const Matrix<double> a{{4, 1}, {2, 3}};
  Vector<double> x{1, 0};
  std::array expected{1.0, 0.0};
  for (int step = 0; step < 300; ++step) {
    x = solve(a, x) + 1;
    expected = {(3 * expected[0] - expected[1]) / 10 + 1,
                (4 * expected[1] - 2 * expected[0]) / 10 + 1};
  }
  CHECK_VALUES(x, {expected[0], expected[1]}, 1e-13);
}

TEST_CASE("a loop leaves what it started from, and what it has handed out, alone", "[engine]") {
  const Array<int> start = counting<int>({8});
  const Array<int> part = start(slice(2, 5));
  Array<int> x = start;
  std::vector<Array<int>> kept;
  for (int t = 1; t <= 2000; ++t) {
    x(t % 8) += 1;
    if (t % 800 == 0) kept.push_back(x);
  }
  CHECK_VALUES(x, {250, 251, 252, 253, 254, 255, 256, 257});
  CHECK_VALUES(kept[0], {100, 101, 102, 103, 104, 105, 106, 107});
  CHECK_VALUES(kept[1](0), {200});
  CHECK_VALUES(start, {0, 1, 2, 3, 4, 5, 6, 7});
  CHECK_VALUES(part, {2, 3, 4});
}

TEST_CASE("a short loop compiles no loop kernel, and a branch only a few kernels", "[engine]") {
  Array<int> x = counting<int>({100});
  for (int t = 0; t < 8; ++t) x(t) += 1;
  CHECK(explain(x).find("loop") == std::string::npos);
  eval(x);

  std::vector<int> expected = x.to_vector();
  std::mt19937 engine(7);
  const Stats cost = cost_of([&] {
    for (int t = 0; t < 2000; ++t) {
      const bool is_taken = engine() % 2 == 0;
      if (is_taken) x = (x * 3 + t) % 1001;
      else x = abs(x - 17) ^ 5;
      for (int& value : expected)
        value = is_taken ? (value * 3 + t) % 1001 : std::abs(value - 17) ^ 5;
    }
    eval(x);
  });
  CHECK((cost.plans <= 8 && cost.compilations + cost.disk_cache_hits <= 5));
  CHECK_VALUES(x, expected);
}

TEST_CASE("a long accumulation stores none of its terms", "[engine]") {
  constexpr int64_t n = 300;
  const Array<float> image = sample<float>({n + 60, n});
  Array<float> top = zeros<float>({n, n});
  Array<float> bottom = top;
  const Stats cost = cost_of([&] {
    for (int64_t i = 0; i < 60; ++i) {
      const Array<float> other = image(slice(i, i + n));
      const Array<float> w = exp(-square(other));
      top += w * other;
      bottom += w;
    }
    eval(top, bottom);
  });
  CHECK(cost.peak_bytes <= 6 * n * n * 4);
  const std::vector<float> column = image(every, 3).to_vector();
  const double expected =
      std::accumulate(column.begin(), column.begin() + 60, 0.0,
                      [](double sum, double x) { return sum + std::exp(-x * x); });
  CHECK_VALUES(bottom(0, 3), {expected}, 1e-5);
}

TEST_CASE("an interior and its edges are one launch", "[engine]") {
  constexpr int64_t n = 24;
  Array<double> p = sample({n, n});
  std::vector<double> expected = p.to_vector();
  const Stats cost = cost_of([&] {
    p(interior, interior) = 0.25 * sum_of_neighbours(p);
    p(every, -1) = p(every, -2);
    p(0) = p(1);
    p(every, 0) = 0;
    p(-1) = 1;
    eval(p);
  });
  const std::vector<double> old = expected;
  for (int64_t i = n; i < n * n - n; ++i)
    expected[i] = i % n == 0       ? 0
                  : i % n == n - 1 ? expected[i - 1]
                                   : 0.25 * (old[i - n] + old[i + n] + old[i - 1] + old[i + 1]);
  std::copy_n(expected.begin() + n, n, expected.begin());
  std::fill_n(expected.end() - n, n, 1);
  CHECK((cost.kernel_launches == 1 && cost.copies == 0));
  CHECK_VALUES(p, expected);
}

TEST_CASE("dead stores and fills are not computed", "[engine]") {
  const Array<int> x = counting<int>({6});
  Array<int> framed = zeros<int>({8});
  framed(interior) = x + 1;
  CHECK(cost_of([&] { eval(framed); }).kernel_launches == 1);
  CHECK_VALUES(framed, {0, 1, 2, 3, 4, 5, 6, 0});

  framed(slice(1, 3)) = cast<int>(sum(x));
  framed(slice(0, 3)) = 9;
  CHECK(cost_of([&] { eval(framed); }).kernel_launches == 1);
  CHECK_VALUES(framed, {9, 9, 9, 3, 4, 5, 6, 0});

  framed(slice(0, 2)) = 7; // This one is read first.
  framed(7) = framed(1);
  framed(slice(0, 3)) = 8;
  CHECK_VALUES(framed, {8, 8, 8, 3, 4, 5, 6, 7});
}

TEST_CASE("a join of any number of pieces is one launch", "[engine]") {
  const int count = GENERATE(2, 9, 100);
  const int along = GENERATE(0, 1);
  const Array<int> x = counting<int>({5});
  std::vector<Array<int>> pieces;
  std::vector<int> expected(5 * count);
  for (int k = 0; k < count; ++k) {
    pieces.emplace_back(x * k);
    for (int i = 0; i < 5; ++i) expected[along == 0 ? k * 5 + i : i * count + k] = 2 * i * k + 1;
  }
  const Array<int> joined = 2 * stack(pieces, along) + 1;
  CHECK(cost_of([&] { eval(joined); }).kernel_launches == 1);
  CHECK_VALUES(joined, expected);
  CHECK(sum(concatenate(pieces)).item() == 10 * count * (count - 1) / 2);
}

TEST_CASE("a large stencil is blocked in time", "[large]") {
  constexpr int64_t n = 2050;
  Array<double> u = zeros<double>({n, n});
  u(n / 2, n / 2) = 1;
  eval(u);
  const Stats cost = cost_of([&] {
    for (int t = 0; t < 24; ++t) u(interior, interior) = sum_of_neighbours(u);
    CHECK(lacks(explain(u), {"blocked in time"}) == "");
    eval(u);
  });
  CHECK(cost.kernel_launches <= 8);
  // The closed walks of 24 steps on a square lattice number (24 choose 12) squared.
  CHECK(u(n / 2, n / 2).item() == 2704156.0 * 2704156.0);
  CHECK(sum(u).item() == std::pow(4.0, 24));
}

} // namespace
} // namespace afx::test
