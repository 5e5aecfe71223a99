#include "support/testing.hpp"

#include <algorithm>

namespace afx::test {
namespace {

/// Checks the number of kernels, and that the values are those of the unfused run.
template <class Formula> Stats check_fused(int kernels, double tolerance, Formula formula) {
  const auto fused = formula();
  INFO(explain(fused));
  const Stats cost = cost_of([&] { eval(fused); });
  CHECK(cost.kernel_launches == kernels);
  const ScopedOptions guard({.fusion = false});
  CHECK_VALUES(fused, formula(), tolerance);
  return cost;
}

TEST_CASE("a chain is one kernel, and one for each operation with fusion off", "[engine]") {
  const Array<float> x = sample<float>({1001});
  const auto formula = [&] { return 1 / (1 + exp(-x)); };
  check_fused(1, 0, formula);

  const auto written_before = formula();
  const ScopedOptions guard({.fusion = false});
  CHECK(cost_of([&] { eval(formula()); }).kernel_launches == 4);
  CHECK(cost_of([&] { eval(mean(square(x - 1))); }).kernel_launches == 3);
  CHECK(cost_of([&] { eval(written_before); }).kernel_launches == 1);
}

TEST_CASE("statements and outputs share a kernel", "[engine]") {
  const Array<float> g = sample<float>({999}, 1);
  Array<float> p = sample<float>({999}, 2);
  Array<float> m = sample<float>({999}, 3);
  Array<float> v = abs(sample<float>({999}, 4));
  eval(v);
  const float m0 = 0.9F * m(5).item() + 0.1F * g(5).item();
  const float v0 = 0.99F * v(5).item() + 0.01F * g(5).item() * g(5).item();
  const float p0 = p(5).item() - 0.001F * m0 / (std::sqrt(v0) + 1e-8F);

  const Stats cost = cost_of([&] {
    m = 0.9 * m + 0.1 * g;
    v = 0.99 * v + 0.01 * g * g;
    p -= 0.001 * m / (sqrt(v) + 1e-8);
    eval(p, m, v);
  });
  CHECK(cost.kernel_launches == 1);
  CHECK(cost.peak_bytes == 0);
  CHECK_VALUES(std::vector{p(5).item(), m(5).item(), v(5).item()}, {p0, m0, v0}, 1e-7);
  CHECK(cost_of([&] { eval(p + 1, m * 2); }).kernel_launches == 1);
}

TEST_CASE("views, makers and random numbers fuse", "[engine]") {
  const Array<float> a = sample<float>({70, 130});
  const Array<float> b = sample<float>({130, 70}, 2);
  check_fused(1, 0, [&] { return a + exp(b).t(); });
  check_fused(1, 0, [&] { return a * arange<float>(130) + randu<float>({70, 130}, Rng(1)); });
  check_fused(1, 0, [&] { return reshape(a * 2, {-1}) + 1; });
  check_fused(1, 0,
              [&] { return (a(slice(2, {}), slice(1, -1)) + a(slice(1, -1), slice(2, {}))) / 2; });
}

TEST_CASE("gathers, joins, padding and rolls fuse", "[engine]") {
  const Array<float> x = sample<float>({40, 64});
  const Array<int> rows{3, 39, 3, 0};
  check_fused(1, 0, [&] { return exp((x + 1)(rows)) * 2; });
  check_fused(1, 0, [&] { return take(x(0), rows) + 1; });
  check_fused(1, 0, [&] { return concatenate({x * 2, x(slice(), slice(0, 5)) + 1}, 1) - 1; });
  check_fused(1, 0, [&] {
    return roll(x, 1, 0) + roll(x, -1, 0) + roll(x, 1, 1) + roll(x, -1, 1) - 4 * x;
  });
  check_fused(1, 1e-6, [&] { return sum(pad(x * x, 2, Pad::reflect), 1); });
  check_fused(1, 1e-6, [&] { return cumsum(exp(x), 1) * 2; });
  check_fused(1, 0, [&] {
    const Array<float> wide = pad(x, 1);
    return wide(slice(2, {}), slice(1, -1)) - wide(slice(1, -1), slice(0, -2));
  });
}

TEST_CASE("a variance that is written out shares the pass of its mean", "[engine]") {
  const Array<float> x = 10000 + sample<float>({4096, 96});
  eval(x);
  const auto standardized = [&]() -> Array<float> {
    const auto centred = x - mean(x, 0);
    return centred / sqrt(mean(centred * centred, 0));
  };
  CHECK(lacks(explain(standardized()), {"share-pass", "the kernel of a reduction finishes it"}) ==
        "");
  check_fused(2, 1e-6, standardized);
  check_fused(1, 1e-6, [&] { return sum(square(x - mean(x))); });
  check_fused(1, 1e-6, [&] { return sum(square(x - mean(x, 0, keepdims)), 0); });

  const auto is_rewritten = [](const auto& e) {
    return explain(e).find("one-pass") != std::string::npos;
  };
  const Array<float> y = sample<float>({600, 600});
  CHECK_FALSE(is_rewritten(sum(square(y - mean(y, 0, keepdims).t()), 0)));
  CHECK_FALSE(is_rewritten(sum(square(y - mean(y, 1)), 0)));
  CHECK_FALSE(is_rewritten(sum(square(y - mean(y + 1, 0)), 0)));
  const ScopedOptions guard({.reassociate = false});
  CHECK_FALSE(is_rewritten(standardized()));
}

TEST_CASE("reductions fuse with producers, consumers and siblings", "[engine]") {
  const Array<double> a = sample({300, 200});
  const Array<double> b = sample({300, 200}, 2);
  CHECK(check_fused(1, 1e-14, [&] { return sqrt(mean(square(a - b))); }).peak_bytes < 8192);
  check_fused(1, 1e-13, [&] { return sum(a * b, 0) / (norm(a, 0) * norm(b, 0)); });
  check_fused(1, 1e-13, [&] { return sum(a * b.t().t()) + max(a); });
  const Array<double> c = sample({200, 300}, 3);
  check_fused(1, 1e-13, [&] { return sum(a * c.t()); });
}

TEST_CASE("a row reduction and its broadcast are one kernel", "[engine]") {
  const Shape shape =
      GENERATE(Shape{300, 256}, Shape{33, 1001}, Shape{5000, 3}, Shape{140, 20000}, Shape{901, 13},
               Shape{301, 101}, Shape{41, 301}, Shape{9, 5001}, Shape{7, 9973}, Shape{1, 3},
               Shape{1, 6}, Shape{1, 768}, Shape{1, 1001}, Shape{1, 16384});
  const Array<float> x = sample<float>(shape);
  check_fused(1, 1e-6, [&] {
    const auto e = exp(x - max(x, axis(1), keepdims));
    return (e / sum(e, 1, keepdims)).array();
  });
  check_fused(1, 1e-5, [&] {
    const auto centred = x - mean(x, 1, keepdims);
    return (centred / sqrt(mean(square(centred), 1, keepdims) + 0.01)).array();
  });
  check_fused(1, 1e-6, [&] {
    const auto top = max(x, axis(1), keepdims);
    return (top + log(sum(exp(x - top), 1, keepdims))).array();
  });
}

TEST_CASE("a cut is explained", "[engine]") {
  const Array<double> x = sample({5000, 8});
  CHECK(check_fused(2, 1e-14, [&] { return x - mean(x, 0); }).peak_bytes < 2 * x.size() * 8);
  CHECK(
      lacks(explain(x - mean(x)), {"2 kernels", "it is a reduction", "spread over the whole device",
                                   "reads 312.5 KiB", "operations"}) == "");
  const Array<double> square = sample({50, 50});
  check_fused(2, 1e-14, [&] { return square - sum(square, 1); });
  CHECK(lacks(explain(square - sum(square, 1)), {"other indices"}) == "");
  CHECK(lacks(explain(x * tan(exp(x(0)))), {"a broadcast would repeat its work"}) == "");
  // Each of the planes has accesses of its own.
  const Array<float> planes = sample<float>({4, 512, 512});
  const Array<int> places = counting<int>({512});
  CHECK(lacks(explain(softmax(where(places <= places(slice(), newaxis), planes, -inf), -1)),
              {"reads 4.00", "writes 4 MiB"}) == "");
  CHECK(explain(x) == "nothing to compute\n");
}

TEST_CASE("nested reductions over a broadcast store no intermediate", "[engine]") {
  // Under 16,384 results the CPU splits a reduction, and the parts take about 2 MiB at most.
  const int64_t count = GENERATE(1000, 20000);
  const int64_t features = GENERATE(3, 16, 50);
  const Array<double> points = sample({count, features});
  const Array<double> centres = sample({24, features}, 2);
  const auto distances = [&] { return sum(square(points(slice(), newaxis) - centres), 2); };
  CHECK(check_fused(1, 0, [&] { return argmin(distances(), 1); }).peak_bytes <
        count * 9 + mebibyte);
  check_fused(1, 1e-13, [&] { return mean(exp(-distances() / 2), 1); });
}

TEST_CASE("n-body forces are one kernel", "[engine]") {
  const Array<double> x = sample({500, 3});
  const Stats cost = check_fused(1, 1e-12, [&] {
    const auto gap = x - x(slice(), newaxis);
    return sum(gap * pow(sum(gap * gap, 2, keepdims) + 0.1, -1.5), 1);
  });
  CHECK(cost.peak_bytes < 500 * 500 * 8); // One matrix of pairs.
}

TEST_CASE("stencil steps are not recomputed without bound", "[engine]") {
  const Array<double> start = sample({400});
  std::vector<double> expected = start.to_vector();
  Array<double> u = start;
  for (int step = 0; step < 60; ++step) {
    u = (u(slice(0, -2)) + u(slice(1, -1)) + u(slice(2, {}))) / 3;
    for (std::size_t i = 0; i + 2 < expected.size(); ++i)
      expected[i] = (expected[i] + expected[i + 1] + expected[i + 2]) / 3;
    expected.resize(expected.size() - 2);
  }
  CHECK_VALUES(u, expected);
}

TEST_CASE("a kernel's key has its wiring and its types", "[engine]") {
  const Array<double> x{1, 2};
  const Array<double> y{3, 5};
  const auto wired = [&](bool first) {
    const Array<double> s = x + y;
    const Array<double> t = x * y;
    return (s * t - (first ? s : t)).array();
  };
  CHECK_VALUES(wired(true), {8, 63});
  CHECK_VALUES(wired(false), {9, 60});
  CHECK_VALUES(cast<float>(Array<std::uint16_t>{3, 300}) * 2, {6, 600});
  CHECK_VALUES(cast<float>(Array<std::int8_t>{3, -4}) * 2, {6, -8});
}

TEST_CASE("a new size or number compiles nothing", "[engine]") {
  const auto run = [](int64_t size, double number) {
    const Array<float> x = sample<float>({size});
    eval(tanh(x) * number - x);
    if (size > 1) eval(sum(x * x + number));
  };
  run(1000, 2);
  const Stats cost = cost_of([&] {
    for (const int64_t size : {1, 3, 1001, 4096, 1000003})
      run(size, 1.0 / static_cast<double>(size));
  });
  CHECK(cost.compilations + cost.disk_cache_hits == 0);
  CHECK(cost_of([&] { run(1000, 0); }).plans == 0);
}

} // namespace
} // namespace afx::test
