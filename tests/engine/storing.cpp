// What an evaluation computes, and what it stores.

#include "support/catch.hpp"
#include "support/testing.hpp"

namespace afx::test {
namespace {

TEST_CASE("a name in scope forces no store", "[engine]") {
  const Array<float> x = sample<float>({32768, 3});
  const auto d = x - x(slice(), newaxis);
  const auto r2 = sum(d * d, 2, keepdims);
  const auto returned = [&]() -> Array<float> {
    const auto gap = x - x(slice(), newaxis);
    return sum(gap / sum(gap * gap, 2, keepdims), 1);
  };
  CHECK(lacks(explain(sum(d / r2, 1)), {"1 kernel", "writes 384 KiB"}) == "");
  CHECK(explain(sum(d / r2, 1)) == explain(returned()));
}

TEST_CASE("a named value that was not stored keeps its inputs", "[engine]") {
  Array<double> x = counting({500, 2});
  const auto pairs = sum(x, 1, keepdims); // It is nested in the next reduction.
  const Scalar<double> total = sum(square(pairs));
  x = x * 0;
  eval(total, x);
  CHECK_VALUES(pairs(slice(0, 3)), {1, 5, 9});
}

TEST_CASE("a slice that turns out to be a view of an input keeps its elements", "[engine]") {
  const Array<double> x = counting({4, 3});
  const Array<double> piece =
      GENERATE(false, true) ? x(slice(2, {})) : x(slice(0, 3)).t()(slice(0, 2));
  const std::vector<double> expected = piece.to_vector();
  Array<double> written = tanh(x);
  written(slice(2, {})) = piece;
  for (const Array<double>& whole :
       {Array<double>(concatenate({x(slice(0, 2)), piece})), written}) {
    const Array<double> part = whole(slice(2, {}));
    eval(part + 1);
    CHECK_VALUES(part, expected);
  }
}

TEST_CASE("a pending array is stored once its slices have cost more than that", "[engine]") {
  const Array<double> x = sample({64, 512});
  const Array<double> e = exp(x);
  const auto sweep = [&] {
    return cost_of([&] {
      for (int i = 0; i < 64; ++i) eval(sum(e(i)));
    });
  };
  CHECK(sweep().live_bytes == 0);
  CHECK(sweep().live_bytes == e.size() * 8);
}

TEST_CASE("a batched product reads a reshaped operand where it lies", "[engine]") {
  const Array<float> q = sample<float>({3, 4, 32, 32});
  const Array<float> e = exp(q - max(q, axis(-1), keepdims));
  const Array<float> softmax = e / sum(e, -1, keepdims);
  const Stats cost = cost_of([&] { eval(softmax, matmul(softmax, q)); });
  CHECK((cost.kernel_launches == 1 && cost.library_calls == 1 && cost.copies == 0));
  CHECK_VALUES(matmul(softmax + 0, q)(2, 3), softmax(2, 3).matrix() * q(2, 3).matrix(), 1e-6);
}

TEST_CASE("equal subexpressions are computed once", "[engine]") {
  const Matrix<double> a = sample({30, 30});
  const Stats products = cost_of([&] { eval(tanh(a * a.t()) + exp(a * a.t())); });
  CHECK(products.library_calls == 1);
  const Stats solves = cost_of([&] { eval(sin(inv(a)) + cos(inv(a))); });
  CHECK(solves.library_calls == cost_of([&] { eval(inv(a)); }).library_calls);

  // They are equal only while their numbers are.
  const Matrix<double> ones = from_host(std::vector<double>(900, 1), {30, 30});
  for (const double second : {2.0, 3.0, 2.0}) {
    const Matrix<double> x = abs((ones + 2) * ones) + abs((ones + second) * ones);
    const Stats cost = cost_of([&] { eval(x); });
    CHECK(x(0, 0).item() == 30 * (4 + second));
    if (second == 3) CHECK(cost.library_calls == 2);
  }
  const Stats scaled = cost_of([&] { eval(abs((a + 2) * a) - exp((a + 2) * a)); });
  CHECK(scaled.library_calls == 1);
}

TEST_CASE("equal results do not change each other", "[engine]") {
  const Array<int> x{1, 2, 3};
  Array<int> first = x + 1;
  Array<int> second = x + 1;
  eval(first, second);
  first(0) = 9;
  second += 1;
  CHECK_VALUES(first, {9, 3, 4});
  CHECK_VALUES(second, {3, 4, 5});
}

TEST_CASE("a composite operation does nothing until it is needed", "[engine]") {
  const Matrix<double> tall = sample({4096, 128});
  const Array<double> signal = sample({5000});
  const Array<int> places = cast<int>(abs(signal) * 100000);
  eval(places);
  const Stats cost = cost_of([&] {
    const auto [q, r] = qr(tall); // Its route checks itself.
    const Array<double> smooth = convolve(signal, signal(slice(0, 700)));
    const Matrix<double> e = expm(tall(slice(0, 128)));
    const Array<double> sums = scatter_add(zeros<double>(100001), places, signal);
    CHECK(lacks(explain(tanh(r), smooth, e, sums, lstsq(tall, q)),
                {"qr of float64 (4096, 128) is planned as it runs", "kernel tanh"}) == "");
  });
  CHECK(cost.kernel_launches + cost.library_calls + cost.waits + cost.compilations == 0);
}

TEST_CASE("a composite operation keeps the options of its line", "[engine]") {
  const Array<double> x = sample({3, 4, 4});
  const auto launches = [](const Array<double>& y) {
    return cost_of([&] { eval(y); }).kernel_launches;
  };
  Array<double> unfused;
  int64_t expected = 0;
  {
    const ScopedOptions guard({.fusion = false});
    unfused = inv(x);
    expected = launches(inv(x));
  }
  CHECK(launches(unfused) == expected);
  CHECK(launches(inv(x)) < expected);
}

TEST_CASE("views of a composite's result see it as it lies", "[engine]") {
  const Array<int> x{{3, 1, 2}, {0, 9, 1}};
  const Array<int> sorted = sort(x, axis(0)); // Its route gives a transpose.
  const Array<int> flat = ravel(sorted);
  const Array<int> column = sorted(slice(), 1);
  CHECK_VALUES(sorted, {0, 1, 1, 3, 9, 2});
  CHECK_VALUES(flat, {0, 1, 1, 3, 9, 2});
  CHECK_VALUES(column, {1, 9});
}

} // namespace
} // namespace afx::test
