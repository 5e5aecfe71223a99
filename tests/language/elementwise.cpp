#include "support/testing.hpp"

#include <bit>

namespace afx::test {
namespace {

/// Evaluates many functions in one go, and compares each with the standard library's.
template <class T> class Comparison {
public:
  explicit Comparison(std::vector<T> inputs) : inputs_(std::move(inputs)), x_(from_host(inputs_)) {}

  const Array<T>& x() const { return x_; }

  template <class Reference>
  void add(const char* name, const Array<T>& result, Reference reference) {
    using Wide =
        std::conditional_t<std::is_floating_point_v<T>, long double, std::complex<long double>>;
    std::vector<T> expected;
    for (const T input : inputs_) expected.push_back(static_cast<T>(reference(Wide(input))));
    names_.push_back(name);
    results_.push_back(result);
    expected_.push_back(expected);
  }

  void check(double tolerance) const {
    eval(results_);
    for (std::size_t i = 0; i < results_.size(); ++i) {
      INFO(names_[i]);
      CHECK_VALUES(results_[i], expected_[i], tolerance);
    }
  }

private:
  std::vector<T> inputs_;
  Array<T> x_;
  std::vector<const char*> names_;
  std::vector<Array<T>> results_;
  std::vector<std::vector<T>> expected_;
};

#define COMPARE(name) comparison.add(#name, name(x), [](auto v) { return std::name(v); })

template <class T> void add_analytic(Comparison<T>& comparison) {
  const Array<T>& x = comparison.x();
  // clang-format off
  COMPARE(sqrt); COMPARE(exp); COMPARE(log); COMPARE(log10);
  COMPARE(sin); COMPARE(cos); COMPARE(tan); COMPARE(asin); COMPARE(acos); COMPARE(atan);
  COMPARE(sinh); COMPARE(cosh); COMPARE(tanh); COMPARE(asinh); COMPARE(acosh); COMPARE(atanh);
  // clang-format on
  comparison.add("reciprocal", reciprocal(x), [](auto v) { return 1.0L / v; });
  comparison.add("pow 3", pow(x, 3), [](auto v) { return v * v * v; });
  comparison.add("pow 2", pow(x, 2), [](auto v) { return v * v; });
  comparison.add("pow", pow(1.5, x), [](auto v) { return std::pow(1.5L, v); });
}

TEMPLATE_TEST_CASE("real functions agree with the standard library", "[language]", float, double) {
  using T = TestType;
  std::vector<T> inputs = host_random<T>(301, 1);
  for (T& input : inputs) input *= 3;
  for (const double special : {0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 3.5, 1e-20, 50.0, inf, -inf, nan})
    inputs.push_back(special);
  Comparison<T> comparison(inputs);
  const Array<T>& x = comparison.x();
  add_analytic(comparison);
  // clang-format off
  COMPARE(cbrt); COMPARE(exp2); COMPARE(expm1); COMPARE(log2); COMPARE(log1p); COMPARE(erf);
  COMPARE(erfc); COMPARE(lgamma); COMPARE(floor); COMPARE(ceil); COMPARE(trunc); COMPARE(abs);
  // clang-format on
  comparison.add("round", round(x), [](auto v) { return std::rint(v); });
  comparison.add("sigmoid", sigmoid(x), [](auto v) { return 1 / (1 + std::exp(-v)); });
  comparison.add("atan2", atan2(x, 2), [](auto v) { return std::atan2(v, 2); });
  comparison.add("hypot", hypot(3, x), [](auto v) { return std::hypot(3, v); });
  comparison.add("copysign", copysign(2, x), [](auto v) { return std::copysign(2, v); });
  comparison.add("fmod", x % 0.75, [](auto v) { return std::fmod(v, 0.75); });
  comparison.add("logaddexp", logaddexp(x, 1),
                 [](auto v) { return std::log(std::exp(v) + std::exp(1.0L)); });
  comparison.check(6 * epsilon<T>);
}

TEMPLATE_TEST_CASE("complex functions agree with the standard library", "[language]", c64, c128) {
  using T = TestType;
  std::vector<T> inputs = host_random<T>(101, 2);
  for (T& input : inputs) input *= 3;
  inputs.insert(inputs.end(),
                {{-4, 0}, {-4, -0.0}, {2, 0}, {2, -0.0}, {0, 2}, {-0.0, -2}, {25, 1}});
  Comparison<T> comparison(inputs);
  const Array<T>& x = comparison.x();
  add_analytic(comparison);
  COMPARE(conj);
  comparison.add("abs", cast<T>(abs(x)), [](auto v) { return std::complex(std::abs(v)); });
  comparison.add("parts", cast<T>(real(x) - imag(x)),
                 [](auto v) { return std::complex(v.real() - v.imag()); });
  comparison.add("sign", sign(x), [](auto v) { return v / std::abs(v); });
  comparison.add("expm1", expm1(x), [](auto v) { return std::exp(v) - 1.0L; });
  comparison.add("log1p", log1p(x / 8), [](auto v) { return std::log(v / 8.0L + 1.0L); });
  comparison.add("log2", log2(x), [](auto v) { return std::log(v) / std::log(2.0L); });
  comparison.add("exp2", exp2(x), [](auto v) { return std::pow(2.0L, v); });
  comparison.check(16 * epsilon<T>);
}

TEST_CASE("complex division and roots keep their range", "[language]") {
  const Array<c128> huge{c128(1e300, 1e300)};
  CHECK_VALUES(huge / huge, {1});
  CHECK_VALUES(sqrt(Array<c128>{c128(-1.6e308, 0)}) / 1e154, {c128(0, std::sqrt(1.6))}, 1e-15);
}

TEST_CASE("integers wrap, and division never traps", "[language]") {
  const Array<int> x{7, -7};
  CHECK_VALUES(x / 2, {3, -3});
  CHECK_VALUES(x % 2, {1, -1});
  CHECK_VALUES(mod(x, -3), {-2, -1});
  CHECK_VALUES(floor_divide(Array<int>{-9, 9}, Array<int>{4, -4}), {-3, -3});
  for (const Array<int>& zero :
       {(x / 0).array(), (x % 0).array(), floor_divide(x, 0).array(), mod(x, 0).array()})
    CHECK_VALUES(zero, {0, 0});
  CHECK_VALUES(Array<int>{INT32_MIN} / -1, {INT32_MIN});
  CHECK_VALUES(Array<int>{INT32_MIN} % -1, {0});
  CHECK_VALUES(abs(Array<int>{INT32_MIN}), {INT32_MIN});
  CHECK_VALUES((Array<std::int8_t>{100} + 100) / 2, {-28});
  CHECK_VALUES(square(Array<std::uint16_t>{65535}), {1});
  CHECK_VALUES(pow(x, 2), {49, 49});
  CHECK_VALUES(pow(Array<int>{2, 1, -1, 0}, -3), {0, 1, -1, 0});
  CHECK(pow(Array<int>{2, 4}, -1.0).to_vector() == std::vector<double>{0.5, 0.25});
  CHECK(pow(Array<int64_t>{3}, 39).item() == 4052555153018976267);
}

TEST_CASE("floats floor-divide as in NumPy", "[language]") {
  const Array<double> x{7.5, -7.5, 1, 0};
  CHECK_VALUES(floor_divide(x, Array<double>{2, 2, 0.1, -1}), {3, -4, 9, -0.0});
  CHECK_VALUES(mod(x, -2), {-0.5, -1.5, -1, -0.0});
  CHECK_VALUES(floor_divide(x, 0), {inf, -inf, inf, nan});
}

TEST_CASE("comparison, logic and bits", "[language]") {
  const Array<double> x{1, 2, nan};
  CHECK_VALUES(x == 2, {0, 1, 0});
  CHECK_VALUES(x != 2, {1, 0, 1});
  CHECK_VALUES(x <= 1 || 2 <= x, {1, 1, 0});
  CHECK_VALUES(!(x > 1 && x >= 2), {1, 0, 1});
  CHECK_VALUES(logical_xor(isnan(x), x < 2), {1, 0, 1});
  CHECK_VALUES(isfinite(1 / (x - 1)) + 2 * isinf(1 / (x - 1)), {2, 1, 0});
  CHECK_VALUES(signbit(Array<float>{-0.0, 0, -3}), {1, 0, 1});
  CHECK_VALUES(~(x > 1), {1, 0, 1});

  const Array<int> n{12, -8};
  CHECK_VALUES(((n & 10) | 1) ^ ~n, {-6, 14});
  CHECK_VALUES(n << 2, {48, -32});
  CHECK_VALUES(n >> 2, {3, -2});
  CHECK_VALUES(n << 32, {0, 0});
  CHECK_VALUES(n >> 40, {0, -1});
}

TEST_CASE("where, clip, minimum and sign", "[language]") {
  const Array<double> x{2, -3, nan};
  CHECK_VALUES(where(x < 0, nan, x), {2, nan, nan});
  CHECK_VALUES(clip(x, -1, 1), {1, -1, nan});
  CHECK_VALUES(minimum(0, x), {0, -3, nan});
  CHECK_VALUES(maximum(x, 0), {2, 0, nan});
  CHECK_VALUES(sign(x), {1, -1, nan});
}

TEMPLATE_TEST_CASE("long chains of integer choices", "[language]", std::int8_t, int, int64_t) {
  using T = TestType;
  std::vector<T> expected{-100, -7, 0, 30, 60, 100};
  Array<T> x = from_host(expected, {6});
  for (int step = 1; step <= 12; ++step) {
    x = minimum(maximum(x - 2, step - 60), 90 - step);
    x = where(x + 1 > -55, x + 1, -55);
    for (T& value : expected)
      value = static_cast<T>(
          std::max(std::clamp(static_cast<int>(value) - 2, step - 60, 90 - step) + 1, -55));
  }
  CHECK(x.to_vector() == expected);
}

TEST_CASE("casts are defined for every value", "[language]") {
  const Array<double> x{1.9, -1.9, 1e30, -1e30, nan};
  CHECK_VALUES(cast<int>(x), {1, -1, INT32_MAX, INT32_MIN, 0});
  CHECK_VALUES(cast<std::uint8_t>(x), {1, 0, 255, 0, 0});
  CHECK_VALUES(cast<bool>(Array<c64>{0, c64(0, 1)}), {0, 1});
  CHECK_VALUES(cast<std::int8_t>(Array<int>{300}), {44});
}

TEST_CASE("the half types round every step, once", "[language]") {
  CHECK_VALUES(cast<float>(cast<float16>(Array<float>{2049, 2051, 65519, 65520, 3e-8, 2e-8, nan})),
               {2048, 2052, 65504, inf, 0x1p-24, 0, nan});
  const Array<float> odd{2049};
  CHECK(cost_of([&] { CHECK_VALUES(cast<float>(cast<float16>(odd)), {2048}); }).kernel_launches ==
        1);
  CHECK_VALUES(cast<float16>(Array<double>{2049.0000001}), {2050});
  CHECK_VALUES(cast<bf16>(Array<float>{257, 259, 3.4e38}), {256, 260, inf});
  CHECK_VALUES(Array<float16>{2048} + 1 + 1, {2048});
  CHECK_VALUES(nextafter(Array<float16>{1, 0}, Array<float16>{2, -1}), {1 + 0x1p-10, -0x1p-24});

  std::vector<float16> all(0x7c01);
  for (std::size_t bits = 0; bits < all.size(); ++bits)
    all[bits] = std::bit_cast<float16>(static_cast<std::uint16_t>(bits));
  std::vector<double> expected(all.size(), inf);
  for (int bits = 0; bits < 0x7c00; ++bits)
    expected[bits] =
        bits < 1024 ? std::ldexp(bits, -24) : std::ldexp(1024 + bits % 1024, bits / 1024 - 25);
  CHECK_VALUES(cast<float>(from_host(all)), expected);
  CHECK_VALUES(cast<float16>(from_host(expected)), expected);
}

TEST_CASE("no algebra that changes a result", "[language]") {
  CHECK_VALUES(Array<double>{inf, nan, -2} * 0, {nan, nan, -0.0});
  CHECK_VALUES(1 / (Array<double>{-0.0} + 0), {inf});
  CHECK_VALUES(log(exp(Array<float>{100})), {inf});
  CHECK(std::bit_cast<std::uint32_t>((Array<float>{1} * (1.0 / 3)).item()) == 0x3eaaaaab);

  const Array<double> x{1 + 0x1p-30};
  CHECK_VALUES(x * x - (1 + 0x1p-29), {0});
  CHECK_VALUES(fma(x, x, -(1 + 0x1p-29)), {0x1p-60});
}

TEMPLATE_TEST_CASE("one math routine serves every schedule and tail", "[language]", float, double) {
  const auto check = [](const auto& function) {
    const Array<TestType> x = from_host(std::vector<TestType>(67, 1));
    const std::vector<TestType> all(67, function(Array<TestType>{1}).item());
    CHECK_VALUES(function(x), all);
    CHECK_VALUES(function(x(slice({}, {}, -1))), all);
    CHECK_VALUES(function(x(0)) * x, all);
  };
  check([](const auto& x) { return exp(x); });
  check([](const auto& x) { return sin(x); });
}

TEST_CASE("float exp is accurate from underflow to overflow", "[language]") {
  const Array<float> x = linspace<float>(-105, 88.72, 100003);
  const std::vector<float> given = x.to_vector();
  const std::vector<float> results = exp(x).to_vector();
  double worst = 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const double exact = std::exp(double{given[i]});
    const double unit = std::ldexp(1, std::max(std::ilogb(exact) - 23, -149));
    worst = std::max(worst, std::abs(results[i] - exact) / unit);
  }
  CHECK(worst <= 2);
  CHECK_VALUES(exp(Array<float>{0, -0.0, 88.73, 1e30, inf, -1e30, -inf, nan}),
               {1, 1, inf, inf, inf, 0, 0, nan});
}

TEST_CASE("broadcasting", "[language]") {
  CHECK_VALUES(counting({2, 1}) * 10 + counting({3}), {0, 1, 2, 10, 11, 12});
  CHECK_VALUES(counting({2, 1, 2}) + counting({2, 1}), {0, 1, 1, 2, 2, 3, 3, 4});
  CHECK((zeros<int>({0, 3}) + ones<int>({3})).shape() == Shape{0, 3});
  CHECK((zeros<int>({0}) + 1).to_vector().empty());
}

TEST_CASE("compound assignment", "[language]") {
  Array<int> x{5, 6};
  x += 3;
  x *= x;
  x -= 4;
  x /= 2;
  x %= 16;
  x <<= 1;
  x |= 1;
  CHECK_VALUES(x, {29, 13});
}

} // namespace
} // namespace afx::test
