// Writes are lazy values, and run in place where they can.

#include "support/catch.hpp"
#include "support/testing.hpp"

namespace afx::test {
namespace {

int64_t steps_in(const Stats& cost) {
  return cost.kernel_launches + cost.library_calls + cost.copies;
}

/// The five-point average of the interior of a square, by a plain loop.
std::vector<double> relaxed(const std::vector<double>& u, int64_t side) {
  std::vector<double> next = u;
  for (int64_t i = 1; i < side - 1; ++i)
    for (int64_t at = i * side + 1; at < (i + 1) * side - 1; ++at)
      next[at] = (u[at - side] + u[at + side] + u[at - 1] + u[at + 1]) / 4;
  return next;
}

constexpr slice in(1, -1);

Array<double> average_of(const Array<double>& u) {
  const slice low(0, -2);
  const slice high(2, {});
  return (u(low, in) + u(high, in) + u(in, low) + u(in, high)) / 4;
}

TEST_CASE("a write launches nothing on its line, and a stencil is one pass", "[engine]") {
  const int64_t side = GENERATE(7, 64, 301);
  const bool keeps_old = GENERATE(false, true);
  Array<double> u = sample({side, side});
  const std::vector<double> start = u.to_vector();
  const Array<double> old = keeps_old ? u : Array<double>();
  CHECK(steps_in(cost_of([&] { u(in, in) = average_of(keeps_old ? old : u); })) == 0);

  const Stats cost = cost_of([&] { eval(u); });
  CHECK((cost.kernel_launches == 1 && cost.copies == 0));
  CHECK(cost.peak_bytes < 2 * 8 * u.size());
  CHECK_VALUES(u, relaxed(start, side));
  if (keeps_old) CHECK_VALUES(old, start);
}

TEST_CASE("a loop of stencils and edge writes needs no eval", "[engine]") {
  constexpr int side = 40;
  Array<double> u = sample({side, side});
  std::vector<double> expected = u.to_vector();
  const Stats cost = cost_of([&] {
    for (int step = 0; step < 200; ++step) {
      u(in, in) = average_of(u);
      u(0) = step;
      expected = relaxed(expected, side);
      std::fill_n(expected.begin(), side, step);
    }
    eval(u);
  });
  CHECK((cost.kernel_launches <= 4 && cost.copies == 0 && cost.plans <= 4));
  CHECK_VALUES(u, expected);
}

TEST_CASE("a write to all of an array costs what an assignment does", "[engine]") {
  const Matrix<float> a = sample<float>({40, 40});
  Matrix<float> c = sample<float>({40, 40}, 2);
  const auto plan_after = [&](const auto& write) {
    Matrix<float> x = c + 1;
    eval(x);
    write(x);
    return explain(x);
  };
  CHECK(plan_after([&](auto& x) { x(slice()) = tanh(x) + a; }) ==
        plan_after([&](auto& x) { x = tanh(x) + a; }));
  CHECK(plan_after([&](auto& x) { x(ellipsis) = a * a; }) ==
        plan_after([&](auto& x) { x = a * a; }));
}

TEST_CASE("a small write into a large array costs its slice, whatever else holds a part",
          "[engine]") {
  constexpr int64_t side = 512;
  const bool is_transposed = GENERATE(false, true);
  const bool evaluates = GENERATE(false, true);
  Array<double> x = counting({side, side});
  if (is_transposed) x = x.t();
  const auto first = [&](double row, double column) {
    return is_transposed ? column * side + row : row * side + column;
  };
  const auto cheaply = [&](const std::function<void(int)>& body) {
    const Stats cost = cost_of([&] {
      for (int i = 0; i < 40; ++i) {
        body(i);
        if (evaluates) eval(x);
      }
      eval(x);
    });
    CHECK(cost.copies == 0);
    CHECK(cost.peak_bytes < x.size() * 8 / 4);
  };

  SECTION("rows that are swapped") {
    cheaply([&](int i) {
      const Array<double> row = x(i);
      x(i) = x(i + 1);
      x(i + 1) = row;
    });
    CHECK((x(39, 3).item() == first(40, 3) && x(40, 3).item() == first(0, 3)));
  }
  SECTION("rows, sums and gathers that are collected") {
    std::vector<Array<double>> kept;
    cheaply([&](int i) {
      kept.emplace_back(x(i));
      kept.emplace_back(max(x));
      kept.emplace_back(x(Array<int>{i}));
      x(i) = -1;
    });
    CHECK((kept[21](5).item() == first(7, 5) && kept[23](0, 5).item() == first(7, 5)));
    CHECK(kept[22].item() == side * side - 1);
  }
  SECTION("a value that has a name, and a large view of another part") {
    const Array<double> rest = x(slice(64, {}));
    cheaply([&](int i) {
      const auto twice = x(i) * 2;
      x(i) = twice;
      if (evaluates) eval(x);
    });
    CHECK((x(9, 1).item() == 2 * first(9, 1) && rest(0, 1).item() == first(64, 1)));
  }
  SECTION("a row that is shifted along itself") {
    cheaply([&](int) { x(3, slice(1, {})) = x(3, slice(0, -1)); });
    CHECK(x(3, 100).item() == first(3, 60));
  }
  SECTION("a step that can fail comes after it") {
    cheaply([&](int i) {
      x(i) = -x(i);
      eval(sort(x(i)));
    });
    CHECK(x(5, 6).item() == -first(5, 6));
  }
}

TEST_CASE("writes between reshapes and flips pass over nothing but their slices", "[engine]") {
  constexpr int side = 64;
  Array<int> x = counting<int>({side, side});
  std::vector<int> expected = x.to_vector();
  const Stats cost = cost_of([&] {
    for (int i = 0; i < 40; ++i) {
      x = ravel(x);
      x(slice(50 * i, 50 * i + 20)) = -i;
      x = reshape(x, {side, side});
      std::fill_n(expected.begin() + 50 * i, 20, -i);
    }
    for (int i = 0; i < 40; ++i) {
      x = flip(x);
      x(i) = i;
      std::ranges::reverse(expected);
      std::fill_n(expected.begin() + side * i, side, i);
    }
    eval(x);
  });
  CHECK(steps_in(cost) <= 80);
  CHECK_VALUES(x, expected);
}

TEST_CASE("writes of sorted rows under a memory limit make a few plans", "[engine]") {
  Array<double> x = -counting({512, 512}); // 2 MiB, so the limit leaves no room for a copy.
  eval(x);
  const ScopedOptions guard(
      {.memory_limit = memory_use().live + memory_use().workspaces + mebibyte});
  const Stats cost = cost_of([&] {
    for (int i = 0; i < 512; ++i) x(i) = sort(x(i));
    eval(x);
  });
  CHECK(cost.plans <= 40);
  CHECK(cost.evictions == 0);
  CHECK(x(511, 0).item() == 1 - 512 * 512);
}

TEST_CASE("a reduction writes straight into its place", "[engine]") {
  const Array<double> x = counting({6, 1000});
  Array<double> totals = counting({3, 6});
  const Stats cost = cost_of([&] {
    totals(1) += sum(x, 1);
    eval(totals);
  });
  CHECK(steps_in(cost) == 1);
  CHECK_VALUES(totals(slice(), 1), {1, 7 + 1499500, 13});
}

TEST_CASE("a write that reads what it overwrites through a reduction is right", "[engine]") {
  Array<double> x = counting({100000});
  x(0) = sum(x);
  x(slice(1, {})) /= max(x);
  CHECK_VALUES(x(slice(0, 3)), {4999950000.0, 1 / 4999950000.0, 2 / 4999950000.0});
}

TEST_CASE("products fill and update the blocks of a matrix in place", "[engine]") {
  constexpr int side = 48;
  constexpr int width = 8;
  Matrix<double> a = sample({side, side}) + side * eye<double>(side);
  std::vector<double> expected = a.to_vector();
  const Stats cost = cost_of([&] {
    for (int k = 0; k + width < side; k += width) {
      const slice panel(k, k + width);
      const slice rest(k + width, {});
      a(rest, rest) -= a(rest, panel) * a(panel, rest);
    }
    eval(a);
  });
  for (int k = 0; k + width < side; k += width)
    for (int i = k + width; i < side; ++i)
      for (int j = k + width; j < side; ++j)
        for (int l = k; l < k + width; ++l)
          expected[i * side + j] -= expected[i * side + l] * expected[l * side + j];
  CHECK((cost.library_calls == 5 && cost.kernel_launches + cost.copies + cost.peak_bytes == 0));
  CHECK_VALUES(a, expected, 1e-9);
}

} // namespace
} // namespace afx::test
