#include "support/testing.hpp"

namespace afx::test {
namespace {

TEST_CASE("a random array is fixed on the line that makes it", "[language]") {
  const Array<double> r = randu<double>({1000});
  const Array<double> next = randu<double>({1000});
  CHECK(norm(r - r).item() == 0);
  CHECK(count_nonzero(r == next).item() == 0);
  const std::vector<double> tail = r(slice(990, {})).to_vector();
  CHECK_VALUES(r, r.to_vector());
  CHECK_VALUES(r(slice(990, {})), tail);
}

TEST_CASE("the stream is Philox4x32-10", "[language]") {
  // The published answer for a zero key and counter starts 6627e8d5 e169c58d.
  CHECK(randu<double>({}, Rng(0)).item() == std::ldexp(0xe169c58d6627e8d5 >> 11, -53));
  CHECK(randu<float>({}, Rng(0)).item() == std::ldexp(0xe169c5, -24));
}

TEST_CASE("a seed gives the same values on any device, fused or not", "[language]") {
  const auto draw = [](Options options) {
    const ScopedOptions guard(std::move(options));
    seed(42);
    const Array<float> uniform = randu<float>({30, 7});
    return std::pair(uniform.to_vector(), randn<double>({99}).to_vector());
  };
  const auto [uniform, normal] = draw({});
  CHECK(draw({.fusion = false}) == std::pair(uniform, normal));
  const auto on_cpu = draw({.device = Device::cpu()});
  CHECK_VALUES(on_cpu.first, uniform);
  CHECK_VALUES(on_cpu.second, normal, 1e-14);

  Rng rng(42);
  CHECK_VALUES(randu<float>({210}, rng), uniform);
}

TEST_CASE("split streams are independent", "[language]") {
  Rng rng(1);
  const Array<double> a = randn<double>({10000}, rng.split());
  const Array<double> b = randn<double>({10000}, rng.split());
  CHECK(std::abs(mean(a * b).item()) < 0.05);
  CHECK(std::abs(mean(a * randn<double>({10000}, rng)).item()) < 0.05);
}

TEMPLATE_TEST_CASE("the distributions have their moments", "[language]", float, double, float16) {
  Rng rng(7);
  const Array<double> u = cast<double>(randu<TestType>({400000}, rng));
  const Array<double> z = cast<double>(randn<TestType>({400000}, rng));
  eval(u, z);
  CHECK(min(u).item() >= 0);
  CHECK(max(u).item() < 1);
  CHECK_VALUES(mean(u), {0.5}, 0.003);
  CHECK_VALUES(mean(z), {0}, 0.008);
  CHECK_VALUES(mean(square(z)), {1}, 0.01);
  CHECK_VALUES(mean(square(square(z))), {3}, 0.03);
}

TEST_CASE("integers, coins and permutations have the same bits on any device", "[language]") {
  const auto draw = [] {
    Rng rng(5);
    const Array<int64_t> small = randint(-3, 4, {999}, rng);
    const Array<int64_t> large = randint(INT64_MIN, INT64_MAX / 3, {99}, rng);
    const Array<int64_t> coins = cast<int64_t>(bernoulli(0.3, {99}, rng));
    return concatenate({small, large, coins, permutation(5000, rng)}).to_vector();
  };
  const std::vector<int64_t> here = draw();
  const ScopedOptions guard({.device = Device::cpu(), .fusion = false});
  CHECK(here == draw());
}

TEST_CASE("integers, coins and permutations are uniform", "[language]") {
  Rng rng(11);
  CHECK_VALUES(bincount(randint<std::int8_t>(-2, 3, {100000}, rng) + 2) / 20000.0, {1, 1, 1, 1, 1},
               0.03);
  // With one word, every third of these numbers would be half as likely again as the others.
  CHECK_VALUES(bincount(mod(randint(INT64_MIN, int64_t{1} << 62, {90000}, rng), 3)) / 30000.0,
               {1, 1, 1}, 0.03);
  CHECK_VALUES(mean(bernoulli(0.2, {100000}, rng)), {0.2}, 0.005);
  CHECK_VALUES(mean(bernoulli(broadcast_to(Array<float>{0, 0.5, 1}, {40000, 3}), rng), 0),
               {0, 0.5, 1}, 0.01);

  const Array<int64_t> order = permutation(10000, rng);
  CHECK_VALUES(sort(order), arange<int>(10000));
  CHECK_VALUES(mean(order(slice(0, 2500))), {5000}, 0.05);
  const Array<double> rows = permutation(counting({50, 2}), rng);
  CHECK_VALUES(rows(slice(), 1) - rows(slice(), 0), ones<int>({50}));
  CHECK_VALUES(sort(rows, 0), counting({50, 2}));

  CHECK_FAILS(ValueError, randint(3, 3, {1}), "randint");
  CHECK_FAILS(ValueError, randint<std::uint8_t>(0, 257, {1}), "256", "uint8");
  CHECK_FAILS(ValueError, bernoulli(nan, {1}), "bernoulli");
}

TEST_CASE("complex normals have unit variance", "[language]") {
  const Array<c64> z = randn<c64>({100000}, Rng(3));
  CHECK_VALUES(vdot(z, z) / 100000, {1}, 0.02);
  CHECK_VALUES(mean(z * z), {0}, 0.02);
}

} // namespace
} // namespace afx::test
