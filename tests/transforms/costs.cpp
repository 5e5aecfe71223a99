// What derivatives cost, in launches and in memory.

#include "transforms/differences.hpp"

namespace afx::test {
namespace {

using Floats = Array<float>;

template <class Work> Stats cost_of(Work work) {
  reset_stats();
  work();
  return stats();
}

TEST_CASE("the gradient of a chain is one kernel", "[transforms]") {
  const Doubles x = sample({1000});
  eval(x);
  const Doubles gradient = grad([](const Doubles& a) { return sum(tanh(exp(a) * a + 1)); })(x);
  CHECK(cost_of([&] { eval(gradient); }).kernel_launches == 1);
  CHECK_VALUES(gradient, (1 - square(tanh(exp(x) * x + 1))) * exp(x) * (x + 1), 1e-12);
}

TEST_CASE("the transposes of a gradient fold into its products", "[transforms]") {
  const Matrix<double> A = sample({60, 50});
  const Matrix<double> W = sample({50, 40}, 2);
  eval(A, W);
  const Matrix<double> gradient =
      grad([&](const Matrix<double>& w) { return sum(square(A * w)); })(W);
  const Stats cost = cost_of([&] { eval(gradient); });
  CHECK(cost.library_calls == 2);
  CHECK(cost.kernel_launches <= 1);
  CHECK_VALUES(gradient, 2 * A.t() * (A * W), 1e-12);
}

TEST_CASE("the steps of a recurrent network share one product for their weights", "[transforms]") {
  constexpr int steps = 40;
  const Doubles inputs = sample({steps, 6, 32});
  const std::pair<Doubles, Doubles> start{0.2 * sample({32, 32}, 2), sample({32}, 3)};
  eval(inputs, start);
  const bool is_on_left = GENERATE(false, true);
  const auto loss = [&](const std::pair<Doubles, Doubles>& p) {
    Doubles h = inputs(0);
    for (int t = 1; t < steps; ++t)
      h = tanh((is_on_left ? Doubles(matmul(p.first, h.t()).t()) : matmul(h, p.first)) + p.second +
               inputs(t));
    return sum(h);
  };
  std::pair<Doubles, Doubles> gradient;
  CHECK(cost_of([&] { eval(gradient = grad(loss)(start)); }).library_calls <= 2 * steps);
  const std::pair<Doubles, Doubles> direction{sample({32, 32}, 4), sample({32}, 5)};
  CHECK_VALUES(sum(gradient.first * direction.first) + sum(gradient.second * direction.second),
               jvp(loss, start, direction).second, 1e-11);
}

TEST_CASE("a training loop needs few plans, with or without eval", "[transforms]") {
  const Doubles x = sample({8, 6});
  const auto loss = [&](const std::vector<Doubles>& layers) {
    Doubles h = x;
    for (const Doubles& w : layers) h = tanh(matmul(h, w) + 0.1);
    return mean(square(h - x));
  };
  std::vector<Doubles> layers(5, sample({6, 6}, 2));
  const bool evaluates = GENERATE(false, true);
  const auto train = [&] {
    for (int step = 0; step < 20; ++step) {
      layers = tree_map([](auto w, auto g) { return w - 0.1 * g; }, layers, grad(loss)(layers));
      if (evaluates) eval(layers);
    }
  };
  const double before = loss(layers).item();
  CHECK(cost_of(train).plans <= 4);
  CHECK(cost_of(train).plans == 0);
  CHECK(loss(layers).item() < before);
}

TEST_CASE("cheap values are computed again, and not kept", "[transforms]") {
  const Doubles x = sample({1 << 16});
  eval(x);
  const int64_t before = stats().live_bytes;
  const auto [value, back] = vjp(
      [](const Doubles& a) {
        const Doubles b = 2 * a + 1;
        const Doubles c = b * b;
        const Doubles d = sin(c) * b;
        eval(b, c, d);
        return sum(d);
      },
      x);
  eval(value);
  const int64_t with_stored_values = stats().live_bytes - before;
  const auto [other, back_again] =
      vjp([](const Doubles& a) { return sum(sin(square(2 * a + 1)) * (2 * a + 1)); }, x);
  eval(other);
  CHECK(stats().live_bytes - before - with_stored_values < x.size());
  CHECK_VALUES(back_again(ones_like(other)), back(ones_like(value)), 1e-12);
}

TEST_CASE("the reverse of a stencil is one kernel", "[transforms]") {
  const Floats x = sample<float>({64, 64});
  const Floats seed = sample<float>({62, 62}, 2);
  eval(x, seed);
  const slice inside(1, -1);
  const auto [y, back] = vjp(
      [&](const Floats& u) -> Floats {
        return u(slice(2, {}), inside) + u(slice(0, -2), inside) - 2 * u(inside, slice(2, {}));
      },
      x);
  const Floats gradient = back(seed);
  CHECK(explain(gradient).find("write-as-choice") != std::string::npos);
  CHECK(cost_of([&] { eval(gradient); }).kernel_launches == 1);
  Floats expected = zeros_like(x);
  expected(slice(2, {}), inside) += seed;
  expected(slice(0, -2), inside) += seed;
  expected(inside, slice(2, {})) -= 2 * seed;
  CHECK_VALUES(gradient, expected, 1e-6);
}

TEST_CASE("a small write to zeros stays a write", "[transforms]") {
  Floats padded = zeros<float>({64, 64});
  padded(3) = sample<float>({64});
  const Floats result = std::move(padded) + 1;
  CHECK(explain(result).find("write-as-choice") == std::string::npos);
  CHECK_VALUES(result(3), sample<float>({64}) + 1);
}

} // namespace
} // namespace afx::test
