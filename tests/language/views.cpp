#include "support/testing.hpp"

#include <memory>

namespace afx::test {
namespace {

/// In memory, or still a recipe: views take different paths through the two.
Array<double> source(const Shape& shape, bool lazy) {
  return lazy ? (counting(shape) * 2 / 2).array() : counting(shape);
}

TEST_CASE("slices follow Python", "[language]") {
  const bool lazy = GENERATE(false, true);
  const auto x = [&] { return source({6}, lazy); };
  CHECK_VALUES(x()(slice(1, -1)), {1, 2, 3, 4});
  CHECK_VALUES(x()(slice(4, {})), {4, 5});
  CHECK_VALUES(x()(slice(2)), {0, 1});
  CHECK_VALUES(x()(slice({}, {}, -2)), {5, 3, 1});
  CHECK_VALUES(x()(slice(-100, 100, 4)), {0, 4});
  CHECK_VALUES(x()(slice(4, 1, INT64_MIN)), {4});
  CHECK_VALUES(x()(slice(1, {}))(slice({}, {}, 2))(-1), {5});
  CHECK(x()(slice(3, 3)).size() == 0);
  CHECK(x()(slice(3, 1)).size() == 0);
  CHECK_VALUES(3 * (x() + 1)(slice(3, {}, -1)) + 1, {13, 10, 7, 4});
}

TEST_CASE("indices, new axes and transposes", "[language]") {
  const bool lazy = GENERATE(false, true);
  const auto x = [&] { return source({2, 3, 2}, lazy); };
  CHECK_VALUES(x()(1, 2, 0), {10});
  CHECK_VALUES(x()(ellipsis, 1), {1, 3, 5, 7, 9, 11});
  CHECK(x()(newaxis, 0, ellipsis, newaxis).shape() == Shape{1, 3, 2, 1});
  CHECK_VALUES(x()(0).t(), {0, 2, 4, 1, 3, 5});
  CHECK_VALUES(permute(x(), {2, 0, 1})(1) + 0, {1, 3, 5, 7, 9, 11});
  CHECK_VALUES(broadcast_to(x()(0, 0), {2, 2}), {0, 1, 0, 1});
  CHECK_VALUES((Matrix<c128>{{c128(1, 2), 3}}).h(), {c128(1, -2), 3});
}

TEST_CASE("reshape keeps row-major order", "[language]") {
  const bool lazy = GENERATE(false, true);
  const auto x = [&] { return source({2, 3}, lazy); };
  CHECK(reshape(x(), {-1, 2}).shape() == Shape{3, 2});
  CHECK_VALUES(reshape(x(), {3, 2})(slice(), 1) + 0, {1, 3, 5});
  CHECK_VALUES(reshape(x().t(), {6}) + 0, {0, 3, 1, 4, 2, 5});
  CHECK_VALUES(reshape(x() + counting({3}), {6}) + 0, {0, 2, 4, 3, 5, 7});
  CHECK_VALUES(reshape(x()(slice(), slice(1, {})), {4}), {1, 2, 4, 5});
  CHECK_VALUES(reshape(reshape(x(), {6}), {1, 3, 1, 2}).t() + 0, {0, 1, 2, 3, 4, 5});
  CHECK(reshape(zeros<int>({0, 3}), {3, 0}).shape() == Shape{3, 0});
}

TEST_CASE("bad views are named", "[language]") {
  Array<double> x = counting({2, 3});
  CHECK_FAILS(IndexError, x(2), "2", "axis 0", "(2, 3)");
  CHECK_FAILS(IndexError, x(0, -4), "-4", "axis 1");
  CHECK_FAILS(IndexError, x(std::size_t{0} - 1), "out of range");
  CHECK_FAILS(IndexError, x(0, 0, 0), "too many");
  CHECK_FAILS(IndexError, x(ellipsis, ellipsis), "ellipsis");
  CHECK_FAILS(ValueError, x(slice(0, 1, 0)), "step");
  CHECK_FAILS(ShapeError, reshape(x, {4, -1}), "reshape", "(2, 3)", "(4, -1)");
  CHECK_FAILS(ShapeError, broadcast_to(x, {3}), "broadcast_to");
  CHECK_FAILS(ValueError, permute(x, {0, 0}), "permute");
  CHECK_FAILS(ShapeError, x(0) = counting({2}), "assignment", "(2,)", "(3,)");
  CHECK_VALUES(x, {0, 1, 2, 3, 4, 5});
}

TEST_CASE("views and copies cost nothing", "[language]") {
  const Array<double> x = counting({64, 64});
  const Stats cost = cost_of(
      [&] { eval(x.t(), x(3), reshape(x, {-1}), broadcast_to(x, {9, 64, 64}), Array<double>(x)); });
  CHECK(cost.kernel_launches + cost.copies + cost.peak_bytes == 0);
}

TEST_CASE("slice writes", "[language]") {
  Matrix<double> x = source({2, 3}, GENERATE(false, true));
  x(0) = 5;
  x(1, slice(1, {})) = Vector<double>{7, 8};
  x(slice(), 0) += 10;
  x(1)(2) *= 2;
  CHECK_VALUES(x, {15, 5, 5, 13, 7, 16});
  x(0) = x(1);
  x(1) = {1, 2, 3};
  x(0, slice(0, 1)).fill(0);
  x(slice(0, 0)) = 9;
  CHECK_VALUES(x, {0, 7, 16, 1, 2, 3});
  x.fill(4);
  CHECK_VALUES(x, {4, 4, 4, 4, 4, 4});
}

TEST_CASE("a write changes no other value", "[language]") {
  Array<double> x = source({4}, GENERATE(false, true));
  const auto pending = x + 1;
  const Array<double> copy = x;
  Array<double> named = x(slice(0, 2));
  x(0) = 50;
  named(1) = -1;
  CHECK_VALUES(pending, {1, 2, 3, 4});
  CHECK_VALUES(copy, {0, 1, 2, 3});
  CHECK_VALUES(named, {0, -1});
  named = named * 2;
  CHECK_VALUES(x, {50, 1, 2, 3});

  Array<double> stretched = broadcast_to(counting({2}), {2, 2});
  stretched(0, 0) = 9;
  CHECK_VALUES(stretched, {9, 1, 0, 1});
}

TEST_CASE("a slice may outlive its array", "[language]") {
  Array<double> x{3, 1, 2};
  const auto head = [](const Array<double>& a) {
    Array<double> sorted = sort(a);
    return sorted(slice(0, 2));
  };
  head(x)(0) = 9;
  head(x) += 1;
  head(x).fill(0);
  CHECK_VALUES(head(x), {1, 2});

  auto owner = std::make_unique<Array<double>>(x);
  auto first = (*owner)(0);
  auto nested = (*owner)(slice(1, {}))(Array<int>{1});
  std::vector<decltype(first)> stored;
  stored.push_back((*owner)(1));
  owner.reset();
  CHECK_VALUES(nested, {2});
  std::move(first) = 5;
  std::move(nested) *= 2;
  CHECK_FAILS(ValueError, std::move(stored[0]) = 5, "a copy of a slice");
  CHECK_VALUES(x, {3, 1, 2});
}

TEST_CASE("a returned or forwarded slice writes to an array that lives", "[language]") {
  Array<double> x = counting({2, 3});
  const auto corner = [](Array<double>& a) { return a(1)(slice(1, {}))(-1); };
  corner(x) = 9;
  const auto twice = []<class Row>(Row&& row) { std::forward<Row>(row) *= 2; };
  twice(x(0));
  CHECK_VALUES(x, {0, 2, 4, 3, 4, 9});
}

TEST_CASE("a write may read what it overwrites", "[language]") {
  Array<double> x = counting({5});
  x(slice(1, {})) = x(slice(0, -1));
  CHECK_VALUES(x, {0, 0, 1, 2, 3});
  x(slice()) = x(slice({}, {}, -1)) * 2;
  CHECK_VALUES(x, {6, 4, 2, 0, 0});
  x(slice(0, 3)) -= x(0);
  CHECK_VALUES(x, {0, -2, -4, 0, 0});
  x(slice(0, 3)) -= mean(x(slice(0, 3)));
  CHECK_VALUES(x, {2, 0, -2, 0, 0});

  Array<double> square = counting({40, 40});
  const std::vector<double> expected = (square + square.t()).to_vector();
  square(slice(), slice()) += square.t();
  CHECK_VALUES(square, expected);
}

TEST_CASE("a slice write costs the slice", "[language]") {
  Array<double> x = zeros<double>({256, 1024});
  eval(x);
  Stats cost = cost_of([&] {
    for (int i = 1; i < 100; ++i) x(i) = x(i - 1) + 1;
    for (int j = 1; j < 51; ++j) x(slice(), j) += x(slice(), j - 1);
    eval(x);
  });
  CHECK(cost.kernel_launches <= 149);
  CHECK(cost.peak_bytes <= 8192);
  CHECK(x(99, 50).item() == 99 * 51);

  Array<double> total = zeros<double>({1024});
  cost = cost_of([&] {
    for (int i = 0; i < 100; ++i) {
      const auto row = x(i);
      total += row;
      x(i) = 0;
    }
    eval(x);
  });
  CHECK(cost.peak_bytes < x.size() * 2);
  CHECK(total(0).item() == 4950);
  CHECK(sum(x).item() == 0);
}

TEST_CASE("a small view lets go of a large buffer", "[language]") {
  Array<double> row;
  const Stats cost = cost_of([&] {
    row = counting({1024, 1024})(7);
    eval(row);
  });
  CHECK(cost.live_bytes < mebibyte / 8);
  CHECK(row(1).item() == 7 * 1024 + 1);
}

TEMPLATE_TEST_CASE("transposes of every build", "[language]", std::uint8_t, float, c128) {
  for (const Shape& shape :
       {Shape{2, 301, 70}, Shape{1, 37, 515}, Shape{1, 256, 128}, Shape{3, 321, 17}}) {
    INFO(shape);
    std::vector<TestType> host;
    std::vector<TestType> expected;
    for (int64_t i = 0; i < shape.elements(); ++i) {
      const int64_t within = i % (shape[1] * shape[2]);
      host.push_back(static_cast<TestType>(static_cast<int>(i % 251)));
      expected.push_back(static_cast<TestType>(
          static_cast<int>((i - within + within % shape[1] * shape[2] + within / shape[1]) % 251)));
    }
    const Array<TestType> x = from_host(host, shape);
    CHECK_VALUES(x.t(), expected);
    Array<TestType> wider = zeros<TestType>({shape[0], shape[2], shape[1] + 4});
    wider(ellipsis, slice(3, -1)) = x.t();
    CHECK_VALUES(wider(ellipsis, slice(3, -1)), expected);
    CHECK(count_nonzero(wider).item() == count_nonzero(x).item());
  }
}

} // namespace
} // namespace afx::test
