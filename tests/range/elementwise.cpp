#include "range/elementwise.hpp"

#include "ops/algebra.hpp"

namespace afx::test::sweep {
namespace {

template <class T> std::vector<T> landmarks_and_specials() {
  std::vector<T> values = landmarks<T>();
  for (const double special : {inf, -inf, nan}) values.push_back(static_cast<T>(special));
  return values;
}

/// `Op` on two arrays, for the operations that have no public name.
template <class T> Array<T> applied(detail::Op op, const Array<T>& x, const Array<T>& y) {
  return detail::like<Array<T>>(graph::apply(op, {detail::value_of(x), detail::value_of(y)}));
}

TEMPLATE_TEST_CASE("real functions of one argument keep the whole range", "[language][range]",
                   float16, bf16, float, double) {
  using T = TestType;
  const std::vector<T> inputs = landmarks_and_specials<T>();
  const Array<T> x = from_host(inputs);
  Batch<T> batch;
  const auto add = [&](const char* name, const Array<T>& result, Long (*reference)(Long)) {
    batch.add(name, result, [&inputs, reference](std::size_t i, T actual) {
      const Long exact = reference(inputs[i]);
      return agrees(actual, exact, std::abs(exact), sizeof(T) == 2 ? 1 : 6, format_of<T>) &&
             (exact != 0 || std::signbit(exact) == std::signbit(static_cast<Long>(actual)));
    });
  };
#define SWEEP(name) add(#name, name(x), [](Long v) { return std::name(v); })
  // clang-format off
  SWEEP(sqrt); SWEEP(cbrt); SWEEP(exp); SWEEP(exp2); SWEEP(expm1); SWEEP(log); SWEEP(log2);
  SWEEP(log10); SWEEP(log1p); SWEEP(sin); SWEEP(cos); SWEEP(tan); SWEEP(asin); SWEEP(acos);
  SWEEP(atan); SWEEP(sinh); SWEEP(cosh); SWEEP(tanh); SWEEP(asinh); SWEEP(acosh); SWEEP(atanh);
  SWEEP(erf); SWEEP(erfc); SWEEP(floor); SWEEP(ceil); SWEEP(trunc); SWEEP(abs);
#undef SWEEP
  add("round", round(x), [](Long v) { return std::rint(v); });
  // clang-format on
  add("lgamma", lgamma(abs(x)), [](Long v) { return std::lgamma(std::abs(v)); });
  add("reciprocal", reciprocal(x), [](Long v) { return 1 / v; });
  add("sigmoid", sigmoid(x), [](Long v) { return 1 / (1 + std::exp(-v)); });
  add("exponent", detail::like<Array<T>>(ops::exponent(detail::value_of(x))),
      [](Long v) { return v == 0 || !std::isfinite(v) ? 0 : std::logb(v); });
  batch.check([&](std::size_t i) { return printed(inputs[i]); });
}

TEMPLATE_TEST_CASE("real functions of two arguments keep the whole range", "[language][range]",
                   float16, bf16, float, double) {
  using T = TestType;
  const auto inputs = pairs_of(landmarks_and_specials<T>());
  const Array<T> x = from_host(inputs.first);
  const Array<T> y = from_host(inputs.second);
  Batch<T> batch;
  const auto add = [&](const char* name, const Array<T>& result, Long (*reference)(Long, Long),
                       bool cancels = false) {
    batch.add(name, result, [&inputs, reference, cancels](std::size_t i, T actual) {
      const Long a = inputs.first[i];
      const Long b = inputs.second[i];
      const Long exact = reference(a, b);
      const Long size = std::abs(exact) + (cancels ? std::abs(std::max(a, b)) : 0);
      return agrees(actual, exact, size, sizeof(T) == 2 ? 1 : 4, format_of<T>);
    });
  };
  add("divide", x / y, [](Long a, Long b) { return a / b; });
  add("pow", pow(x, y), [](Long a, Long b) { return std::pow(a, b); });
  add("hypot", hypot(x, y), [](Long a, Long b) { return std::hypot(a, b); });
  add("atan2", atan2(x, y), [](Long a, Long b) { return std::atan2(a, b); });
  add("fmod", fmod(x, y), [](Long a, Long b) { return std::fmod(a, b); });
  add("fma", fma(x, y, -x), [](Long a, Long b) { return std::fma(a, b, -a); });
  add("mod", mod(x, y), [](Long a, Long b) {
    const Long rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  });
  add("floor_divide", floor_divide(x, y), [](Long a, Long b) -> Long {
    if (b == 0) return a / b;
    if (std::isinf(a)) return nan;
    return std::isinf(b) && a != 0 && !std::isnan(a) && (a < 0) != (b < 0) ? -1 : std::floor(a / b);
  });
  add(
      "logaddexp", logaddexp(x, y),
      [](Long a, Long b) {
        if (std::isnan(a) || std::isnan(b) || (std::isinf(a) && a == b)) return a + b;
        return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
      },
      true);
  add("scalbn", applied<T>(detail::Op::scalbn, x, trunc(where(isnan(y), 0, y))),
      [](Long a, Long b) {
        return std::ldexp(a,
                          std::isnan(b) ? 0 : static_cast<int>(std::clamp(b, -5000.0L, 5000.0L)));
      });
  batch.check(
      [&](std::size_t i) { return printed(inputs.first[i]) + ", " + printed(inputs.second[i]); });
}

TEMPLATE_TEST_CASE("scaling by the exponent is exact, there and back", "[language][range]", float,
                   double) {
  const Array<TestType> x = from_host(landmarks<TestType>());
  const auto power = detail::like<Array<TestType>>(ops::exponent(detail::value_of(x)));
  const Array<TestType> fraction = applied<TestType>(detail::Op::scalbn, x, -power);
  CHECK(all(x == 0 || (abs(fraction) >= 1 && abs(fraction) < 2)).item());
  CHECK_VALUES(applied(detail::Op::scalbn, fraction, power), x);
}

TEST_CASE("a plain number need not lie in the range of the array", "[language][range]") {
  const Array<float> x{0x1p100, 0x1p-100, 0, inf};
  static_assert(std::same_as<decltype(x * 0x1p-200)::value_type, float>);
  CHECK_VALUES(x * 0x1p-200, {0x1p-100, 0, 0, inf});
  CHECK_VALUES((x + x) / 0x1p200 * 2, {0x1p-98, 0, 0, inf});
  CHECK_VALUES(x * 0x1p200, {inf, 0x1p100, 0, inf});
  CHECK_VALUES(x * 0x1.0001p-140, {0x1.0001p-40, 0, 0, inf});
  CHECK_VALUES(cast<c64>(x(0)) * c128(0, 0x1p-200) * 0x1p100, {c128(0, 1)});
  CHECK_VALUES(x > 1e300, {0, 0, 0, 1});
  CHECK_VALUES(x == 1e300, {0, 0, 0, 0});
  CHECK_VALUES(x < 1e-50, {0, 0, 1, 0});
  CHECK_VALUES(Array<float>{1e-40} == 1e-40, {1});
  CHECK_VALUES(Array<float>{0.1} == 0.1, {1});

  const Array<float16> h{32768, 0.25};
  CHECK_VALUES(h / 131072, {0.25, 0x1p-19});
  CHECK_VALUES(h - 81920.0, {-49152, -inf});
  CHECK_VALUES(h * 0x1p-30, {0x1p-15, 0});
}

TEST_CASE("integers compare exactly with a floating number", "[language][range]") {
  CHECK_VALUES(Array<int>{16777216, 16777217} > 0x1p24F, {0, 1});
  const int64_t large = int64_t{1} << 60;
  const Array<int64_t> x{large - 1, large, large + 1};
  CHECK_VALUES(x > 0x1p60F, {0, 0, 1});
  CHECK_VALUES(0x1p60 == x, {0, 1, 0});
  CHECK_VALUES(cast<std::uint64_t>(x) >= 0x1p60, {0, 1, 1});
  CHECK_VALUES(x < 1e300, {1, 1, 1});
}

TEST_CASE("isclose keeps the whole range", "[language][range]") {
  const Array<float> x{3e38, -3e38, inf};
  CHECK_VALUES(isclose(x, 3e38, 1.5), {1, 0, 0});
  CHECK_VALUES(isclose(x, 3e38, 2.5), {1, 1, 0});
  CHECK_VALUES(isclose(x, 1e300), {0, 0, 0});
  CHECK_VALUES(isclose(x, 4e38, 0.3), {1, 0, 0});
  CHECK_VALUES(isclose(x, 3e38, 0, 5e38), {1, 0, 0});
  CHECK_VALUES(isclose(Array<float16>{65504, inf}, 66000, 0.01), {1, 0});
  CHECK_VALUES(isclose(Array<c64>{c64(3e38, 3e38), 1}, c64(3e38, 3.00001e38)), {1, 0});
  CHECK_VALUES(isclose(Array<int>{16777217}, 0x1p24F, 0, 0), {0});
}

} // namespace
} // namespace afx::test::sweep
