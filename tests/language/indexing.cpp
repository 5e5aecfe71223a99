#include "support/testing.hpp"

#include <algorithm>

namespace afx::test {
namespace {

using Indices = Array<int>;

TEST_CASE("index arrays read as in NumPy", "[language]") {
  const Array<double> x = counting({2, 3, 4});
  const Indices rows{2, -3, 2};
  CHECK_VALUES(x(0)(rows), {8, 9, 10, 11, 0, 1, 2, 3, 8, 9, 10, 11});
  CHECK_VALUES(x(1, rows, Indices{0, 1, -1}), {20, 13, 23});
  CHECK_VALUES(x(1, Indices{{0}, {2}}, Indices{1, 3}), {13, 15, 21, 23});
  CHECK_VALUES((x * 2)(slice(), rows, slice({}, {}, -3)),
               {22, 16, 6, 0, 22, 16, 46, 40, 30, 24, 46, 40});
  CHECK(x(ellipsis, Indices{{0, 1}, {2, 3}}).shape() == Shape{2, 3, 2, 2});
  CHECK(x(Indices()).shape() == Shape{0, 3, 4});
  CHECK_VALUES(ravel(x)(Array<std::uint8_t>{23, 0}), {23, 0});
  CHECK_VALUES(ravel(x)(argmax(x)), {23});

  // A slice between two of them sends their axes to the front.
  const Array<double> apart = x(1, slice(), Indices{3, 0});
  CHECK(apart.shape() == Shape{2, 3});
  CHECK_VALUES(apart, {15, 19, 23, 12, 16, 20});

  const Matrix<double> a = x(0);
  static_assert(std::same_as<decltype(a(Vector<int>())), Matrix<double>>);
  static_assert(std::same_as<decltype(a(Vector<int>(), Vector<int>())), Vector<double>>);
  static_assert(std::same_as<decltype(a(Scalar<int>())), Vector<double>>);
  static_assert(std::same_as<decltype(a(a > 0)), Array<double>>);
}

TEST_CASE("masks read as in NumPy", "[language]") {
  Array<double> x = counting({2, 3, 2});
  CHECK_VALUES(x(mod(x, 5) == 0), {0, 5, 10});
  CHECK_VALUES(x(slice(), Array<bool>{true, false, true}, 1), {1, 5, 7, 11});
  CHECK(x(x(ellipsis, 0) > 5).shape() == Shape{3, 2});
  CHECK(x(x > 99).shape() == Shape{0});
  CHECK_FAILS(IndexError, x(Array<bool>{true, false, true}), "mask", "(3,)", "(2, 3, 2)");

  const Array<double> before = x(x < 2);
  x.fill(7);
  CHECK_VALUES(before, {0, 1});

  const std::vector<float> host = host_random<float>(100003, 1);
  std::vector<float> positive;
  std::copy_if(host.begin(), host.end(), std::back_inserter(positive),
               [](float v) { return v > 0; });
  const Array<float> y = from_host(host);
  CHECK_VALUES(y(y > 0), positive);
}

TEST_CASE("take and take_along_axis", "[language]") {
  const Array<double> x{{10, 30, 20}, {60, 40, 50}};
  CHECK_VALUES(take(x, Indices{5, 0}), {50, 10});
  CHECK_VALUES(take(x, Indices{-1, 0}, 1), {20, 10, 50, 60});
  CHECK_VALUES(take_along_axis(x, Indices{{1}, {0}}), {30, 60});
  CHECK_VALUES(take_along_axis(x, Indices{{1, 0, 1}}, 0), {60, 30, 50});
  CHECK_VALUES(take_along_axis(x, Indices{{2, 0}}, 1), {20, 10, 50, 60});
  CHECK_FAILS(ShapeError, take_along_axis(x, Indices{0}, 1), "take_along_axis", "(1,)", "(2, 3)");
  CHECK_FAILS(IndexError, x(Indices{0, 1}, Indices{0, 1, 2}), "(2,)", "(3,)");
}

TEST_CASE("an index out of range is an IndexError at every read", "[language]") {
  Array<double> x = counting({5});
  const Array<double> bad = x(Indices{1, 5}) + 1;
  CHECK_FAILS(IndexError, bad.to_vector(), "5 is out of range", "(5,)");
  CHECK_FAILS(IndexError, sum(bad).item(), "5 is out of range");
  CHECK_FAILS(IndexError, check(take(x, Indices{-6})), "take", "-6");
  CHECK_FAILS(IndexError, check(x(Array<int64_t>{INT64_MIN})), "out of range");
  CHECK_FAILS(IndexError, check(x(Array<std::uint64_t>{UINT64_MAX})), "out of range");
  CHECK_FAILS(IndexError, check(scatter_add(x, Indices{1 << 30}, 1)), "scatter_add");
  CHECK_FAILS(IndexError, check(argsort(x(Indices{9}))), "9 is out of range");
  CHECK_FAILS(IndexError, zeros<int>({0})(Indices{0}), "(0,)");
  CHECK_FAILS(IndexError, x(Indices{0, 9}) = 1, "9 is out of range");
  CHECK_VALUES(x, {0, 1, 2, 3, 4});
}

TEST_CASE("index arrays and masks write as in NumPy", "[language]") {
  Array<double> x = counting({2, 3});
  const Array<double> before = x;
  x(slice(), Indices{2, 0}) = {{-1, -2}, {-3, -4}};
  CHECK_VALUES(x, {-2, 1, -1, -4, 4, -3});
  x(x < 0) = 0;
  CHECK_VALUES(x, {0, 1, 0, 0, 4, 0});
  x(x > 0) = Array<double>{7, 8};
  x(1)(Indices{0, 0}) += 1;
  CHECK_VALUES(x, {0, 7, 0, 1, 8, 0});
  x(0, Array<bool>{true, false, true}) = 5;
  x(x > 6) *= 2;
  CHECK_VALUES(x, {5, 14, 5, 1, 16, 0});
  x(Indices{1, 0}) = x;
  CHECK_VALUES(x, {1, 16, 0, 5, 14, 5});
  x = x.t();
  x(Indices{0, 2}, Indices{1, 0}) = 9;
  CHECK_VALUES(x, {1, 9, 16, 14, 9, 5});
  CHECK_VALUES(before, {0, 1, 2, 3, 4, 5});

  CHECK_FAILS(ShapeError, x(x > 10) = ones<double>({3}), "(3,)", "(2,)");
  CHECK_FAILS(ValueError, x(Indices{0})(0) = 1, "copy");
}

TEST_CASE("indices into a slice count within the slice", "[language]") {
  Array<double> x = counting({3, 2});
  x(slice(0, 2))(Indices{-1}) = -1;
  x(slice(), 1)(Indices{2}) = -2;
  diagonal(x)(Indices{-2}) = -3;
  CHECK_FAILS(IndexError, x(slice(0, 2))(Indices{2}) = 0, "2 is out of range", "(2, 2)");
  CHECK_VALUES(x, {-3, 1, -1, -1, 4, -2});
}

TEST_CASE("a scatter of one element shares nothing wrong with a longer one", "[language]") {
  CHECK_VALUES(bincount(Array<short>{3}), {0, 0, 0, 1});
  CHECK_VALUES(bincount(Array<short>{4, 5, 1, 3}), {0, 1, 0, 1, 1, 1});
}

TEST_CASE("of two writes to one place the later wins", "[language]") {
  for (const int count : {40, 40000}) {
    std::vector<int> places(count);
    std::vector<double> expected(200, -1);
    for (int i = 0; i < count; ++i) {
      places[i] = i * 7 % 31 * 3;
      for (const int column : {0, 1}) expected[2 * places[i] + column] = 2 * i + column;
    }
    Array<double> x = full<double>({100, 2}, -1);
    x(from_host(places)) = counting({count, 2});
    CHECK_VALUES(x, expected);
  }
}

TEST_CASE("an indexed write costs its places, and a masked fill does not wait", "[engine]") {
  Array<float> x = sample<float>({1 << 20});
  const Indices places{3, 99, 5};
  const Stats write = cost_of([&] {
    x(places) = x(places) + 1;
    const Scalar<float> earlier = sum(x(places));
    x(places) = 0;
    const Array<float> zeroes = x(places);
    x(3) = 1;
    x = scatter_add(x, places, 2);
    eval(x, earlier, zeroes);
  });
  CHECK_VALUES(x(places), {3, 2, 2});
  CHECK(write.copies == 0);
  CHECK(write.peak_bytes < mebibyte);
  const Stats fill = cost_of([&] {
    x(x < 0) = 0;
    eval(x);
  });
  CHECK(fill.waits == 0);
  CHECK(fill.kernel_launches == 1);
}

TEST_CASE("scatter_add counts every mention", "[language]") {
  const Indices at{0, 2, 0, -1};
  CHECK_VALUES(scatter_add(ones<int>({4}), at, Array<int>{1, 2, 3, 4}), {5, 1, 3, 5});
  CHECK_VALUES(scatter_add(zeros<std::int8_t>({3}), at, 100), {-56, 0, -56});
  CHECK_VALUES(scatter_add(zeros<float>({2, 3}), at, counting<float>({2, 4}), 1),
               {2, 0, 4, 10, 0, 12});
  CHECK_VALUES(scatter_add(zeros<c128>({2}), Indices{1, 1}, Array<c128>{c128(1, inf), c128(2, 3)}),
               {0, {3, inf}});

  const Array<float> deep = ones<float>(Shape(std::vector<int64_t>(Shape::max_ndim, 1)));
  CHECK_VALUES(scatter_add(deep, Indices{0, 0}, 0.5), {2});

  for (const int count : {6, 900}) { // Few places among many.
    const Array<double> sums =
        scatter_add(ones<double>({2, 9000}), reshape(arange<int>(count) % 3 * 7, {2, -1}), 0.5, 1);
    CHECK_VALUES(sums(slice(), Indices{0, 1, 14}),
                 {1 + count / 6.0, 1, 1 + count / 6.0, 1 + count / 6.0, 1, 1 + count / 6.0});
    CHECK(sum(sums).item() == 18000 + count);
  }

  const Indices pairs{0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5};
  const Array<double> terms{inf, 1, -inf, 1, inf, -inf, nan, 1, 1e308, 7e307, 5e-324, 5e-324};
  CHECK_VALUES(scatter_add(full<double>({7}, -0.0), pairs, terms),
               {inf, -inf, nan, nan, 1e308 + 7e307, 1e-323, -0.0});
}

TEMPLATE_TEST_CASE("scatter_add is accurate, and ignores the order", "[language]", float, double) {
  constexpr int count = 300000;
  std::vector<TestType> terms = host_random<TestType>(count, 1);
  std::vector<int> places(count);
  std::vector<long double> exact(7);
  for (int i = 0; i < count; ++i) {
    places[i] = i % 7;
    terms[i] = std::ldexp(std::abs(terms[i]) / 3, places[i] * 10 - i % 23);
    exact[places[i]] += terms[i];
  }
  const Array<TestType> x = from_host(terms);
  const Array<int> at = from_host(places);
  const Array<TestType> totals = scatter_add(zeros<TestType>({7}), at, x);
  CHECK_VALUES(totals, std::vector<double>(exact.begin(), exact.end()), 2 * epsilon<TestType>);
  CHECK_VALUES(scatter_add(zeros<TestType>({7}), flip(at), flip(x)), totals);
}

TEST_CASE("nonzero and bincount", "[language]") {
  const std::vector<Array<int64_t>> where = nonzero(Array<double>{{0, 2, 0}, {nan, 0, -1}});
  CHECK_VALUES(where.at(0), {0, 1, 1});
  CHECK_VALUES(where.at(1), {1, 0, 2});
  CHECK_VALUES(flatnonzero(Array<int>{{0, 2}, {3, 0}}), {1, 2});
  CHECK(nonzero(zeros<int>({2, 0})).at(1).size() == 0);

  const Indices x{1, 3, 1, 0};
  CHECK_VALUES(bincount(x), {1, 2, 0, 1});
  CHECK_VALUES(bincount(x, 6), {1, 2, 0, 1, 0, 0});
  CHECK_VALUES(bincount(x, Array<float>{0.5, 2, 0.25, -1}), {-1, 0.75, 0, 2});
  CHECK_VALUES(bincount(arange<int>(300001) % 3), {100001, 100000, 100000});
  CHECK(bincount(Indices()).size() == 0);
  CHECK_FAILS(ValueError, bincount(x - 1), "bincount", "-1");
  CHECK_FAILS(ShapeError, bincount(Array<int64_t>{INT64_MAX}), "bincount");
}

TEST_CASE("histogram", "[language]") {
  const auto [counts, edges] = histogram(Array<int>{1, 2, 2, 5, 4}, 4);
  CHECK_VALUES(counts, {1, 2, 0, 2});
  CHECK_VALUES(edges, {1, 2, 3, 4, 5});
  const Array<double> x{-1, 0, 0.3, 0.6, 0.7, 1, 1.5, nan};
  // The edges at 0.3, 0.6 and 0.7 round up, so those values lie just below them.
  CHECK_VALUES(histogram(x, 10, {0, 1}).counts, {1, 0, 1, 0, 0, 1, 1, 0, 0, 1});
  CHECK_VALUES(histogram(x, Array<double>{0, 0.6, 0.6, 1}).counts, {2, 0, 3});
  CHECK_VALUES(histogram(full<float>({3}, 2), 2).edges, {1.5, 2, 2.5});
  CHECK_VALUES(histogram(Array<float>(), 2).counts, {0, 0});
  CHECK_FAILS(ValueError, histogram(x), "histogram", "finite");
  CHECK_FAILS(ValueError, histogram(Array<double>{1e17}), "histogram", "narrow");
  CHECK_FAILS(ValueError, check(histogram(x, Array<double>{1, 0}).counts), "order");
}

} // namespace
} // namespace afx::test
