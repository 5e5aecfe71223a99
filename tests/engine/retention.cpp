// Small results that a program collects must not keep the large arrays behind them alive.

#include "support/testing.hpp"

#include <deque>

namespace afx::test {
namespace {

constexpr int64_t budget = 64 * mebibyte;

/// A small result, and its value where w has n elements that all equal v.
struct Summary {
  const char* name;
  std::function<Array<float>(const Array<float>& w)> make;
  std::function<double(double v, double n)> value;
};

std::vector<Summary> summaries() {
  const auto same = [](double v, double /*n*/) { return v; };
  const auto squares = [](double v, double n) { return v * v * n; };
  return {
      {"a sum", [](const auto& w) { return sum(square(w)); }, squares},
      {"an element", [](const auto& w) { return w(0); }, same},
      {"a slice", [](const auto& w) { return w(slice(3, 7)); }, same},
      {"a diagonal", [](const auto& w) { return diagonal(reshape(w, {2, -1}).matrix()); }, same},
      {"a gather", [](const auto& w) { return w(arange<int>(3) * 5); }, same},
      {"a product", [](const auto& w) { return dot(w.vector(), w.vector()); }, squares},
      {"work on small results", [](const auto& w) { return 2 * max(w) - w(1); }, same},
  };
}

/// Runs `steps` of a loop that keeps a summary of each w, and checks its values and its memory.
void check_collection(const Summary& summary, int64_t size, int steps, bool evaluates) {
  INFO(summary.name << " of " << size << (evaluates ? ", with eval" : ""));
  Array<float> w = zeros<float>(size);
  std::vector<Array<float>> kept;
  const Stats cost = cost_of([&] {
    for (int step = 0; step < steps; ++step) {
      w = w + 1;
      if (evaluates) eval(w);
      kept.push_back(summary.make(w));
    }
  });
  CHECK(cost.peak_bytes <= budget + std::max(budget / 2, 7 * size * 4) + 256 * steps);
  CHECK(cost.plans < 50);
  for (const int step : {0, steps / 2, steps - 1}) {
    const double expected = summary.value(step + 1, static_cast<double>(size));
    CHECK_VALUES(kept[step], std::vector(kept[step].size(), expected), 1e-3);
  }
}

TEST_CASE("collected small results hold bounded memory", "[growth]") {
  for (const Summary& summary : summaries())
    for (const bool evaluates : {false, true}) check_collection(summary, 262000, 140, evaluates);
}

TEST_CASE("collected small results hold bounded memory, of small arrays too", "[growth]") {
  for (const int kind : {0, 1})
    for (const bool evaluates : {false, true})
      check_collection(summaries()[kind], 1024, 40000, evaluates);
}

TEST_CASE("collected small results hold bounded memory, of large arrays too", "[large]") {
  for (const int kind : {0, 1})
    for (const bool evaluates : {false, true})
      check_collection(summaries()[kind], 25 * mebibyte, evaluates ? 12 : 36, evaluates);
}

TEST_CASE("small results let go of arrays that are dropped much later", "[growth]") {
  const int64_t before = memory_use().live;
  std::deque<Array<float>> window;
  std::vector<Scalar<float>> peaks;
  for (int step = 0; step < 400; ++step) {
    eval(window.emplace_back(full<float>(mebibyte / 4, step)));
    peaks.push_back(max(window.back()));
    if (window.size() > 100) window.pop_front();
  }
  CHECK(memory_use().live - before <= 100 * mebibyte + budget + budget / 4);

  window.clear();
  Array<int> other{0};
  for (int step = 0; step < 300; ++step) other = other + 1;
  CHECK(memory_use().live - before <= budget);
  CHECK((peaks[0].item() == 0 && peaks[399].item() == 399));
}

TEST_CASE("the status of a pending factorization may be the oldest small result", "[growth]") {
  const Array<float> a{{4, 2}, {2, 2}};
  Array<float> w = zeros<float>(mebibyte);
  std::vector<Array<float>> factors;
  std::vector<Scalar<float>> peaks;
  for (int step = 1; step <= 100; ++step) {
    w = w + 1;
    factors.emplace_back(cholesky(a * (step * step)));
    peaks.push_back(max(w));
  }
  CHECK(peaks[99].item() == 100);
  CHECK_VALUES(factors[0], {2, 0, 1, 1}, 1e-6);
  CHECK_VALUES(factors[99], {200, 0, 100, 100}, 1e-6);
}

TEST_CASE("thousands of small views do not keep their buffer", "[growth]") {
  const int64_t before = memory_use().live;
  std::vector<Array<float>> items;
  {
    const Array<float> x = counting<float>({4 * mebibyte});
    for (int i = 0; i < 3000; ++i) items.emplace_back(x(i * 1000));
  }
  CHECK(items[2999].item() == 2999000);
  CHECK(memory_use().live - before < mebibyte);
}

TEST_CASE("small results of an array in use stay pending, to be fused", "[engine]") {
  const Array<float> x = counting<float>({4 * mebibyte});
  std::vector<Scalar<float>> peaks;
  CHECK(cost_of([&] {
          for (int k = 0; k < 20; ++k) peaks.push_back(max(x(slice(k, {})) - k));
        }).kernel_launches == 0);
  CHECK(peaks[19].item() == 4 * mebibyte - 20);
}

} // namespace
} // namespace afx::test
