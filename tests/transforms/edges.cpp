// Kinks, ties, branches that are not taken, and the ends of the range.

#include "transforms/differences.hpp"

#include <numbers>

namespace afx::test {
namespace {

/// Checks the slope of each element in both modes.
void check_slopes(const Smooth& f, const Doubles& x, const Values& expected) {
  CHECK_VALUES(grad([&](const Doubles& at) { return sum(f(at)); })(x) + 0, expected, 1e-14);
  CHECK_VALUES(jvp(f, x, ones_like(x)).second + 0, expected, 1e-14);
}

/// Checks the gradient of a reduction in both modes.
void check_gradient(const Smooth& f, const Doubles& x, const Values& expected) {
  CHECK_VALUES(grad(f)(x) + 0, expected, 1e-14);
  const auto along = [&](const Doubles& v) { return jvp(f, x, reshape(v, x.shape())).second; };
  CHECK_VALUES(vmap(along)(eye<double>(x.size()).array()) + 0, expected, 1e-14);
}

#define OF_X(...) [](const Doubles& x) -> Doubles { return __VA_ARGS__; }

TEST_CASE("a branch that is not taken gives no NaN", "[transforms]") {
  const Smooth root = OF_X(where(x > 0, sqrt(x), 0));
  check_slopes(root, {-1, 0, 4}, {0, 0, 0.25});
  CHECK_VALUES(hessian([&](const Doubles& x) { return sum(root(x)); })(Doubles{-1, 4}) + 0,
               {0, 0, 0, -1.0 / 32});
  check_slopes(OF_X(where(x == 0, 1, sin(x) / x)), {0}, {0});
  check_slopes(OF_X(where(x > 0, x * log(x), 0)), {0, -1, 1}, {0, 0, 1});
  check_slopes(OF_X(where(x < 100, exp(x), x)), {1000}, {1});
  check_slopes(OF_X(where(isnan(Doubles{nan, 3}), 0, square(x - Doubles{nan, 3}))), {1, 1},
               {0, -4});
  check_gradient(OF_X(sum(log(x(x > 0)))), {-1, 0, 2}, {0, 0, 0.5});
  check_gradient(OF_X(sqrt(x)(1)), {-1, 4}, {0, 0.25});
  check_slopes(OF_X(sqrt(x)), {-1}, {nan});
}

TEST_CASE("kinks and ties share their slopes", "[transforms]") {
  check_slopes(OF_X(abs(x)), {-2, 0, 3}, {-1, 0, 1});
  check_slopes(OF_X(maximum(x, 0)), {-1, 0, 1}, {0, 0.5, 1});
  check_slopes(OF_X(clip(x, 0, 1)), {0, 0.5, 1, 2}, {0.5, 1, 0.5, 0});
  check_slopes(OF_X(maximum(x, x)), {3}, {1});
  check_slopes(OF_X(floor(x) + sign(x)), {0, 0.5}, {0, 0});
  check_gradient(OF_X(max(x)), {3, 1, 3}, {0.5, 0, 0.5});
  check_gradient(OF_X(sort(x)(0)), {1, 2, 1}, {1, 0, 0});
}

TEST_CASE("stable rules hold at zeros and at the ends of the range", "[transforms]") {
  check_slopes(OF_X(sigmoid(x)), {-inf, -1000, 0, 1000, inf}, {0, 0, 0.25, 0, 0});
  check_slopes(OF_X(sigmoid(x) * 1e40), {100}, {std::exp(-100) * 1e40});
  check_slopes(OF_X(tanh(x) * 1e40), {-50, 1e300}, {4 * std::exp(-100) * 1e40, 0});
  check_slopes(OF_X(1 / (1 + exp(-x))), {-1000, 1000}, {0, 0});
  check_slopes(OF_X(logaddexp(x, 0)), {-inf, -1000, 0, 1000, inf}, {0, 0, 0.5, 1, 1});
  check_slopes(OF_X(logaddexp(x, -inf)), {-inf, 0}, {0.5, 1});
  check_slopes(OF_X(pow(x, 0.0) + pow(x, 1.0) + pow(0, x + 1)), {0}, {1});
  check_slopes(OF_X(hypot(x, 0)), {0, 1e300, -1e-300}, {0, 1, -1});
  check_slopes(OF_X(hypot(x, 1.6e308)), {1.2e308, -inf}, {0.6, -1});
  check_slopes(OF_X(lgamma(x)), {1, 0.5, -0.5},
               {-std::numbers::egamma, -1.9635100260214235, 0.03648997397857652});
  check_gradient(OF_X(norm(x)), {0, 0}, {0, 0});
  check_gradient(OF_X(norm(x)), {3e200, -4e200}, {0.6, -0.8});
  check_gradient(OF_X(norm(x)), {3e-200, -4e-200}, {0.6, -0.8});
  check_gradient(OF_X(norm(x)), {1.2e308, 1.6e308}, {nan, nan});
  check_gradient(OF_X(stddev(x)), {2, 2}, {0, 0});
  check_gradient(OF_X(var(x)), {1e9, 1e9 + 2}, {-1, 1});
  check_gradient(OF_X(prod(x)), {2, 0, 3}, {0, 6, 0});
  check_gradient(OF_X(prod(x)), {{2, 0}, {0, 3}}, {0, 0, 0, 0});
  check_gradient(OF_X(prod(x) * 1e-200), {1e200, 1e200, 1e-200}, {1e-200, 1e-200, inf});
  check_gradient(OF_X(sum(cumprod(x))), {2, 0, 3}, {1, 8, 0});
  CHECK_VALUES(hessian(OF_X(prod(x)))(Doubles{0, 0, 3}) + 0, {0, 3, 0, 3, 0, 0, 0, 0, 0});
  check_gradient(OF_X(det(x)), {{1, 2}, {2, 4}}, {4, -2, -2, 1});
  check_gradient(OF_X(det(x)), {{0, 0}, {0, 0}}, {0, 0, 0, 0});
  check_gradient(OF_X(sum(eigvalsh(x))), {{1, 0}, {0, 1}}, {1, 0, 0, 1});
}

#undef OF_X

TEMPLATE_TEST_CASE("the slopes of a spread ignore an offset", "[transforms]", float, double) {
  using T = TestType;
  const auto variance = [](const Array<T>& x) { return var(x); };
  const auto deviation = [](const Array<T>& x) { return stddev(x); };
  for (int64_t count = 2; count <= 50; ++count)
    CHECK_FALSE(any(grad(deviation)(from_host(std::vector<T>(count, T(0.1)))) != 0).item());

  const T far = 1 / std::numeric_limits<T>::epsilon(); // No number lies between these two.
  const Array<T> x{far, far + 1};
  CHECK_VALUES(grad(variance)(x), {-0.5, 0.5}, 1e-6);
  CHECK_VALUES(grad(deviation)(x), {-0.5, 0.5}, 1e-6);
  CHECK_VALUES(jvp(deviation, x, ones_like(x)).second + 0, {0});
  const Array<T> y{far, far + 1, far + 3};
  CHECK_VALUES(jvp(variance, y, y).second, {28.0 / 9}, 1e-6);

  const T huge = std::numeric_limits<T>::max();
  const double slope = std::numbers::sqrt3 / 12;
  CHECK_VALUES(grad(deviation)(Array<T>{huge, -huge, -huge, -huge}),
               {3 * slope, -slope, -slope, -slope}, 1e-6);
}

TEMPLATE_TEST_CASE("a gradient has the type of its argument", "[transforms]", float16, bf16,
                   float) {
  const Array<TestType> x = cast<TestType>(Doubles{0.5, -1, 2});
  const auto f = [](const auto& at) { return sum(tanh(at) * at(0)) + norm(at); };
  const Array<TestType> g = grad(f)(x);
  CHECK_VALUES(g, grad(f)(Doubles{0.5, -1, 2}), 0.02);
  const Scalar<TestType> slope = jvp(f, x, ones_like(x)).second;
  CHECK_VALUES(slope, sum(g), 0.02);
  // The terms are added in float, where 4097 ones do not stall at 2048 or 256.
  const auto spread = [](const auto& at) { return sum(cast<float>(at * ones<TestType>({4096}))); };
  CHECK_VALUES(grad(spread)(x(0)), {4096});
}

TEST_CASE("a step against a complex gradient descends", "[transforms]") {
  const Complexes target{c128(1, 2), c128(-3, 0.5)};
  const auto loss = [&](const Complexes& z) { return sum(square(abs(z - target))); };
  Complexes z = zeros_like(target);
  z -= 0.5 * grad(loss)(z);
  CHECK_VALUES(z, target, 1e-15);
}

TEST_CASE("empty arrays and results that ignore the argument", "[transforms]") {
  const auto total = [](const Doubles& x) { return sum(exp(x)); };
  CHECK(grad(total)(zeros<double>({0, 3})).shape() == Shape(0, 3));
  CHECK(jacobian(total)(zeros<double>({0})).shape() == Shape(0));
  CHECK(vmap([](const Doubles& x) { return outer(x, x); })(zeros<double>({0, 2})).shape() ==
        Shape(0, 2, 2));
  CHECK_VALUES(vmap(total)(zeros<double>({2, 0})), {0, 0});
  CHECK_VALUES(grad([&](const Doubles& x) { return total(x(slice(0, 0))); })(Doubles{1}), {0});
  CHECK_VALUES(grad([](const Doubles& /*x*/) { return Scalar<double>(3); })(Doubles{1, 2}), {0, 0});
}

} // namespace
} // namespace afx::test
