// Sorts, selections and sums at computed places, at the sizes that take their faster routes.

#include "support/testing.hpp"

#include <algorithm>
#include <numeric>

namespace afx::test {
namespace {

/// With many ties.
template <class T> std::vector<T> coarse_values(int64_t count, double levels, unsigned seed = 1) {
  std::vector<T> values;
  for (const double x : host_random<double>(count, seed))
    values.push_back(static_cast<T>(std::floor(levels * x)));
  return values;
}

std::vector<int64_t> places_below(int64_t end, int64_t count) {
  std::vector<int64_t> places;
  for (const double x : host_random<double>(count, 7)) // Half of them are one place.
    places.push_back(x < 0 ? end / 2 : static_cast<int64_t>(x * static_cast<double>(end - 1)));
  return places;
}

template <class T> bool is_less(T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

/// The first so many positions of each row, in a stable order.
template <class T, class Before>
std::vector<int64_t> host_order(const std::vector<T>& x, int64_t length, int64_t count,
                                Before before) {
  std::vector<int64_t> all;
  for (const T* row = x.data(); row < x.data() + x.size(); row += length) {
    std::vector<int64_t> order(length);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, before, [&](int64_t i) { return row[i]; });
    all.insert(all.end(), order.begin(), order.begin() + count);
  }
  return all;
}

TEMPLATE_TEST_CASE("rows of any length are sorted stably", "[language]", float, int64_t) {
  using T = TestType;
  const int64_t length = GENERATE(2, 11, 12, 35, 544, 4096, 8705, 17408, 70001);
  std::vector<T> host = coarse_values<T>(3 * length, 50);
  host[1] = host[length] = std::numeric_limits<T>::max();
  const Array<T> x = from_host(host, {3, length});
  CHECK(argsort(x, 1).to_vector() == host_order(host, length, length, is_less<T>));
  for (auto row = host.begin(); row != host.end(); row += length) std::sort(row, row + length);
  CHECK(sort(x, 1).to_vector() == host);
}

TEST_CASE("topk of long lines keeps ties in order, and NaN first", "[language]") {
  const auto [length, k] =
      GENERATE(std::pair(20011, 1), std::pair(20011, 10), std::pair(300000, 70));
  std::vector<float> host = coarse_values<float>(int64_t{2} * length, 300);
  host[length - 1] = host[5] = NAN;
  host.back() = INFINITY;
  const std::vector<int64_t> expected =
      host_order(host, length, k, [](float a, float b) { return is_less(b, a); });
  const Array<float> x = from_host(host, {2, length});
  CHECK(topk(x, k, 1).indices.to_vector() == expected);
  const auto [values, indices] = topk(2 * x.t(), k, 0);
  CHECK(indices.t().to_vector() == expected);
  CHECK_VALUES(values(0), {nan, inf});
  CHECK(cost_of([&, k = k] { eval(topk(2 * x + 1, k, 1).values); }).peak_bytes < 2 * x.size());
}

TEMPLATE_TEST_CASE("quantiles of long lines are selected", "[language]", float, double,
                   std::int8_t) {
  using T = TestType;
  constexpr int64_t length = 20002;
  std::vector<T> host = coarse_values<T>(3 * length, 100);
  if constexpr (std::is_floating_point_v<T>)
    std::ranges::copy(host_random<T>(length, 3), host.begin());
  const Array<T> x = from_host(host, {3, length});
  CHECK(explain(median(x, 1)).find("sort") == std::string::npos);

  const std::vector fractions{0.0, 0.3, 0.5, 1.0};
  std::vector<double> expected;
  for (auto row = host.begin(); row != host.end(); row += length) std::sort(row, row + length);
  for (const double fraction : fractions)
    for (auto row = host.begin(); row != host.end(); row += length) {
      const double rank = fraction * (length - 1);
      expected.push_back(std::lerp(row[static_cast<int64_t>(rank)],
                                   row[static_cast<int64_t>(std::ceil(rank))],
                                   rank - std::floor(rank)));
    }
  CHECK_VALUES(quantile(x, fractions, 1), expected, std::same_as<T, float> ? 1e-7 : 1e-14);
  if constexpr (std::is_floating_point_v<T>)
    CHECK_VALUES(median(where(x == x(0, 9), NAN, x)), {nan});
}

TEST_CASE("a long list is searched", "[language]") {
  Array<int> evens = 2 * arange<int>(1 << 22);
  eval(evens);
  CHECK_VALUES(searchsorted(evens, Array<int>{-1, 7, 8000000, 9000000}), {0, 4, 4000000, 1 << 22});
}

TEST_CASE("many values are counted and summed, at few places or many", "[language]") {
  constexpr int64_t count = 200003;
  const int64_t end = GENERATE(7, 5000, 150000);
  const std::vector<int64_t> places = places_below(end, count);
  const std::vector<int64_t> terms = coarse_values<int64_t>(count, 0x1p40);
  std::vector<int64_t> counts(end);
  std::vector<int64_t> sums(end);
  for (int64_t i = 0; i < count; ++i) {
    ++counts[places[i]];
    sums[places[i]] += terms[i];
  }
  const Array<int64_t> at = from_host(places, count);
  CHECK(bincount(at, end).to_vector() == counts);
  CHECK(scatter_add(zeros<int64_t>({end}), at, from_host(terms, count)).to_vector() == sums);
  CHECK_VALUES(scatter_add(zeros<double>({end}), at, cast<double>(from_host(terms, count))), sums);
}

TEMPLATE_TEST_CASE("scatter_add of many rows", "[language]", float, c128, int) {
  using T = TestType;
  constexpr int64_t count = 15001;
  constexpr int64_t width = 20;
  const int64_t end = GENERATE(90, 200000);
  const std::vector<int64_t> places = places_below(end, count);
  const std::vector<T> rows = coarse_values<T>(count * width, 100);
  std::vector<T> expected(end * width, T(1));
  for (int64_t i = 0; i < count * width; ++i)
    expected[places[i / width] * width + i % width] += rows[i];
  CHECK(
      scatter_add(ones<T>({end, width}), from_host(places, count), from_host(rows, {count, width}))
          .to_vector() == expected);
}

TEST_CASE("a sum of many rows may overflow on its way", "[language]") {
  constexpr int64_t count = 20000;
  const Array<double> rows =
      where(arange<int>(count) < count / 2, 0x1p1022, -0x1p1022)(slice(), newaxis);
  CHECK_VALUES(scatter_add(full<double>({2, 16}, 0x1p1000), zeros<int>({count}), rows),
               std::vector(32, 0x1p1000));
}

} // namespace
} // namespace afx::test
