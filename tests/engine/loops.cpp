// Loops of small steps: the plan cache, CUDA graphs, and reads.

#include "linalg/reference.hpp"
#include "support/heap.hpp"

#include <thread>

namespace afx::test {
namespace {

/// Runs `body(step)` until it has settled, and then counts what as many steps again cost.
Stats settled_cost(int steps, const std::function<void(int)>& body, int heap_for_each_launch = 0) {
  int64_t heap = heap_allocations();
  const bool has_planned = cost_of([&] {
                             for (int step = 0; step < steps; ++step) body(step);
                           }).plans > 0;
  if (has_planned) CHECK(heap_allocations() > heap); // So the library's are counted.
  const Stats cost = cost_of([&] {
    heap = heap_allocations();
    for (int step = steps; step < 2 * steps; ++step) body(step);
    heap = heap_allocations() - heap;
  });
  CHECK(cost.plans == 0);
  CHECK(cost.compilations == 0);
  CHECK(cost.allocations == 0);
  // The interpreter and NVIDIA's libraries use the heap themselves.
  if (default_device().is_cpu() && Options{}.cxx.empty())
    CHECK(heap <= heap_for_each_launch * cost.kernel_launches);
  return cost;
}

TEST_CASE("a settled loop plans nothing and allocates nothing", "[engine]") {
  const Matrix<float> data = sample<float>({640, 9});
  const Matrix<float> pending = sample<float>({640, 9}) / 255;
  Matrix<float> w = sample<float>({9, 5}, 2);
  Vector<float> bias = zeros<float>({5});
  Array<float> log = zeros<float>({200});
  const auto train = [&](const Matrix<float>& all, int step) {
    const Matrix<float> x = all(slice(step * 3 % 600, step * 3 % 600 + 32));
    const Matrix<float> error = tanh(x * w + bias) - randu<float>({32, 5}).matrix();
    w -= 0.1 / (1 + step) * (x.t() * error);
    bias -= 0.1 / (1 + step) * mean(error, 0);
    log(step) = sum(square(error));
    eval(w, bias);
  };
  CHECK(settled_cost(100, [&](int step) { train(data, step); }).waits == 0);
  CHECK(settled_cost(100, [&](int step) { train(pending, step); }).waits == 0);

  const Array<float> large = sample<float>({300, 400});
  settled_cost(20, [&](int step) { eval(std::tuple(sum(large * step), exp(large.t()).array())); });
}

TEST_CASE("a loop without eval settles, in flat memory", "[engine]") {
  Array<double> position{1, 2};
  Array<double> speed{0, 0};
  std::array<double, 2> host{1, 0};
  const auto advance = [&](int step) {
    const double dt = 1e-3 + 1e-9 * step;
    speed -= dt * position;
    position += dt * speed;
    host[1] -= dt * host[0];
    host[0] += dt * host[1];
  };
  const Stats cost = settled_cost(50000, advance, 100); // A launch is a batch of the rolled loop.
  CHECK(cost.peak_bytes < 65536);                       // Mostly the numbers of one batch.
  CHECK(cost.kernel_launches < 50000 / 500);
  CHECK_VALUES(position, {host[0], 2 * host[0]}, 1e-9);
}

TEST_CASE("a replayed plan follows its numbers and its buffers", "[engine]") {
  const Matrix<double> a = sample({12, 12}) / 4;
  const std::vector<Matrix<double>> inputs{sample({12, 3}, 2), sample({12, 3}, 3),
                                           sample({12, 3}, 4), sample({12, 3}, 5),
                                           sample({12, 3}, 6), sample({12, 3}, 7)};
  const int period = GENERATE(1, 2, 6);
  const bool decays = GENERATE(false, true);
  const bool graphs = GENERATE(false, true);
  const ScopedOptions guard({.graphs = graphs});
  Matrix<double> x = ones<double>({12, 3});
  HostMatrix expected = host(x);
  const HostMatrix host_a = host(a);
  const auto rate = [&](int step) { return decays ? std::pow(0.99, step) : 0.5; };
  const Stats cost = settled_cost(30, [&](int step) {
    x = rate(step) * (a * x);
    x = abs(x) + rate(step) * inputs[step % period];
    eval(x);
  });

  for (int step = 0; step < 60; ++step) {
    expected = rate(step) * (host_a * expected);
    for (c128& element : expected.data) element = std::abs(element);
    expected = expected + rate(step) * host(inputs[step % period]);
  }
  CHECK_VALUES(x, expected.data, 1e-12);
  CHECK((cost.kernel_launches == 30 && cost.library_calls == 30));
  // Its only kernel gets a graph only if the same arguments keep coming back.
  if (!graphs || !default_device().is_cuda()) CHECK(cost.graph_launches == 0);
  else if (!decays && period <= 2) CHECK(cost.graph_launches == 30);
  if (!decays && period == 1) CHECK(cost.graph_captures == 0);
}

TEST_CASE("a replayed plan follows the extents of one of its kernels", "[engine]") {
  const Array<int> table = counting<int>({7, 9});
  const Array<int> cache = counting<int>({60000});
  eval(table, cache);
  const Stats cost = cost_of([&] {
    for (int length = 1001; length < 60000; length += 1000) {
      const Array<int> doubled = 2 * cache(slice(0, length));
      const Scalar<int64_t> peak = max(sum(table, 0)) + max(sum(table, 1));
      eval(doubled, peak);
      CHECK((doubled(-1).item() == 2 * (length - 1) && peak.item() == 245 + 522));
    }
  });
  if (default_device().is_cuda()) CHECK(cost.graph_launches > 30);
}

TEST_CASE("a plan with a solver replays around it, while other threads read", "[engine][threads]") {
  const Matrix<double> a = 2 * eye<double>(5);
  const Array<double> watched = counting({1000});
  std::atomic<int> wrong = 0;
  std::jthread reader([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) wrong += watched.to_vector()[999] == 999 ? 0 : 1;
  });
  for (int step = 0; step < 40; ++step)
    CHECK(sum(solve(a, full<double>({5}, step).vector()) + step).item() == 7.5 * step);
  CHECK(wrong == 0);
}

TEST_CASE("more plans than the cache holds do no harm", "[engine]") {
  const Array<double> x = counting({1200});
  for (int round = 0; round < 2; ++round)
    for (int size = 100; size < 1200; ++size) {
      for (int repeat = 0; repeat < 4; ++repeat) eval(sum(x(slice(0, size))));
      if (size % 100 == 0) CHECK(sum(x(slice(0, size))).item() == size * (size - 1) / 2.0);
    }
}

TEST_CASE("conjugate gradient waits only for its test", "[engine]") {
  const Matrix<double> half = sample({90, 90});
  const Matrix<double> a = half * half.t() + 0.01 * eye<double>(90);
  const Vector<double> b = sample({90}, 2);
  Vector<double> x = zeros<double>({90});
  Vector<double> r = b;
  Vector<double> p = b;
  Scalar<double> squared = dot(r, r);
  int steps = 0;
  const Stats cost = cost_of([&] {
    for (; squared > 1e-22; ++steps) {
      const Vector<double> q = a * p;
      const Scalar<double> length = squared / dot(p, q);
      x += length * p;
      r -= length * q;
      const Scalar<double> before = std::exchange(squared, dot(r, r));
      p = r + squared / before * p;
    }
  });
  CHECK(steps > 90);
  CHECK(cost.waits == steps + 1);
  CHECK(cost.bytes_to_device == 0);
  CHECK(cost.plans < 12);
  CHECK_VALUES((host(a) * host(x)).data, b, 1e-9);
}

TEST_CASE("several items are read with one wait", "[engine]") {
  const Array<double> x{3, 1, 2};
  const Matrix<double> twice = 2 * eye<double>(3);
  std::tuple<double, int64_t, bool, c64> read;
  const Stats cost = cost_of([&] {
    read = items(sum(solve(twice, x)), argmin(x), any(x > 2), cast<c64>(x(2)) * c64(0, 1));
  });
  CHECK(read == std::tuple(3.0, 1, true, c64(0, 2)));
  CHECK(cost.waits == 1);
  CHECK_FAILS(ShapeError, items(sum(x), x), "items", "(3,)");
  CHECK_FAILS(LinalgError, items(sum(x), sum(solve(0 * twice, x))), "singular");
}

} // namespace
} // namespace afx::test
