// Masks, infinities, NaN and the ends of the range, where tiles must give what the formula does.

#include "contractions/tiled.hpp"

namespace afx::test {
namespace {

/// Equal to the last bits that a float has, however small.
void check_relative(const Array<float>& result, const Dense& expected) {
  const std::vector<float> values = result.to_vector();
  int64_t misses = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto wanted = static_cast<float>(expected.data[i]);
    misses += values[i] == wanted || (std::isnan(values[i]) && std::isnan(wanted)) ||
                      std::abs(values[i] - wanted) <= 3e-6 * std::abs(wanted) + 1e-44
                  ? 0
                  : 1;
  }
  CHECK(misses == 0);
}

TEMPLATE_TEST_CASE("tiles that a mask hides are skipped only if they do not count",
                   "[contractions]", float, bf16) {
  using T = TestType;
  constexpr int64_t length = 1100;
  const Array<T> q = noise<T>({2, 600, 16}, 1);
  const Array<T> k = noise<T>({2, length, 16}, 2);
  Array<T> v = noise<T>({2, length, 8}, 3);
  const auto check = [&](double filler, int64_t ahead) {
    INFO(filler << ", " << ahead << " ahead");
    const auto formula = [&](const auto& a, const auto& b, const auto& c, const auto& visible) {
      return matmul(shares_of(where(visible, matmul(a, b.t()), filler)), c);
    };
    const Array<T> result = formula(q, k, v, causal(600, length, ahead));
    CHECK(contractions_in(result) == 1);
    CHECK(lacks(explain(result), {"skip-tiles"}) == "");
    CHECK_VALUES(result,
                 formula(Dense(q), Dense(k), Dense(v), Dense(causal(600, length, ahead))).data,
                 tolerance<T>);
  };
  // The first rows see nothing if `ahead` is negative.
  for (const double filler : {-inf, -1e30, -1.0, 9.0, nan})
    for (const int64_t ahead : {3, -300}) check(filler, ahead);
  v(1, length - 1, 2) = inf;
  eval(v);
  check(-inf, 3);
}

TEMPLATE_TEST_CASE("a mask may be added to the scores", "[contractions]", float, float16) {
  using T = TestType;
  const Array<T> q = noise<T>({2, 400, 16}, 1);
  Array<T> k = noise<T>({2, 1100, 16}, 2);
  const Array<T> v = noise<T>({2, 1100, 8}, 3);
  const auto check = [&](double filler, int64_t ahead) {
    INFO(filler << ", " << ahead << " ahead");
    const Array<T> bias = cast<T>(where(causal(400, 1100, ahead), 0, filler));
    eval(bias, k);
    const auto formula = [](const auto& a, const auto& b, const auto& c, const auto& added) {
      return matmul(shares_of(matmul(a, b.t()) / -4 + added), c);
    };
    const Array<T> result = formula(q, k, v, bias);
    CHECK(contractions_in(result) == 1);
    CHECK(lacks(explain(result), {"skip-tiles"}) == "");
    CHECK_VALUES(result, formula(Dense(q), Dense(k), Dense(v), Dense(bias)).data, tolerance<T>);
  };
  for (const double filler : {-inf, -1e4, -2.0, nan}) check(filler, 5);
  check(-inf, -200);
  k(0, 1099, 0) = 6e4; // Some of its scores outweigh the bias.
  check(-5000, 5);
  k(1, 1090, 3) = nan;
  check(-inf, 5);
}

TEST_CASE("a stored mask may hide either way, and serve any reduction", "[contractions]") {
  const Array<float> x = noise<float>({300, 12}, 1);
  const Array<float> y = noise<float>({1300, 12}, 2);
  const Array<bool> is_far = abs(arange<int>(1300) - 4 * arange<int>(300)(slice(), newaxis)) > 90;
  eval(is_far);
  for (const double filler : {0.0, inf, -7.0}) {
    const auto formula = [&](const auto& a, const auto& b, const auto& hidden) {
      const auto near = where(hidden, filler, matmul(a, b.t()));
      return argmin_along(near, 1) / 1024.0 + sum_along(near, 1) / 100 + max_along(near, 1);
    };
    check_tiled(1, formula, x, y, is_far);
  }
}

TEMPLATE_TEST_CASE("infinite scores and NaN spread as in the formula", "[contractions]", float,
                   bf16) {
  using T = TestType;
  Array<T> q = noise<T>({140, 16}, 1);
  Array<T> k = noise<T>({300, 16}, 2);
  Array<T> v = noise<T>({300, 8}, 3);
  Array<T> bias = zeros<T>({140, 300});
  q(3, 1) = nan;
  q(4, 1) = inf;
  bias(5, 299) = inf;
  bias(6, slice(0, 290)) = -inf;
  bias(7) = -inf;
  bias(8, 280) = 1e4;
  v(2, 0) = inf;
  v(200, 1) = nan;
  eval(q, v, bias);
  const auto formula = [](const auto& a, const auto& b, const auto& c, const auto& added) {
    return matmul(shares_of(matmul(a, b.t()) + added), c);
  };
  check_tiled(1, formula, q, k, v, bias);
}

TEST_CASE("products in tiles keep the range of a float", "[contractions]") {
  const auto [left, right] =
      GENERATE(std::pair(inf, 1.0), std::pair(3.4e38, 0.025), std::pair(1e-42, 1e30),
               std::pair(1e-21, 1e-21), std::pair(1e-37, 1e5), std::pair(1e19, 1e17),
               std::pair(1e30, 1e30), std::pair(inf, 0.0));
  INFO(left << " times " << right);
  const Array<float> a = cast<float>(left * (0.75 + sample<double>({70, 20}, 1) / 4));
  const Array<float> b = cast<float>(right * (0.75 + sample<double>({20, 90}, 2) / 4));
  eval(a, b);
  const Array<float> result = max_along(matmul(a, b), 1);
  CHECK(contractions_in(result) == 1);
  check_relative(result, max_along(matmul(Dense(a), Dense(b)), 1));
}

TEST_CASE("a weighted mean in tiles keeps the range of its values", "[contractions]") {
  const Array<float> q = noise<float>({70, 16}, 1, 0.3);
  const Array<float> k = noise<float>({300, 16}, 2);
  for (const double scale : {3e38, 1e30, 1e-33}) {
    const Array<float> v = cast<float>(scale * (0.75 + sample<double>({300, 8}, 3) / 4));
    eval(v);
    const Array<float> result = matmul(shares_of(matmul(q, k.t())), v);
    CHECK(contractions_in(result) == 1);
    check_relative(result, matmul(shares_of(matmul(Dense(q), Dense(k).t())), Dense(v)));
  }
}

TEST_CASE("split floats are as exact as BLAS", "[contractions]") {
  const int64_t depth = GENERATE(12, 64, 256, 700);
  const double offset = GENERATE(0, 1);
  const Array<float> a = offset + noise<float>({710, depth}, 1);
  const Array<float> b = offset + noise<float>({depth, 720}, 2);
  eval(a, b);
  const Dense exact = matmul(Dense(a), Dense(b));
  const auto error_of = [&](const Array<float>& product) {
    const Dense difference = Dense(product) - exact;
    return std::sqrt(sum_along(sum_along(difference * difference, 1), 0).data[0]);
  };
  const double by_blas = error_of(matmul(a, b));
  const Array<float> product = matmul(a, b);
  CHECK(contractions_in(product) == 1);
  INFO(depth << " terms near " << offset);
  // BLAS keeps several partial sums on a CPU, and on a GPU for so small a product with a long sum.
  CHECK(error_of(product) <= (default_device().is_cpu() || depth > 256 ? 1.5 : 1) * by_blas);
}

TEST_CASE("a quotient in tiles has the bits of a plain one", "[contractions]") {
  const Array<float> powers = exp2(arange<float>(-128, 128) * 0.99F)(slice(), newaxis);
  const Array<float> y = noise<float>({320, 16}, 2);
  const Array<float> divisors = noise<float>({256, 1}, 3, 40);
  for (const bool is_numerator_wild : {false, true}) {
    const Array<float> x =
        noise<float>({256, 16}, 1) * (is_numerator_wild ? powers : 1 + 0 * powers);
    const Array<float> by = is_numerator_wild ? divisors : Array<float>(divisors * powers);
    eval(x, by);
    const Array<float> product = matmul(x, y.t());
    const Array<float> quotients = product / by;
    CHECK(contractions_in(quotients) == 1);
    eval(quotients);
    std::vector<float> expected = product.to_vector();
    const std::vector<float> rows = by.to_vector();
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] /= rows[i / 320];
    CHECK_VALUES(quotients, expected);
  }
}

TEMPLATE_TEST_CASE("a product that was never stored has the same bits each time", "[contractions]",
                   float, float16) {
  using T = TestType;
  const Array<T> x = noise<T>({300, 100}, 1);
  const Array<T> y = noise<T>({500, 100}, 2);
  const Array<T> scores = matmul(x, y.t()) / 7;
  const Array<T> by_row = max_along(scores, 1);
  const Array<T> by_column = max_along(scores, 0);
  CHECK(contractions_in(by_row) == 1);
  eval(by_row);
  eval(by_column);
  const Array<T> picked = take_along_axis(scores, argmax(scores, 1, keepdims), 1);
  CHECK_VALUES(picked, by_row);
  eval(scores);
  CHECK_VALUES(max_along(scores, 1), by_row);
  CHECK_VALUES(max_along(scores, 0), by_column);
}

} // namespace
} // namespace afx::test
