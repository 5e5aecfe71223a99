// What a CPU kernel does to whole runs of lanes, at lengths that end inside a vector register.

#include "support/testing.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace afx::test {
namespace {

using std::uint16_t;
using std::uint32_t;
using std::uint64_t;

template <class To, class From> std::vector<To> bits_as(const std::vector<From>& values) {
  std::vector<To> bits(values.size());
  std::ranges::transform(values, bits.begin(), [](From x) { return std::bit_cast<To>(x); });
  return bits;
}

TEST_CASE("the CPU widens a float16 NaN with its payload, and narrows one without", "[engine]") {
  if (!default_device().is_cpu()) return;
  std::vector<uint16_t> halves;
  std::vector<uint32_t> floats;
  std::vector<uint16_t> plain;
  for (const uint32_t sign : {0, 1})
    for (uint32_t payload = 1; payload < 1024; ++payload) {
      halves.push_back(sign << 15 | 0x7c00 | payload);
      floats.push_back(sign << 31 | 0x7f800000 | payload << 13);
      plain.push_back(sign << 15 | 0x7e00);
    }
  CHECK(bits_as<uint32_t>(cast<float>(from_host(bits_as<float16>(halves))).to_vector()) == floats);
  CHECK(bits_as<uint16_t>(cast<float16>(from_host(bits_as<float>(floats))).to_vector()) == plain);
}

TEST_CASE("a half type rounds each result inside a kernel", "[engine]") {
  const Array<float> x{2049, 2051, 65520, 3e-8, 257, 259, -3.4e38, nan};
  CHECK_VALUES(cast<float>(cast<float16>(x)) + 0, {2048, 2052, inf, 0x1p-24, 257, 259, -inf, nan});
  CHECK_VALUES(cast<float>(cast<bf16>(x(slice(4, {})))) + 0, {256, 260, -inf, nan});
}

TEMPLATE_TEST_CASE("rows of a few vectors are folded", "[engine]", float, double, std::int8_t) {
  using T = TestType;
  constexpr int64_t rows = 21;
  const int64_t length = GENERATE(17, 32, 63, 300);
  std::vector<T> host;
  for (const double x : host_random<double>(rows * length, 1))
    host.push_back(static_cast<T>(std::round(20 * x) - 20.5)); // There are ties, and no zeros.
  std::vector<double> sums;
  std::vector<double> greatest;
  std::vector<double> places;
  std::vector<double> has_least;
  for (auto row = host.begin(); row != host.end(); row += length) {
    sums.push_back(std::accumulate(row, row + length, 0.0));
    greatest.push_back(*std::max_element(row, row + length));
    places.push_back(static_cast<double>(std::max_element(row, row + length) - row));
    has_least.push_back(*std::min_element(row, row + length) <= -40 ? 1 : 0);
  }
  if constexpr (std::is_floating_point_v<T>) {
    host[length - 1] = host[length - 3] = static_cast<T>(nan);
    sums[0] = greatest[0] = nan;
    places[0] = static_cast<double>(length - 3);
    has_least[0] = std::any_of(&host[0], &host[length], [](T x) { return x <= -40; }) ? 1 : 0;
  }
  const Array<T> x = from_host(host, {rows, length});
  const Array<T> columns = reshape(ravel(x.t()), {length, rows});
  eval(columns);
  for (const int along : {1, 0}) {
    const Array<T>& lines = along == 1 ? x : columns;
    const auto all = std::tuple(sum(lines, along), max(lines, axis(along)), argmax(lines, along),
                                any(lines <= -40, along));
    std::apply([](const auto&... each) { eval(each...); }, all);
    CHECK_VALUES(std::get<0>(all), sums);
    CHECK_VALUES(std::get<1>(all), greatest);
    CHECK_VALUES(std::get<2>(all), places);
    CHECK_VALUES(std::get<3>(all), has_least);
  }
}

TEMPLATE_TEST_CASE("a transposed input passes through tiles", "[engine]", std::uint8_t, float16,
                   c64) {
  using T = TestType;
  constexpr int64_t rows = 259;
  constexpr int64_t columns = 67;
  std::vector<int> host(2 * rows * columns);
  for (std::size_t i = 0; i < host.size(); ++i) host[i] = static_cast<int>(i % 101);
  std::vector<int> expected;
  for (int64_t i = 0; i < std::ssize(host); ++i) {
    const int64_t plane = i / (rows * columns);
    expected.push_back(host[i] + host[(plane * rows + i % rows) * columns + i / rows % columns]);
  }
  const Array<T> x = cast<T>(from_host(host, {2, rows, columns}));
  eval(x);
  CHECK_VALUES(ravel(reshape(x, {2, columns, rows}) + x.t()), expected);
}

TEST_CASE("a long recurrence counts its steps as it goes", "[engine]") {
  constexpr int steps = 24;
  const std::vector<float> host = host_random<float>(100003, 1);
  const Array<float> c = from_host(host);
  Array<float> z = c;
  Array<int> count = cast<int>(c > 0);
  for (int step = 0; step < steps; ++step) {
    z = abs(z) - c;
    count = count + cast<int>(z > 0.25);
  }
  eval(z, count);

  std::vector<int> expected;
  for (const float start : host) {
    float own = start;
    expected.push_back(start > 0 ? 1 : 0);
    for (int step = 0; step < steps; ++step) {
      own = std::abs(own) - start;
      expected.back() += own > 0.25 ? 1 : 0;
    }
  }
  CHECK_VALUES(count, expected);
}

TEMPLATE_TEST_CASE("runs of integers are divided exactly", "[engine]", std::int16_t, std::uint32_t,
                   int64_t) {
  using T = TestType;
  // The last dividends of int64 are too large for a double.
  constexpr int64_t count = 700;
  constexpr int digits = std::numeric_limits<T>::digits;
  std::vector<T> x;
  std::vector<T> y;
  std::vector<T> quotients;
  std::vector<T> rests;
  for (int64_t i = 0; i < count; ++i) {
    const int bits = i < 512 ? std::min(digits, 51) : digits;
    const auto size = static_cast<T>((uint64_t{1} << bits) - 1 - i / 4);
    x.push_back(std::is_signed_v<T> && i % 2 == 1 ? -size : size);
    const auto divisor = static_cast<T>(i % 7 == 0 ? size / 3 + 1 : i % 5 + 2);
    y.push_back(std::is_signed_v<T> && i % 4 >= 2 ? -divisor : divisor);
    const bool borrows = x[i] % y[i] != 0 && std::cmp_less(x[i], 0) != std::cmp_less(y[i], 0);
    quotients.push_back(x[i] / y[i] - (borrows ? 1 : 0));
    rests.push_back(x[i] % y[i] + (borrows ? y[i] : 0));
  }
  CHECK(floor_divide(from_host(x), from_host(y)).to_vector() == quotients);
  CHECK(mod(from_host(x), from_host(y)).to_vector() == rests);
}

TEST_CASE("a sum reads arrays that lie across each other", "[engine]") {
  constexpr int64_t side = 77;
  const Array<double> x = counting({side, side});
  std::vector<double> expected(side);
  for (int64_t i = 0; i < side; ++i)
    for (int64_t j = 0; j < side; ++j)
      expected[i] += static_cast<double>(std::max(i * side + j, j * side + i));
  CHECK_VALUES(sum(maximum(x, x.t()), 1), expected);
}

/// The first two words of Philox4x32-10, for a key of zero.
uint64_t host_philox(uint32_t counter) {
  std::array<uint32_t, 4> x{counter, 0, 0, 0};
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t first = uint64_t{0xD2511F53} * x[0];
    const uint64_t second = uint64_t{0xCD9E8D57} * x[2];
    x = {static_cast<uint32_t>(second >> 32) ^ x[1] ^ round * 0x9E3779B9,
         static_cast<uint32_t>(second),
         static_cast<uint32_t>(first >> 32) ^ x[3] ^ round * 0xBB67AE85,
         static_cast<uint32_t>(first)};
  }
  return uint64_t{x[1]} << 32 | x[0];
}

TEST_CASE("each lane draws from its own counter", "[engine]") {
  std::vector<double> expected(301);
  for (uint32_t i = 0; i < expected.size(); ++i)
    expected[i] = std::ldexp(host_philox(i) >> 11, -53);
  CHECK_VALUES(randu<double>({std::ssize(expected)}, Rng(0)), expected);
}

TEST_CASE("a complex exponential that is nearly out of range lies among ordinary ones",
          "[engine]") {
  std::vector<c64> host = host_random<c64>(45, 1);
  host[20] = {88.9F, 0.8F}; // Only the size overflows.
  host[44] = {-INFINITY, INFINITY};
  std::vector<c128> expected;
  for (const c64 z : host) expected.push_back(std::isinf(z.real()) ? c128() : std::exp(c128(z)));
  CHECK_VALUES(exp(from_host(host)), expected, 1e-6);
}

} // namespace
} // namespace afx::test
