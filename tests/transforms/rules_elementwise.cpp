#include "transforms/differences.hpp"

namespace afx::test {
namespace {

TEST_CASE("derivatives of arithmetic", "[rules]") {
  check_derivatives({
      CASE((2, 5), add(x(0), x(1)), subtract(x(0), x(1)), negative(x), positive(x), square(x)),
      CASE((2, 5), multiply(x(0), x(1)), divide(x(0), x(1) + 2), reciprocal(x + 2), 3 * x / 7),
      CASE((3, 5), fma(x(0), x(1), x(2)), pow(x(0) + 2, x(1)), pow(x, 3), pow(x, 7), pow(2, x)),
      CASE((2, 5), fmod(5 * x(0), x(1) + 2), mod(5 * x(0), x(1) - 2), remainder(5 * x, 2)),
      CASE((2, 5), x * floor(3 * x), ceil(x) + trunc(x) + round(x), floor_divide(x(0), x(1))),
      CASE((2, 5), x * abs(x), x * sign(x), copysign(x(0), x(1)), nextafter(x(0), x(1))),
      CASE((3, 5), where(x(0) > 0, x(1), square(x(2))), clip(x(0), -abs(x(1)), 0.5)),
      CASE((2, 5), minimum(x(0), x(1)), maximum(square(x), 0.3), real(x) + imag(x) + conj(x)),
      CASE((3, 4), x * x(0) + exp(x(slice(), slice(0, 1))) * x(1, 2), cast<double>(x > 0) * x),
  });
}

TEST_CASE("derivatives of powers and special functions", "[rules]") {
  check_derivatives({
      CASE((6), sqrt(x + 2), cbrt(x), exp(x), exp2(x), expm1(x)),
      CASE((6), log(x + 2), log2(x + 2), log10(x + 2), log1p(x / 2)),
      CASE((2, 5), hypot(x(0), x(1)), logaddexp(x(0), x(1)), sigmoid(3 * x)),
      CASE((6), erf(x), erfc(x), lgamma(x + 1.2), lgamma(20 * x + 30), lgamma(x / 3 - 4.5)),
  });
}

TEST_CASE("derivatives of angles", "[rules]") {
  check_derivatives({
      CASE((6), sin(x), cos(x), tan(x), asin(x * 0.9), acos(x * 0.9), atan(x)),
      CASE((6), sinh(x), cosh(x), tanh(x), asinh(x), acosh(x + 2.5), atanh(x * 0.9)),
      CASE((2, 5), atan2(x(0), x(1))),
  });
}

#define Z complex_of(x)

TEST_CASE("derivatives of complex functions", "[rules]") {
  check_derivatives({
      CASE((2, 2, 4), Z(0) * Z(1), Z(0) / (Z(1) + 2), square(Z), pow(Z(0) + 2, Z(1)), Z * x),
      CASE((2, 4), abs(Z), sign(Z), conj(Z) * Z(0), real(Z) * imag(Z), cast<double>(Z * Z)),
      CASE((2, 4), sqrt(Z), exp(Z), exp2(Z), expm1(Z), log(Z), log2(Z), log10(Z), log1p(Z)),
      CASE((2, 4), sin(Z), cos(Z), tan(Z), asin(2 * Z), acos(2 * Z), atan(2 * Z), sigmoid(Z)),
      CASE((2, 4), sinh(Z), cosh(Z), tanh(Z), asinh(2 * Z), acosh(2 * Z), atanh(2 * Z)),
      CASE((2, 4), where(x(0) > 0, Z, x(1)), c128(1, 2) * Z, x / c128(2, 1)),
  });
}

#undef Z

} // namespace
} // namespace afx::test
