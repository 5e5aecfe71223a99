#include "transforms/differences.hpp"

namespace {

AFX_FUNCTION(bent, (auto x, auto y) { return x > 0 ? std::pow(x, 2.5) * y : std::sin(x * y) / 2; });
AFX_FUNCTION(
    series, (double x, int terms) {
      auto total = 0.0;
      double term = 1;
      for (int k = 1; k <= terms; ++k) {
        total += term;
        term *= x / k;
      }
      return total;
    });
AFX_FUNCTION(
    assorted, (auto x) {
      const auto t = std::abs(x) + 1.5;
      return exp(x) + exp2(x) + expm1(x) + log(t) + log2(t) + log10(t) + log1p(t) + sqrt(t) +
             cbrt(t) + cos(x) + tan(x) + asin(x / 2) + acos(x / 3) + atan(x) + atan2(x, t) +
             sinh(x) + cosh(x) + tanh(x) + asinh(x) + acosh(t) + atanh(x / 2) + erf(x) +
             2 * erfc(x) + lgamma(t) + hypot(x, 2) + pow(t, x) + fma(x, x, t) + fmod(7 * x, t) +
             fmin(x, 0.1) + fmax(x * x, 0.2) + copysign(t, x) + x * floor(3 * x) +
             std::clamp(x, -0.5, 0.5);
    });

AFX_FUNCTION(damped, (auto x) { return std::tanh(x) / 2; });

} // namespace

namespace afx::test {
namespace {

TEST_CASE("a user's function is differentiated from its text", "[transforms]") {
  if (const char* compiler = std::getenv("AFX_CXX");
      compiler != nullptr && default_device().is_cpu()) {
    const auto f = [](const Doubles& x) { return sum(bent(x, x)); };
    CHECK_FAILS(DeviceError, eval(grad(f)(Doubles{1})), "derivative of bent", "compiler");
    return;
  }
  check_derivatives(
      {CASE((2, 5), bent(x(0), x(1)) + series(x(0), Array<int>{6}) + assorted(x(1)))});
}

TEST_CASE("a user's function works in a rolled loop", "[transforms]") {
  Doubles x = ones<double>({8});
  double expected = 1;
  for (int step = 0; step < 2000; ++step) {
    x = damped(x) + 1;
    expected = std::tanh(expected) / 2 + 1;
  }
  CHECK_VALUES(x(0), {expected}, 1e-14);
}

} // namespace
} // namespace afx::test
