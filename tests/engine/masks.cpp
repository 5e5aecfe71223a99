// Masks stay symbolic, and indices are checked in the kernels that use them.

#include "support/testing.hpp"

namespace afx::test {
namespace {

TEST_CASE("work and writes under one mask are one kernel, with no wait", "[engine]") {
  Array<double> z{4, -1, 9, 0};
  Array<int> steps{0, 0, 0, 0};
  const Stats cost = cost_of([&] {
    const Array<bool> active = z > 0;
    const Array<double> w = z(active);
    z(active) = sqrt(w) - 1 / w * w;
    steps(active) += 1;
    z(z == 0) = z(z == 0) + 7;
    eval(z, steps);
  });
  CHECK((cost.kernel_launches == 1 && cost.waits == 0));
  CHECK_VALUES(z, {1, -1, 2, 7});
  CHECK_VALUES(steps, {1, 0, 1, 0});

  Array<int> rows{{1, 2}, {3, 4}, {5, 6}};
  const Array<bool> chosen{true, false, true};
  const Array<int> shift{10, 20};
  CHECK(cost_of([&] { rows(chosen) = 2 * rows(chosen) + shift; }).waits == 0);
  CHECK_VALUES(rows, {12, 24, 3, 4, 20, 32});
  CHECK(cost_of([&] { rows(chosen) = shift; }).waits == 0);
  CHECK_VALUES(rows, {10, 20, 3, 4, 10, 20});
}

TEST_CASE("a selection that is needed waits once for its mask", "[engine]") {
  const Array<int> x{5, 6, 7, 8};
  const Array<bool> odd = x % 2 == 1;
  const Array<int> doubled = 2 * x(odd);
  CHECK(cost_of([&] { CHECK((doubled.size() == 2 && (x + 1)(odd).size() == 2)); }).waits == 1);
  CHECK_VALUES(doubled, {10, 14});
  // These pair the selected elements, which lie in different places.
  CHECK_VALUES(x(odd) * x(!odd), {30, 56});
  CHECK_VALUES(x(odd) + Array<int>{1, 2}, {6, 9});
  Array<int> y = x;
  y(!odd) = x(odd);
  CHECK_VALUES(y, {5, 5, 7, 7});
  CHECK_FAILS(ShapeError, static_cast<void>(x(odd) + x), "(2,)", "(4,)");
}

TEST_CASE("a reduction of a selection is masked, whatever lies outside", "[engine]") {
  const Array<double> x{{1, 2}, {nan, inf}, {3, 8}, {-inf, 1e308}};
  const Array<bool> mask{true, false, true, false};
  const auto check = [](const std::function<Array<double>()>& make, const Values& expected) {
    Array<double> result;
    CHECK(cost_of([&] { eval(result = make()); }).waits == 0);
    CHECK_VALUES(result, expected, 1e-15);
  };
  check([&] { return sum(x(mask)); }, {14});
  check([&] { return prod(x(mask), 0); }, {3, 16});
  check([&] { return mean(x(mask), 0); }, {2, 5});
  check([&] { return min(x(mask)); }, {1});
  check([&] { return max(-x(mask), axis(0)); }, {-1, -2});
  check([&] { return var(x(mask), 0); }, {1, 9});
  check([&] { return stddev(x(mask), 0, ddof(1)); }, {std::sqrt(2), std::sqrt(18)});
  check([&] { return norm(x(mask)); }, {std::sqrt(78)});
  check([&] { return cast<double>(all(x(mask) > 0)); }, {1});
  check([&] { return cast<double>(any(isnan(x(mask)))); }, {0});
  check([&] { return cast<double>(count_nonzero(x(x > 1))); }, {5});
  CHECK(sum(x(mask), 0, keepdims).shape() == Shape(1, 2));
  CHECK_VALUES(sum(x(mask), 1), {3, 11});
  CHECK(argmax(x(mask)).item() == 3);
  CHECK_FAILS(IndexError, sum(x(mask), 2), "axis 2");
}

TEST_CASE("a masked reduction keeps the range of its type, and knows an empty selection",
          "[engine]") {
  const Array<bool> mask{true, false, true};
  CHECK_VALUES(mean(Array<double>{1.5e308, 0, 1.7e308}(mask)), {1.6e308}, 1e-15);
  CHECK(mean(Array<double>{4e-323, 1, 4e-323}(mask)).item() == 4e-323);
  CHECK(mean(Array<float>{3e38F, 0, 3e38F}(mask)).item() == 3e38F);
  CHECK_VALUES(stddev(Array<double>{-1e200, 0, 1e200}(mask)), {1e200}, 1e-15);
  CHECK(var(Array<float>{1e7F, 0, 1e7F + 2}(mask)).item() == 1);
  CHECK(max(Array<std::int8_t>{-128, 5, -128}(mask)).item() == -128);
  CHECK(min(Array<std::uint64_t>{UINT64_MAX, 0, UINT64_MAX}(mask)).item() == UINT64_MAX);

  const Array<float> x{1, 2, 3};
  CHECK((sum(x(x > 5)).item() == 0 && prod(x(x > 5)).item() == 1));
  CHECK(std::isnan(mean(x(x > 5)).item()));
  CHECK_FAILS(ValueError, max(x(x > 5)).item(), "max", "nothing to choose from");
}

TEST_CASE("reductions of one array under many masks share their passes", "[engine]") {
  constexpr int64_t n = 40000;
  constexpr int groups = 16;
  const Array<float> x = counting<float>({n, 4});
  const Array<int> label = counting<int>({n}) % groups;
  Array<float> centres = zeros<float>({groups, 4});
  eval(label, centres);
  const Stats cost = cost_of([&] {
    for (int k = 0; k < groups; ++k) centres(k) = mean(x(label == k), 0);
    eval(centres);
  });
  CHECK((cost.kernel_launches <= 8 && cost.waits == 0));
  CHECK(centres(3, 1).item() == 4 * (3 + (n - groups) / 2.0) + 1);
}

TEST_CASE("a sum under a mask of rows keeps its filler and its checks", "[engine]") {
  const Array<double> x = counting({6, 300});
  const Array<bool> odd = counting<int>({6, 1}) % 2 == 1;
  CHECK(sum(x(ravel(odd)), 0)(7).item() == 300 * (1 + 3 + 5) + 3 * 7);
  CHECK(sum(where(odd, x, 2.0), 0)(7).item() == 300 * (1 + 3 + 5) + 3 * 7 + 3 * 2);
  CHECK(std::isnan(sum(where(odd, x, NAN)).item()));
  Array<int> places = zeros<int>({6, 300});
  places(2, 5) = 1800;
  eval(places, odd);
  CHECK_FAILS(IndexError, sum(where(odd, ravel(x)(places), 0), 0).to_vector(), "1800",
              "out of range");
}

TEST_CASE("costly work under a mask is right in full, mixed and empty runs", "[engine]") {
  const Array<double> x = counting({2000});
  const auto is_chosen = [](int i) { return (i >= 500 && i < 1100) || i == 1999; };
  const Array<bool> mask = ((x >= 500) & (x < 1100)) | (x == 1999);
  Array<double> y = x;
  y(mask) = log(y(mask)) + sin(y(mask));
  std::vector<double> expected(2000);
  for (int i = 0; i < 2000; ++i) expected[i] = is_chosen(i) ? std::log(i) + std::sin(i) : i;
  CHECK_VALUES(y, expected, 1e-14);
  Array<int> places = zeros<int>({2000});
  places(3) = 2000;
  eval(places);
  CHECK_FAILS(IndexError, where(mask, log(x(places)), x).to_vector(), "2000", "out of range");
}

TEST_CASE("a loop of gathers makes no launch and no wait for its checks", "[engine]") {
  constexpr int64_t n = 2000;
  const Array<int64_t> next = (counting<int64_t>({n}) + 7) % n - n;
  Array<int64_t> at = counting<int64_t>({n});
  eval(next);
  const bool evaluates = GENERATE(false, true);
  std::vector<int64_t> found;
  const Stats cost = cost_of([&] {
    for (int step = 0; step < 1000; ++step) {
      at = next(at);
      if (evaluates) eval(at);
    }
    found = at.to_vector();
  });
  CHECK((cost.waits == 1 && cost.kernel_launches <= (evaluates ? 1000 : 10)));
  CHECK(found[5] == (5 + 7000) % n - n);
}

TEST_CASE("a bad index is found wherever it lies, and only by what depends on it", "[engine]") {
  const Array<int> table = counting<int>({10});
  const Array<int> indices = counting<int>({3}) * 6;
  CHECK_FAILS(IndexError, table(indices)(0).item(), "index: 12 is out of range");
  CHECK_FAILS(IndexError, take(table, indices)(slice(0, 0)).to_vector(),
              "take: 12 is out of range");
  Array<int> covered = zeros<int>({4});
  covered(slice(0, 3)) = table(indices);
  covered(slice(2, 4)) = 0;
  CHECK_FAILS(IndexError, covered.to_vector(), "12 is out of range");

  const Array<int> picks = where(counting<int>({900}) == 600, -11, 3);
  Array<int> total = zeros<int>({1});
  Array<int> early;
  for (int t = 0; t < 900; ++t) {
    total += table(picks(t));
    if (t == 499) early = total;
  }
  CHECK_FAILS(IndexError, total.item(), "-11 is out of range");
  CHECK(early.item() == 1500);
  CHECK(table(picks(0)).item() == 3);
}

TEST_CASE("a read waits once, however many statuses lie behind it", "[engine]") {
  const Matrix<double> a{{2, 0}, {0, 4}};
  Vector<double> x{1024, 1024};
  for (int step = 0; step < 5; ++step) eval(x = solve(a, x));
  CHECK(cost_of([&] { CHECK_VALUES(x, {32, 1}); }).waits == 1);
}

} // namespace
} // namespace afx::test
