#include "support/testing.hpp"

#include <cfloat>

namespace afx::test {
namespace {

TEST_CASE("linspace and arange reach the ends of the range", "[language][range]") {
  constexpr double huge = 0x1p1023;
  CHECK_VALUES(linspace<double>(-1.5 * huge, 1.5 * huge, 7) / huge,
               {-1.5, -1, -0.5, 0, 0.5, 1, 1.5});
  CHECK_VALUES(linspace<double>(DBL_MAX, -DBL_MAX, 3), {DBL_MAX, 0, -DBL_MAX});
  CHECK_VALUES(linspace<double>(-DBL_MAX, DBL_MAX, 1), {-DBL_MAX});
  CHECK_VALUES(linspace<double>(0, 4 * DBL_TRUE_MIN, 11) / DBL_TRUE_MIN,
               {0, 0, 1, 1, 2, 2, 2, 3, 3, 4, 4});
  CHECK_VALUES(linspace<float>(-FLT_MAX, FLT_MAX, 3), {-FLT_MAX, 0, FLT_MAX});
  CHECK_VALUES(arange<double>(-1.5 * huge, 1.75 * huge, huge) / huge, {-1.5, -0.5, 0.5, 1.5});
  CHECK_VALUES(arange<double>(0, 1e-300, 1e300), {0});
}

TEST_CASE("arange is exact for 64-bit integers", "[language][range]") {
  CHECK(arange<int64_t>(INT64_MIN, INT64_MAX, INT64_MAX).to_vector() ==
        std::vector<int64_t>{INT64_MIN, -1, INT64_MAX - 1});
  CHECK(arange<std::uint64_t>(UINT64_MAX, UINT64_MAX - 3, -2).to_vector() ==
        std::vector<std::uint64_t>{UINT64_MAX, UINT64_MAX - 2});
  CHECK_VALUES(arange<double>(0, UINT64_MAX, std::uint64_t{1} << 63), {0, 0x1p63});
  CHECK_FAILS(ValueError, arange<double>(-1, UINT64_MAX, INT64_MAX), "arange", "no integer type");
}

TEST_CASE("positions past 2^24 do not round", "[language][range]") {
  constexpr int64_t size = (1 << 24) + 5;
  const slice last(-3, {});
  CHECK_VALUES((arange<double>(0.0F, 2e7F, 1.0F) - 2e7)(last), {-3, -2, -1});
  CHECK_VALUES(linspace<double>(1, size, size)(last), {size - 2, size - 1, size});
  const Array<int> x = arange<int>(size);
  CHECK_VALUES(repeat(x, 2)(last), {size - 2, size - 1, size - 1});
  CHECK_VALUES(pad(x, 2, Pad::reflect)(last), {size - 1, size - 2, size - 3});
  CHECK_VALUES(roll(x, INT64_MIN)(0), {static_cast<double>((std::uint64_t{1} << 63) % size)});
}

TEST_CASE("randint covers the widest ranges evenly", "[language][range]") {
  Rng rng(5);
  const Array<int64_t> x = randint(INT64_MIN, INT64_MAX, {40000}, rng);
  CHECK_VALUES(bincount((x >> 62) + 2) / 1e4, {1, 1, 1, 1}, 0.05);
  CHECK_VALUES(bincount(x & 3) / 1e4, {1, 1, 1, 1}, 0.05);
  CHECK(unique(randint(INT64_MAX - 2, INT64_MAX, {99}, rng)).to_vector() ==
        std::vector<int64_t>{INT64_MAX - 2, INT64_MAX - 1});
}

TEMPLATE_TEST_CASE("random halves stay in range", "[language][range]", float16, bf16) {
  Rng rng(6);
  const Array<float> uniform = cast<float>(randu<TestType>({200000}, rng));
  const Array<float> normal = cast<float>(randn<TestType>({200000}, rng));
  CHECK(all(uniform >= 0 && uniform < 1 && abs(normal) < 7).item());
  CHECK_VALUES(stack({mean(uniform), mean(normal), mean(normal * normal)}), {0.5, 0, 1}, 0.02);
}

} // namespace
} // namespace afx::test
