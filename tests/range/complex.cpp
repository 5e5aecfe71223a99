#include "range/elementwise.hpp"

#include <numbers>

namespace afx::test::sweep {
namespace {

/// What an error is measured against: the part that it is in, or the larger part.
enum class Against : std::uint8_t { own_part, larger_part };

/// A result that overflows says nothing of the other part, if errors are measured against it.
template <class T>
bool agrees(std::complex<T> actual, LongComplex exact, Against against, Long units) {
  const Long larger = std::max(std::abs(exact.real()), std::abs(exact.imag()));
  if (against == Against::larger_part && !(larger < format_of<T>.greatest())) return true;
  const auto part_agrees = [&](Long part, Long wanted) {
    return sweep::agrees(part, wanted, against == Against::own_part ? std::abs(wanted) : larger,
                         units, format_of<T>);
  };
  return part_agrees(actual.real(), exact.real()) && part_agrees(actual.imag(), exact.imag());
}

template <class T> std::vector<std::complex<T>> plane_of(const std::vector<T>& values) {
  std::vector<std::complex<T>> points;
  for (const T real : values)
    for (const T imaginary : values) points.emplace_back(real, imaginary);
  return points;
}

using Z = LongComplex;

TEMPLATE_TEST_CASE("complex functions keep the whole range, and their branch cuts",
                   "[language][range]", float, double) {
  using T = std::complex<TestType>;
  const std::vector<T> inputs = plane_of(landmarks<TestType>());
  const Array<T> z = from_host(inputs);
  Batch<T> batch;
  const auto add = [&](const char* name, const Array<T>& result, Z (*reference)(Z),
                       Against against = Against::own_part) {
    batch.add(name, result, [&inputs, reference, against](std::size_t i, T actual) {
      return agrees(actual, reference(inputs[i]), against, 16);
    });
  };
#define SWEEP(name) add(#name, name(z), [](Z v) { return std::name(v); })
  // clang-format off
  SWEEP(sqrt); SWEEP(exp); SWEEP(sin); SWEEP(cos); SWEEP(tan); SWEEP(sinh); SWEEP(cosh);
  SWEEP(tanh); SWEEP(asin); SWEEP(acos); SWEEP(atan); SWEEP(asinh); SWEEP(acosh); SWEEP(atanh);
  SWEEP(log); SWEEP(log10);
#undef SWEEP
  add("abs", cast<T>(abs(z)), [](Z v) { return Z(std::abs(v)); });
  // clang-format on
  add("sign", sign(z), [](Z v) { return v == Z() ? v : v / std::abs(v); });
  add("log2", log2(z), [](Z v) { return std::log(v) / std::numbers::ln2_v<Long>; });
  const Against whole = Against::larger_part;
  add(
      "log1p", log1p(z),
      [](Z v) {
        return std::abs(v) < 1e-6L ? v - v * v / 2.0L + v * v * v / 3.0L
                                   : std::log(Z(1 + v.real(), v.imag()));
      },
      whole);
  add(
      "expm1", expm1(z),
      [](Z v) {
        return std::abs(v) < 1 ? 2.0L * std::exp(v / 2.0L) * std::sinh(v / 2.0L)
                               : std::exp(v) - 1.0L;
      },
      whole);
  add(
      "exp2", exp2(where(abs(imag(z)) < 3, z, 0)),
      [](Z v) { return std::abs(v.imag()) < 3 ? std::exp(v * std::numbers::ln2_v<Long>) : 1; },
      whole);
  add(
      "sigmoid", sigmoid(where(abs(imag(z)) < 2, z, -inf)),
      [](Z v) {
        return std::abs(v.imag()) < 2 && v.real() > -5000 ? 1.0L / (1.0L + std::exp(-v)) : 0;
      },
      whole);
  add("square", square(z), [](Z v) { return v * v; }, whole);
  add("reciprocal", reciprocal(z), [](Z v) { return 1.0L / v; }, whole);
  add("pow 3", pow(z, 3), [](Z v) { return v * v * v; }, whole);
  add("pow -2", pow(z, -2), [](Z v) { return 1.0L / (v * v); }, whole);
  batch.check([&](std::size_t i) { return printed(inputs[i]); });
}

TEMPLATE_TEST_CASE("complex products and quotients keep the whole range", "[language][range]",
                   float, double) {
  using T = std::complex<TestType>;
  const Format format = format_of<TestType>;
  std::vector<TestType> parts;
  for (const Long part :
       {0.0L, 3 * format.least(), -7 * format.least(), std::sqrt(format.least()), 0.45L, -1.05L,
        3.0L, 0.45L * std::sqrt(format.greatest()), 1.05L * std::sqrt(format.greatest()),
        -0.42L * format.greatest(), format.greatest()})
    parts.push_back(static_cast<TestType>(part));
  const auto inputs = pairs_of(plane_of(parts));
  const Array<T> z = from_host(inputs.first);
  const Array<T> w = from_host(inputs.second);
  Batch<T> batch;
  batch.add("multiply", z * w, [&](std::size_t i, T actual) {
    return agrees(actual, Z(inputs.first[i]) * Z(inputs.second[i]), Against::larger_part, 4);
  });
  batch.add("divide", z / w, [&](std::size_t i, T actual) {
    return agrees(actual, Z(inputs.first[i]) / Z(inputs.second[i]), Against::larger_part, 4);
  });
  batch.check(
      [&](std::size_t i) { return printed(inputs.first[i]) + ", " + printed(inputs.second[i]); });
}

TEMPLATE_TEST_CASE("a complex product rounds each of its terms", "[language][range]", c64, c128) {
  const Array<TestType> z = sample<TestType>({67}) / 3;
  eval(z);
  const Array<TestType> mirrored = from_host(conj(z).to_vector());
  const std::vector<TestType> squares = (z * mirrored).to_vector();
  CHECK(std::all_of(squares.begin(), squares.end(), [](TestType v) { return v.imag() == 0; }));
}

TEST_CASE("a complex quotient keeps a part that is far smaller than the other",
          "[language][range]") {
  const Array<c128> z{c128(0x1p1023, 0x1p-1023), c128(0x1p1020, 0x1p-844), c128(0x1p900, 0x1p-900)};
  const Array<c128> w{c128(0x1p677, 0x1p-677), c128(0x1p656, 0x1p-780), 2};
  CHECK_VALUES(z / w, {{0x1p346, -0x1p-1008}, {0x1p364, -0x1p-1072}, {0x1p899, 0x1p-901}});
}

TEST_CASE("complex functions have limits at infinity", "[language][range]") {
  constexpr double pi = std::numbers::pi;
  const Array<c128> z{c128(inf, 1), c128(-inf, 0), c128(2, -inf)};
  CHECK_VALUES(sign(z), {1, -1, c128(0, -1)});
  CHECK_VALUES(real(asin(z)), {pi / 2, -pi / 2, 0}, 1e-15);
  CHECK_VALUES(imag(acos(z)), {-inf, -inf, inf});
  CHECK_VALUES(atanh(z), {{0, pi / 2}, {0, pi / 2}, {0, -pi / 2}}, 1e-15);
  CHECK_VALUES(real(log(z)), {inf, inf, inf});
  CHECK_VALUES(exp(z(slice(0, 2))), {{inf, inf}, 0});
}

} // namespace
} // namespace afx::test::sweep
