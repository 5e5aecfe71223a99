#include "memory/limit.hpp"

#include <numeric>

namespace afx::test {
namespace {

using Floats = Array<float>;

constexpr int64_t room = 256 * kibibyte;

/// Applies `work` to two arrays of about 1 MiB, with no limit and then with a quarter of that, and
/// returns the cost of the second.
Stats check_same_bits(const std::function<Floats(const Floats&, const Floats&)>& work,
                      const Shape& shape = {523, 501}) {
  const std::vector<float> expected =
      work(sample<float>(shape, 1), sample<float>(shape, 2)).to_vector();
  const Limit limit(room);
  const Floats x = sample<float>(shape, 1);
  const Floats y = sample<float>(shape, 2);
  Floats result;
  const Stats cost = cost_of([&] { eval(result = work(x, y)); });
  CHECK_VALUES(result, expected);
  CHECK(cost.peak_bytes <= room);
  return cost;
}

#define SAME_BITS(expression, ...)                                                                 \
  check_same_bits([](const Floats& x, [[maybe_unused]] const Floats& y) -> Floats {                \
    return expression;                                                                             \
  } __VA_OPT__(, ) __VA_ARGS__)

TEST_CASE("elementwise work streams over arrays larger than the device", "[memory]") {
  const int64_t bytes = int64_t{523} * 501 * 4;
  const Stats cost = SAME_BITS(exp(x) * y + 1);
  CHECK(cost.kernel_launches > 30);
  CHECK(cost.bytes_to_host == bytes);
  CHECK((cost.bytes_to_device >= 2 * bytes && cost.bytes_to_device < 2 * bytes + room));

  CHECK(SAME_BITS(x + y(0) * y(ellipsis, slice(0, 1))).kernel_launches > 30);
  CHECK(SAME_BITS(flip(x, 0) - flip(y, 1)).kernel_launches > 30);
  CHECK(
      SAME_BITS(x(slice(2, 500), slice(3, 400)) + y(slice(0, 498), slice(0, 397))).kernel_launches >
      20);
  CHECK(SAME_BITS(x + reshape(arange<float>(x.size()), x.shape())).kernel_launches > 30);
  CHECK(SAME_BITS(x(ellipsis, slice(0, 501, 3)) * 2).kernel_launches > 20);
  CHECK(SAME_BITS(x + y.t(), {517, 517}).bytes_to_device < 4 * bytes);
  SAME_BITS(x(slice(1, 8), slice(2, 30), slice(0, 700)) + y(0, 0, slice(0, 700)), {9, 33, 900});
  SAME_BITS(x + [&] {
    Rng rng(3);
    return randn<float>(x.shape(), rng);
  }());
}

TEST_CASE("reductions and scans of such arrays add in the same order", "[memory]") {
  CHECK(SAME_BITS(sum(x * y, 1), {4099, 64}).kernel_launches > 30);
  CHECK(SAME_BITS(sum(x * y)).bytes_to_device == int64_t{2} * 523 * 501 * 4);
  SAME_BITS(sum(x, 0));
  SAME_BITS(mean(x + reshape(arange<float>(x.size()), x.shape()), 1), {90001, 3});
  SAME_BITS(var(x, 1));
  SAME_BITS(exp(x - max(x, axis(1), keepdims)) /
            sum(exp(x - max(x, axis(1), keepdims)), 1, keepdims));
  SAME_BITS(cumsum(x, 1));
  SAME_BITS(cumsum(reshape(x, {x.size()}), 0));
}

TEST_CASE("gathers, writes and joins reach arrays on the host", "[memory]") {
  SAME_BITS(take(x, Array<int>{522, 0, 17}, 0) + 1);
  SAME_BITS(concatenate({x, y}, 1));
  SAME_BITS(([&] {
    Floats z = x;
    z(slice(5, 500), slice(1, 400)) += y(slice(0, 495), slice(0, 399));
    z(Array<int>{3, 77}) = 4;
    return z;
  })());
}

TEST_CASE("an array larger than the device is updated in place", "[memory]") {
  const Limit limit(room);
  Floats x = counting<float>({300007});
  for (int i = 0; i < 3; ++i) eval(x = x + 1);
  CHECK(memory_use().pinned == memory_use().evicted);
  std::vector<float> expected(300007);
  std::iota(expected.begin(), expected.end(), 3.0F);
  CHECK_VALUES(x, expected);
  CHECK(items(x(0), x(-1), max(x)) == std::tuple(3.0F, 300009.0F, 300009.0F));
}

// The last chunk overlaps the one before, whose results would not be valid as bools.
TEST_CASE("a result of another type may replace a large operand", "[memory]") {
  const Limit limit(room);
  for (int size = 300001; size < 300030; ++size) {
    Array<bool> mask = arange<int>(size) % 3 == 0;
    eval(mask);
    const Array<std::int8_t> picked = cast<std::int8_t>(mask) * 22;
    mask = {};
    eval(picked);
    CHECK(sum(picked).item() == (size + 2) / 3 * 22);
  }
}

TEST_CASE("an offloaded array stays on the host until it is prefetched", "[memory]") {
  const Limit limit(16 * mebibyte);
  const Floats x = counting<float>({mebibyte});
  offload(x);
  CHECK(max(x + 1).item() == mebibyte);
  CHECK((memory_use().live == 0 && memory_use().evicted == 4 * mebibyte));

  const Floats y = 2 * x;
  CHECK(cost_of([&] { offload(y); }).evictions == 0);
  CHECK((memory_use().live == 0 && memory_use().evicted == 8 * mebibyte));

  CHECK(cost_of([&] { prefetch(x, y); }).bytes_to_device == 8 * mebibyte);
  CHECK(cost_of([&] { CHECK(max(y - x).item() == mebibyte - 1); }).bytes_to_device == 0);
  offload(Floats());
  prefetch(Floats());
}

TEST_CASE("large transfers are exact, from pinned and from ordinary memory", "[memory]") {
  for (const int64_t count : {mebibyte / 4, mebibyte + 1, 3 * mebibyte - 7}) {
    PinnedVector<std::int32_t> pinned(count);
    std::iota(pinned.begin(), pinned.end(), 0);
    std::vector<std::int32_t> plain(pinned.begin(), pinned.end());
    const Stats cost = cost_of([&] {
      const Array<std::int32_t> x = from_host(plain, {count});
      const Array<std::int32_t> y = from_host(pinned, {count});
      std::fill(pinned.begin(), pinned.end(), -1);
      (x + y).copy_to(plain);
      (x - 2 * y).copy_to(pinned);
    });
    CHECK((cost.bytes_to_device == 8 * count && cost.bytes_to_host == 8 * count));
    int64_t wrong = 0;
    for (int64_t i = 0; i < count; ++i) wrong += plain[i] != 2 * i || pinned[i] != -i ? 1 : 0;
    CHECK(wrong == 0);
  }
}

} // namespace
} // namespace afx::test
