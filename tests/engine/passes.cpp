// Rewrites that save a pass over memory.

#include "engine/by_hand.hpp"
#include "runtime/context.hpp"

#include <algorithm>

namespace afx::test {
namespace {

bool uses(const std::string& plan, const std::string& rule) { return lacks(plan, {rule}).empty(); }

TEST_CASE("reductions along both axes share a pass", "[engine]") {
  const Shape shape = GENERATE(Shape(22003, 777), Shape(2100, 8192));
  if (shape[1] > 1000 && default_device().is_cpu()) return;
  std::vector<float> host = host_random<float>(shape.elements(), 1);
  // Their sum overflows a float on the way.
  for (const int row : {0, 1, 2}) host[row * shape[1]] = row < 2 ? 3e38F : -3e38F;
  const Array<float> x = from_host(host, shape);
  std::vector<double> rows(shape[0]);
  std::vector<double> columns(shape[1]);
  std::vector<double> least(shape[1], inf);
  for (int64_t i = 0; i < shape.elements(); ++i) {
    rows[i / shape[1]] += host[i] / static_cast<double>(shape[1]);
    columns[i % shape[1]] += host[i];
    least[i % shape[1]] = std::min<double>(least[i % shape[1]], host[i]);
  }

  const Array<float> across = mean(x, 1);
  const Array<float> down = sum(x.t(), 1);
  const Array<float> lowest = min(x, axis(0));
  CHECK(lacks(explain(across, down, lowest), {"share-axes", "3 kernels"}) == "");
  eval(across, down, lowest);
  CHECK_VALUES(across, rows, 2e-7);
  CHECK_VALUES(down, columns, 1e-7);
  CHECK_VALUES(lowest, least);

  const Array<float> centred = x - mean(x, 0) - mean(x, 1, keepdims) + mean(x);
  // Sums of blocks of rows are kept as doubles.
  const bool shares_sums = runtime::planned_profile(default_device()).has_fast_doubles;
  CHECK(uses(explain(centred), shares_sums ? "4 kernels" : "3 kernels"));
  CHECK(uses(explain(centred), "share-axes") == shares_sums);
  eval(centred);
  const double centre = total_of(shape[1], [&](int64_t j) { return columns[j]; });
  CHECK_VALUES(centred(5),
               listed(shape[1],
                      [&](int64_t j) {
                        return host[5 * shape[1] + j] - columns[j] / static_cast<double>(shape[0]) -
                               rows[5] + centre / static_cast<double>(shape.elements());
                      }),
               1e-6);
  CHECK(uses(explain(sum(x / sum(abs(x), 1, keepdims), 0)), "share-axes") == shares_sums);
  CHECK_FALSE(uses(explain(sum(x / sum(abs(x), 0), 1)), "share-axes"));
  CHECK_FALSE(uses(explain(sum(x, 0), max(x, axis(0))), "share-axes"));
}

TEST_CASE("a variance shares the pass of its mean, however it is spelt", "[engine][sums]") {
  const Array<float> x = sample<float>({3, 100003}) + 100;
  const std::vector<float> host = x.to_vector();
  const std::vector<double> expected = listed(3, [&](int64_t row) {
    const auto at = [&](int64_t i) { return double{host[row * 100003 + i]}; };
    const double centre = total_of(100003, at) / 100003;
    return total_of(100003, [&](int64_t i) { return std::pow(at(i) - centre, 2); });
  });
  const auto centre = [&] { return mean(x, 1, keepdims); };
  for (const Array<float>& squares :
       std::vector<Array<float>>{sum(pow(x - centre(), 2), 1), sum(square(centre() - x), 1)}) {
    CHECK(uses(explain(squares), "share-pass"));
    CHECK_VALUES(squares, expected, 1e-6);
  }
}

TEST_CASE("work after a reshape runs over the axes that it merges", "[engine]") {
  const Array<double> x = sample({5, 7, 300, 31}, 1);
  const Array<double> bias = sample({7 * 31}, 2);
  const auto merged = [&] { return reshape(permute(x, {0, 2, 1, 3}), {1500, 7 * 31}); };
  const std::vector<double> biased =
      listed(x.size(), [a = x.to_vector(), b = bias.to_vector()](int64_t i) {
        const int64_t row = i / 217;
        return a[((row / 300 * 7 + i % 217 / 31) * 300 + row % 300) * 31 + i % 31] + b[i % 217];
      });

  const Array<double> stored = merged() + bias;
  CHECK(lacks(explain(stored), {"sink-reshape", "1 kernel"}) == "");
  CHECK_VALUES(stored, biased);
  CHECK(lacks(explain(argmax(merged() + bias)), {"sink-reshape", "1 kernel"}) == "");
  CHECK(argmax(merged() + bias).item() == std::ranges::max_element(biased) - biased.begin());
  CHECK_VALUES(sum(merged() + bias, 1),
               listed(1500,
                      [&](int64_t row) {
                        return total_of(217, [&](int64_t i) { return biased[row * 217 + i]; });
                      }),
               1e-13);

  const Array<double> regrouped = reshape(permute(x, {0, 2, 1, 3}), {1550, 210}) * 2;
  CHECK_FALSE(uses(explain(regrouped), "sink-reshape"));
}

TEST_CASE("a second pass is not shared if it would store across the rows", "[engine]") {
  const Array<float> x = sample<float>({1100, 1000});
  CHECK(lacks(explain(x - max(x, axis(1), keepdims)), {"1 kernel"}) == "");
  CHECK(lacks(explain(x.t() - max(x.t(), axis(0))), {"2 kernels", "lies across the rows"}) == "");
}

TEST_CASE("what follows a reduction is finished once, in its kernel", "[engine]") {
  const Array<float> x = sample<float>({3000, 6, 8});
  const std::string reason = "the kernel of a reduction finishes it";
  CHECK(lacks(explain(x - sum(x, 0) / 7), {"2 kernels", reason}) == "");
  CHECK_FALSE(uses(explain(reshape(x, {3000, 48}) * (ravel(sum(x, 0)) / 7)), reason));
}

TEST_CASE("a cheap array is computed again at each offset, and a costly one is stored",
          "[engine]") {
  const Array<float> x = sample<float>({2100, 2000});
  const auto differences = [](const Array<float>& y) { return y(slice(1, {})) - y(slice(0, -1)); };
  CHECK(lacks(explain(differences(exp(x) + 1)), {"1 kernel"}) == "");
  CHECK(lacks(explain(differences(erf(exp(x)) + tanh(x))), {"2 kernels"}) == "");
  CHECK_VALUES(differences(exp(x) + 1),
               listed(x.size() - 2000,
                      [host = x.to_vector()](int64_t i) {
                        return std::exp(double{host[i + 2000]}) - std::exp(double{host[i]});
                      }),
               1e-6);
}

} // namespace
} // namespace afx::test
