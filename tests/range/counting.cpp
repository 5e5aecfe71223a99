#include "support/testing.hpp"

#include <cfloat>

namespace afx::test {
namespace {

TEST_CASE("a histogram may span the whole range, or a few subnormals", "[language][range]") {
  const Array<double> unit{-1, -0.6, -0.5, 0, 0.25, 0.75, 1};
  for (const double scale : {0x1.8p1023, 0x1p-1070}) {
    const auto [counts, edges] = histogram(unit * scale, 4);
    CHECK_VALUES(counts, {2, 1, 2, 2});
    CHECK_VALUES(edges / scale, {-1, -0.5, 0, 0.5, 1});
  }
  CHECK_VALUES(histogram(cast<float>(unit) * 0x1p127, 4).counts, {2, 1, 2, 2});
  CHECK_VALUES(histogram(cast<float16>(unit) * 60000, 4).counts, {2, 1, 2, 2});
  CHECK_VALUES(histogram(Array<double>{3 * DBL_TRUE_MIN, DBL_MAX}, 2).counts, {1, 1});
  CHECK_VALUES(histogram(Array<double>{-DBL_MAX, 0.5, DBL_MAX, inf}, 2, {0, 1}).counts, {0, 1});
  CHECK_FAILS(ValueError, histogram(cast<float16>(unit), 2, {0, 1e5}), "float16", "cast<double>");
}

TEST_CASE("scattered totals overflow only if the result does", "[language][range]") {
  constexpr double huge = 0x1p1023;
  const Array<int> at{0, 0, 0};
  CHECK_VALUES(bincount(at, Array<double>{huge, huge, -huge}), {huge});
  CHECK_VALUES(bincount(at, Array<float>{FLT_MAX, FLT_MAX, FLT_MAX}), {3.0 * FLT_MAX});
  CHECK_VALUES(scatter_add(Array<double>{-1.5 * huge, huge}, at, huge), {1.5 * huge, huge});
  CHECK_VALUES(scatter_add(Array<double>{huge, -inf}, Array<int>{0, 1, 1}, huge), {inf, -inf});
  CHECK_VALUES(scatter_add(Array<c128>{c128(1, -1.5 * huge)}, at, c128(2, huge)),
               {c128(7, 1.5 * huge)});
  CHECK_VALUES(scatter_add(Array<float16>{-49152}, at, 32768), {49152});
}

TEST_CASE("quantiles lie between their neighbours", "[language][range]") {
  CHECK_VALUES(median(Array<double>{-DBL_MAX, DBL_MAX}), {0});
  CHECK_VALUES(median(Array<double>{0x1p1023, 0x1.8p1023}), {0x1.4p1023});
  CHECK_VALUES(median(Array<float16>{40960, 49152}), {45056});
  CHECK_VALUES(median(Array<int64_t>{INT64_MAX, INT64_MAX - 2}), {0x1p63});
  CHECK_VALUES(quantile(Array<double>{-inf, 1, inf}, {0, 0.25, 0.5, 0.75, 1}),
               {-inf, -inf, 1, inf, inf});
  const double below = std::nextafter(DBL_MAX, 0);
  const Array<double> top = quantile(Array<double>{below, DBL_MAX}, {0.1, 0.2, 0.3, 0.45, 0.7});
  CHECK(all(top >= below && top <= DBL_MAX).item());
}

TEST_CASE("searchsorted compares mixed types by value", "[language][range]") {
  CHECK_VALUES(searchsorted(Array<float>{0, FLT_MAX, inf}, Array<double>{1e-50, 1e300}), {1, 2});
  CHECK_VALUES(searchsorted(Array<int>{16777216, 16777217}, 0x1p24F, Side::right), {1});
  CHECK_VALUES(searchsorted(Array<std::uint8_t>{0, 255}, Array<int>{-1, 256}), {0, 2});
  CHECK_VALUES(searchsorted(Array<std::uint64_t>{INT64_MAX - 1, INT64_MAX, UINT64_MAX}, INT64_MAX),
               {1});
}

} // namespace
} // namespace afx::test
