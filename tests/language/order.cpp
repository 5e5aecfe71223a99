#include "support/testing.hpp"

#include <algorithm>
#include <numeric>

namespace afx::test {
namespace {

TEMPLATE_TEST_CASE("sort and argsort agree with a stable sort", "[language]", float, double,
                   std::int16_t, int64_t) {
  for (const Shape& shape : {Shape{1, 100003}, Shape{700, 7}, Shape{3, 2048}, Shape{33, 2049}}) {
    INFO(shape);
    std::vector<TestType> host;
    for (const double v : host_random<double>(shape.elements(), 1))
      host.push_back(static_cast<TestType>(static_cast<int>(v * 300)) / 2);
    std::vector<int64_t> order(host.size());
    std::vector<TestType> in_order;
    for (int64_t first = 0; first < std::ssize(host); first += shape[1]) {
      const auto line = std::span(order).subspan(first, shape[1]);
      std::iota(line.begin(), line.end(), 0);
      std::stable_sort(line.begin(), line.end(),
                       [&](int64_t a, int64_t b) { return host[first + a] < host[first + b]; });
      for (const int64_t i : line) in_order.push_back(host[first + i]);
    }
    const Array<TestType> x = from_host(host, shape);
    CHECK_VALUES(sort(x), in_order);
    CHECK_VALUES(argsort(x), order);
    CHECK_VALUES(argsort(x.t(), 0).t(), order);
  }
}

TEST_CASE("NaN sorts last, and the zeros are equal", "[language]") {
  const Array<double> x{-nan, 0.0, inf, -0.0, -inf, nan, -1};
  CHECK_VALUES(sort(x), {-inf, -1, -0.0, 0.0, inf, nan, nan});
  CHECK_VALUES(sort(cast<float16>(x)), {-inf, -1, -0.0, 0.0, inf, nan, nan});
  CHECK_VALUES(argsort(x), {4, 6, 1, 3, 2, 0, 5});
  CHECK_VALUES(unique(x), {-inf, -1, 0, inf, nan});
  CHECK_VALUES(sort(Array<bool>{true, false, true}), {0, 1, 1});
  CHECK(sort(Array<std::uint64_t>{UINT64_MAX, 1}).to_vector() ==
        std::vector<std::uint64_t>{1, UINT64_MAX});
  CHECK_VALUES(sort(flip(Array<unsigned>{1, 3, 2})), {1, 2, 3});
  CHECK(sort(zeros<int>({2, 0})).shape() == Shape{2, 0});
  CHECK(unique(Array<int>()).size() == 0);
  CHECK_VALUES(unique(Array<int>{{3, -1}, {3, 3}}), {-1, 3});
}

TEST_CASE("topk", "[language]") {
  const Matrix<float> x{{1, 5, 5, 2}, {nan, 0, 9, -1}};
  const auto [values, indices] = topk(x, 2);
  CHECK_VALUES(values, {5, 5, nan, 9});
  CHECK_VALUES(indices, {1, 2, 0, 2});
  CHECK_VALUES(topk(x, 1, 0).indices, {1, 0, 1, 0});
  CHECK_FAILS(ValueError, topk(x, 5), "topk", "(2, 4)", "5");
}

TEST_CASE("searchsorted agrees with the standard bounds", "[language]") {
  for (const int size : {0, 1, 2, 5, 1000}) {
    std::vector<int> list(size);
    for (int i = 0; i < size; ++i) list[i] = i / 3 * 2;
    std::vector<int64_t> lower;
    std::vector<int64_t> upper;
    for (int v = -1; v <= size; ++v) {
      lower.push_back(std::lower_bound(list.begin(), list.end(), v) - list.begin());
      upper.push_back(std::upper_bound(list.begin(), list.end(), v) - list.begin());
    }
    CHECK_VALUES(searchsorted(from_host(list), arange<int>(-1, size + 1)), lower);
    CHECK_VALUES(searchsorted(from_host(list), arange<int>(-1, size + 1), Side::right), upper);
  }
  const Array<double> x{1, inf, nan, nan};
  CHECK_VALUES(searchsorted(x, x), {0, 1, 2, 2});
  CHECK_VALUES(searchsorted(x, x, Side::right), {1, 2, 4, 4});
  CHECK(searchsorted(Array<int>{1, 2, 3}, 2.5).item() == 2);
}

TEST_CASE("median and quantile", "[language]") {
  const Array<int> x{{10, 7, 4}, {3, 2, 1}};
  CHECK(median(x).item() == 3.5);
  CHECK_VALUES(median(x, 0), {6.5, 4.5, 2.5});
  CHECK(median(x, 1, keepdims).shape() == Shape{2, 1});
  CHECK_VALUES(quantile(x, 0.25, 1), {5.5, 1.5});
  CHECK_VALUES(quantile(x, {0, 0.9, 1}), {1, 8.5, 10}, 1e-15);
  CHECK_VALUES(median(counting({2, 2, 3}), axis(0, 2)), {4, 7});
  CHECK_VALUES(median(Array<float>{{1, nan, 2}, {inf, 1, inf}}, 1), {nan, inf});
  CHECK_VALUES(median(Array<float>()), {nan});
  CHECK_FAILS(ValueError, quantile(x, 1.5), "quantile", "1.5");
}

} // namespace
} // namespace afx::test
