#include "support/testing.hpp"

namespace afx::test {
namespace {

TEST_CASE("concatenate and stack", "[language]") {
  const Matrix<double> a{{1, 2}, {3, 4}};
  const Vector<double> v{5, 6};
  CHECK_VALUES(concatenate({a, a(slice(1, {})) * 2}), {1, 2, 3, 4, 6, 8});
  CHECK_VALUES(concatenate({a.t(), zeros<double>({2, 0}), -a}, -1), {1, 3, -1, -2, 2, 4, -3, -4});
  CHECK_VALUES(stack({v, v + 2, a(0)}, axis(1)), {5, 7, 1, 6, 8, 2});
  CHECK_VALUES(stack({sum(v), max(v)}), {11, 6});
  static_assert(std::same_as<decltype(stack({v, v + 1})), Matrix<double>>);
  static_assert(std::same_as<decltype(concatenate({v, v.array()})), Array<double>>);

  const Array<double> x = counting({3, 40});
  CHECK_VALUES(concatenate(split(x, 20, 1), 1), x);
  CHECK_VALUES(concatenate(split(x, {1, 7, 30}, 1), 1), x);

  CHECK_FAILS(ShapeError, concatenate({a.array(), x}), "concatenate", "(2, 2)", "(3, 40)");
  CHECK_FAILS(ShapeError, stack({a, v}), "stack", "(2, 2)", "(2,)");
  CHECK_FAILS(IndexError, stack({v, v}, 2), "axis 2");
  CHECK_FAILS(ValueError, concatenate(std::vector<Array<int>>()), "nothing");
}

TEST_CASE("split, flip, squeeze and meshgrid", "[language]") {
  const Array<double> x = counting({2, 3});
  CHECK_VALUES(split(x, 3, 1).at(2), {2, 5});
  CHECK_VALUES(split(x, {-1}, 1).at(0), {0, 1, 3, 4});
  CHECK(split(x, {1, 9}).at(2).shape() == Shape{0, 3});
  CHECK_FAILS(ValueError, split(x, 2, 1), "split", "(2, 3)");
  CHECK_VALUES(flip(x), {5, 4, 3, 2, 1, 0});
  CHECK_VALUES(flip(x, 0), {3, 4, 5, 0, 1, 2});
  CHECK(squeeze(zeros<int>({1, 2, 1})).shape() == Shape{2});
  CHECK(squeeze(zeros<int>({1, 2, 1}), -1).shape() == Shape{1, 2});
  CHECK(expand_dims(x, -1).shape() == Shape{2, 3, 1});
  CHECK_FAILS(ShapeError, squeeze(x, 0), "squeeze", "(2, 3)");

  const auto [across, down] = meshgrid(Vector<int>{1, 2, 3}, Array<float>{7, 8});
  CHECK(down.shape() == Shape{2, 3});
  CHECK_VALUES(across, {1, 2, 3, 1, 2, 3});
  CHECK_VALUES(down, {7, 7, 7, 8, 8, 8});
}

TEST_CASE("tile, repeat and roll", "[language]") {
  const Array<int> x{{1, 2}, {3, 4}};
  CHECK_VALUES(tile(x, 2), {1, 2, 1, 2, 3, 4, 3, 4});
  CHECK_VALUES(tile(x(0), {2, 5})(1), {1, 2, 1, 2, 1, 2, 1, 2, 1, 2});
  CHECK(tile(x, {3, 0, 1}).shape() == Shape{3, 0, 2});
  CHECK_VALUES(repeat(x, 2), {1, 1, 2, 2, 3, 3, 4, 4});
  CHECK_VALUES(repeat(x, 2, 0), {1, 2, 1, 2, 3, 4, 3, 4});
  CHECK_VALUES(repeat(x, Array<int>{0, 3, 0, 1}), {2, 2, 2, 4});
  CHECK(repeat(x, 0).size() == 0);
  CHECK_FAILS(ValueError, repeat(x, Array<int>{1, -1}, 0), "repeat", "-1");
  CHECK_FAILS(ShapeError, tile(x, INT64_MAX), "tile");

  const Array<double> y = counting({2, 3});
  CHECK_VALUES(roll(y, 1), {5, 0, 1, 2, 3, 4});
  CHECK_VALUES(roll(y, -4, 1), {1, 2, 0, 4, 5, 3});
  CHECK_VALUES(roll(y, INT64_MIN, 0), y);
}

TEST_CASE("pad", "[language]") {
  const Array<int> x{1, 2, 3};
  CHECK_VALUES(pad(x, 1), {0, 1, 2, 3, 0});
  CHECK_VALUES(pad(x, {2, 0}, 9), {9, 9, 1, 2, 3});
  CHECK_VALUES(pad(x, 2, Pad::edge), {1, 1, 1, 2, 3, 3, 3});
  CHECK_VALUES(pad(x, {5, 2}, Pad::reflect), {2, 1, 2, 3, 2, 1, 2, 3, 2, 1});
  CHECK_VALUES(pad(x, {4, 2}, Pad::symmetric), {3, 3, 2, 1, 1, 2, 3, 3, 2});
  CHECK_VALUES(pad(x, {1, 7}, Pad::wrap), {3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1});
  CHECK_VALUES(pad(Array<int>{{1, 2}}, {{1, 0}, {0, 1}}), {0, 0, 0, 1, 2, 0});
  CHECK_VALUES(pad(Array<int>(), 1, 4), {4, 4});
  CHECK_FAILS(ValueError, pad(x, -1), "pad", "negative");
  CHECK_FAILS(ValueError, pad(Array<int>(), 1, Pad::edge), "pad", "(0,)");
  CHECK_FAILS(ShapeError, pad(x, INT64_MAX), "pad");
}

TEST_CASE("diagonals, triangles and outer products", "[language]") {
  Matrix<double> a = counting({2, 3});
  const Vector<double> v{1, inf};
  CHECK_VALUES(diag(a, 1), {1, 5});
  CHECK_VALUES(diag(v), {1, 0, 0, inf});
  CHECK_VALUES(diag(v, 1), {0, 1, 0, 0, 0, inf, 0, 0, 0});
  CHECK_VALUES(diag(v, -1), {0, 0, 0, 1, 0, 0, 0, inf, 0});
  CHECK_VALUES(diagonal(counting({2, 2, 2})), {0, 3, 4, 7});
  CHECK(diagonal(a, -2).size() == 0);
  CHECK_VALUES(tril(a + 1), {1, 0, 0, 4, 5, 0});
  CHECK_VALUES(triu(a + 1, 1), {0, 2, 3, 0, 0, 6});
  CHECK_VALUES(outer(a(1), Vector<int>{1, -2}), {3, -6, 4, -8, 5, -10});
  static_assert(std::same_as<decltype(diag(v)), Matrix<double>>);

  diagonal(a) += 10;
  diagonal(a(slice(), slice(1, {}))) = v;
  CHECK_VALUES(a, {10, 1, 2, 3, 14, inf});
  CHECK_FAILS(ShapeError, diagonal(v), "diagonal", "(2,)");
}

} // namespace
} // namespace afx::test
