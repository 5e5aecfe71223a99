#include "support/testing.hpp"

#include <algorithm>

// Outside afx, as a user's would be.
AFX_FUNCTION(size_of_growth, (float x) { return abs(x) + exp(x); });

namespace afx::test {
namespace {

AFX_FUNCTION(softplus, (auto x) { return x > 20 ? x : std::log1p(std::exp(x)); });
AFX_FUNCTION(
    huber, (float error, float limit) {
      const float size = std::abs(error);
      return size <= limit ? size * size / 2 : limit * (size - limit / 2);
    });
AFX_FUNCTION(
    collatz_steps, (auto n) {
      int steps = 0;
      for (; n > std::int64_t{1}; ++steps)
        n = n % 2 == 0 ? n / 2 : std::max(3 * n + 1, std::int64_t{0});
      return steps;
    });

AFX_FUNCTION(is_past_pi, (double x) { return x > M_PI; });

TEST_CASE("a user's function works on arrays and on numbers", "[language]") {
  const Vector<double> x{-1, 0, 30};
  CHECK_VALUES(softplus(x), {std::log1p(std::exp(-1)), std::log(2), 30}, 1e-15);
  CHECK_VALUES(softplus(cast<float16>(x)), {softplus(-1.0), softplus(0.0), 30}, 1e-6);
  CHECK_VALUES(huber(Array<float>{{0.5}, {-3}}, Array<float>{1, 2}), {0.125, 0.125, 2.5, 4});
  CHECK_VALUES(huber(x, 2), {0.5, 0, 58});
  CHECK_VALUES(collatz_steps(Array<int64_t>{1, 6, 27}), {0, 8, 111});
  CHECK_VALUES(is_past_pi(x), {0, 0, 1});
  CHECK_VALUES(size_of_growth(Array<float>{-200.5, 100}), {200.5, inf});
  static_assert(std::same_as<decltype(softplus(x)), Vector<double>>);
  static_assert(std::same_as<decltype(is_past_pi(x)), Array<bool>>);
  CHECK_FAILS(ShapeError, huber(x, zeros<float>({2})), "huber", "(3,)", "(2,)");
}

TEST_CASE("a user's function fuses like any other", "[engine]") {
  const Array<float> x = sample<float>({1001});
  const Scalar<float> loss = mean(huber(softplus(2 * x) - 1, 0.5));
  CHECK(lacks(explain(loss), {"softplus", "huber"}) == "");
  CHECK(cost_of([&] { eval(loss); }).kernel_launches == 1);
  double total = 0;
  for (const float v : x.to_vector()) total += huber(softplus(2 * v) - 1, 0.5F);
  CHECK_VALUES(loss, {total / 1001}, 1e-6);
}

} // namespace
} // namespace afx::test
