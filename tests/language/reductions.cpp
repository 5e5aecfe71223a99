#include "support/testing.hpp"

#include <algorithm>
#include <numeric>

namespace afx::test {
namespace {

/// The values behind each result of a reduction over the axes in `mask`, in row-major order.
template <class T> std::vector<std::vector<T>> groups_of(const Array<T>& x, unsigned mask) {
  const Shape shape = x.shape();
  const std::vector<T> values = x.to_vector();
  std::vector<std::vector<T>> groups;
  for (int64_t flat = 0; flat < std::ssize(values); ++flat) {
    int64_t rest = flat;
    int64_t group = 0;
    int64_t scale = 1;
    for (int axis = shape.ndim() - 1; axis >= 0; rest /= shape[axis--])
      if ((mask >> axis & 1) == 0)
        group += rest % shape[axis] * std::exchange(scale, scale * shape[axis]);
    groups.resize(scale);
    groups[group].push_back(values[flat]);
  }
  return groups;
}

template <class T, class Axes> void check_reductions(const Array<T>& x, unsigned mask, Axes axes) {
  std::vector<double> sums;
  std::vector<T> least;
  std::vector<int64_t> greatest_at;
  double length = 0;
  for (const std::vector<T>& group : groups_of(x, mask)) {
    sums.push_back(static_cast<double>(std::accumulate(group.begin(), group.end(), 0.0L)));
    least.push_back(*std::min_element(group.begin(), group.end()));
    greatest_at.push_back(std::max_element(group.begin(), group.end()) - group.begin());
    length = static_cast<double>(group.size());
  }
  const auto results = std::tuple(sum(x, axes), min(x, axes), argmax(x, axes));
  eval(results);
  INFO(x.shape() << " over " << mask);
  CHECK_VALUES(std::get<0>(results), sums, 8 * epsilon<T> * std::sqrt(length));
  CHECK_VALUES(std::get<1>(results), least);
  CHECK_VALUES(std::get<2>(results), greatest_at);
}

TEMPLATE_TEST_CASE("reductions of matrices of every build", "[language]", float, double) {
  for (const Shape& shape : std::vector<Shape>{{1, 1},
                                               {3, 5},
                                               {64, 256},
                                               {257, 33},
                                               {100003, 2},
                                               {2, 100003},
                                               {50000, 3},
                                               {4, 65536},
                                               {1000, 1028},
                                               {7, 1}}) {
    const Array<TestType> x = sample<TestType>(shape);
    check_reductions(x, 1, axis(0));
    check_reductions(x, 2, axis(-1));
    check_reductions(x, 3, axis(0, 1));
  }
}

TEST_CASE("reductions of short rows read nothing of the next row", "[language]") {
  for (const int64_t width : {9, 20, 37, 129, 255, 300, 512}) {
    const Array<float> x = round(sample<float>({523, width + 4}) * 8); // With ties.
    eval(x);
    check_reductions(x(slice(), slice(0, width)), 2, axis(1));
  }
}

TEST_CASE("reductions of views and of several axes", "[language]") {
  const Array<float> x = round(sample<float>({37, 20, 45}) * 8); // With ties.
  eval(x);
  check_reductions(x, 2, axis(1));
  check_reductions(x, 5, axis(2, 0));
  check_reductions(permute(x, {2, 0, 1}), 7, axis(0, 1, 2));
  check_reductions(permute(x, {2, 0, 1}), 1, axis(0));
  check_reductions(x(slice(1, {}), slice({}, {}, -1), slice(1, {}, 2)), 6, axis(1, 2));
  check_reductions(broadcast_to(x(0, 0), {300, 45}), 1, axis(0));
}

TEST_CASE("the other reductions", "[language][sums]") {
  const Matrix<int> x{{1, 0, 3}, {4, 5, -6}};
  CHECK_VALUES(prod(x, 1), {0, -120});
  CHECK_VALUES(mean(x, 0), {2.5, 2.5, -1.5});
  CHECK_VALUES(max(x), {5});
  CHECK_VALUES(argmin(x), {5});
  CHECK_VALUES(all(x, 1), {0, 1});
  CHECK_VALUES(any(x < 0, 1), {0, 1});
  CHECK_VALUES(count_nonzero(x), {5});
  CHECK_VALUES(norm(x), {std::sqrt(87.0)}, 1e-15);
  CHECK_VALUES(dot(x, x, 1), {10, 77});
  CHECK_VALUES(trace(x), {6});
  CHECK(sum(x, 1, keepdims).shape() == Shape{2, 1});
  CHECK(sum(x, keepdims).shape() == Shape{1, 1});
  CHECK_VALUES(sum(Array<std::int8_t>{100, 100}), {200});

  const Vector<c128> z{c128(3, 4), c128(0, 1)};
  CHECK_VALUES(sum(z), {c128(3, 5)});
  CHECK_VALUES(vdot(z, z), {26});
  CHECK_VALUES(dotu(z, z), {c128(-8, 24)});
  CHECK_VALUES(norm(z), {std::sqrt(26.0)}, 1e-15);
}

TEST_CASE("reductions of nothing", "[language][sums]") {
  const Array<double> none = zeros<double>({0, 2});
  CHECK_VALUES(sum(none, 0), {0, 0});
  CHECK_VALUES(prod(none), {1});
  CHECK_VALUES(mean(none), {nan});
  CHECK_VALUES(all(none), {1});
  CHECK_VALUES(any(none), {0});
  CHECK(max(none, axis(1)).size() == 0);
  CHECK_FAILS(ValueError, max(none), "max", "(0, 2)");
  CHECK_FAILS(IndexError, sum(none, 2), "sum", "axis 2", "(0, 2)");
  CHECK_FAILS(ValueError, sum(none, axis(0, -2)), "twice");
  CHECK_FAILS(ShapeError, dot(counting({3}), counting({1})), "dot", "(3,)", "(1,)");
}

TEST_CASE("NaN and infinity in reductions", "[language][sums]") {
  const Array<double> x{2, nan, 9, nan};
  CHECK_VALUES(max(x), {nan});
  CHECK_VALUES(argmax(x), {1});
  CHECK_VALUES(argmin(x), {1});
  CHECK_VALUES(mean(Array<double>{inf, 1, 2}), {inf});
  CHECK_VALUES(mean(Array<float>{inf, 1, 2}), {inf});
  CHECK_VALUES(argmax(Array<double>{-inf, -inf}), {0});

  Array<float> wide = zeros<float>({300000});
  wide(slice(200001, {}, 1000)) = nan;
  CHECK_VALUES(argmin(wide), {200001});
}

TEST_CASE("long sums stay accurate on any axis", "[language][sums]") {
  constexpr int n = 20'000'000;
  const bool is_stored = GENERATE(false, true);
  const auto filled = [&]<class T>(const Shape& shape, T value) {
    Array<T> x = full<T>(shape, value);
    if (is_stored) eval(x);
    return x;
  };
  CHECK(sum(filled(n, 1.F)).item() == n);
  CHECK_VALUES(sum(filled({n, 2}, 1.F), 0), {n, n});
  CHECK_VALUES(sum(filled(n, 0.1F)), {n * double{0.1F}}, 2e-7);
  CHECK_VALUES(sum(filled({n / 32, 32}, 0.1), 0)(0), {0.1 * n / 32}, 1e-15);
  CHECK_VALUES(sum(filled(30000, float16(1))), {30000});
  CHECK_VALUES(mean(filled(100000, float16(1))), {1});
}

TEST_CASE("a reduction gives the same bits on every run", "[language]") {
  const Array<double> x = sample({1 << 20});
  const double first = sum(x).item();
  for (int run = 0; run < 5; ++run) CHECK(sum(x).item() == first);
}

TEST_CASE("arrays past 2^31 elements", "[large]") {
  const int64_t n = (int64_t{1} << 31) + 8;
  Array<std::uint8_t> x = zeros<std::uint8_t>(n);
  x(-1) = 1;
  CHECK(argmax(x).item() == n - 1);
  CHECK(sum(x).item() == 1);
}

} // namespace
} // namespace afx::test
