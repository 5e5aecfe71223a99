// Formulas whose products are never stored, against plain loops.

#include "contractions/tiled.hpp"

namespace afx::test {
namespace {

constexpr auto attention = [](const auto& q, const auto& k, const auto& v) {
  return matmul(shares_of(matmul(q, k.t()) / 3), v);
};

TEMPLATE_TEST_CASE("attention is one kernel", "[contractions]", float, double, bf16, float16) {
  using T = TestType;
  check_tiled(1, attention, noise<T>({2, 3, 150, 64}, 1), noise<T>({2, 3, 333, 64}, 2),
              noise<T>({2, 3, 333, 64}, 3));
}

TEMPLATE_TEST_CASE("heads may have any width, and share their keys", "[contractions]", float,
                   bf16) {
  using T = TestType;
  const auto [depth, width] = GENERATE(std::pair(24, 24), std::pair(5, 3), std::pair(81, 45),
                                       std::pair(256, 160), std::pair(16, 300));
  INFO(depth << " by " << width);
  check_tiled(1, attention, noise<T>({1, 2, 301, depth}, 1, 0.7), noise<T>({1, 1, 390, depth}, 2),
              noise<T>({1, 1, 390, width}, 3));
}

TEST_CASE("the values may be one column", "[contractions]") {
  check_tiled(1, attention, noise<float>({150, 20}, 1), noise<float>({200, 20}, 2),
              noise<float>({200, 1}, 3));
}

TEMPLATE_TEST_CASE("factors may lie either way, and be computed", "[contractions]", float, bf16) {
  using T = TestType;
  const auto turned = [](const auto& q, const auto& k, const auto& v) {
    return matmul(v, shares_of(matmul(q.t(), k)).t());
  };
  check_tiled(1, turned, noise<T>({40, 200}, 1), noise<T>({40, 264}, 2), noise<T>({48, 264}, 3));
  const auto computed = [](const auto& q, const auto& k, const auto& gain) {
    return 0.5 * matmul(tanh(matmul(q * gain, (k + 1).t()) / 8), k * gain) / 16 + q;
  };
  check_tiled(1, computed, noise<T>({130, 32}, 1), noise<T>({200, 32}, 2), noise<T>({32}, 3));
}

TEST_CASE("scores may be reshaped, or become doubles", "[contractions]") {
  const Array<float> q = noise<float>({4, 130, 16}, 1);
  const Array<float> k = noise<float>({4, 170, 16}, 2);
  const Array<float> bias = noise<float>({2, 1, 1, 170}, 3);
  const Dense by_head(Array<float>(reshape(broadcast_to(bias, {2, 2, 1, 170}), {4, 1, 170})));
  const Dense expected = matmul(shares_of(matmul(Dense(q), Dense(k).t()) + by_head), Dense(k));
  const auto attend = [&](const auto& added) {
    return matmul(
        softmax(reshape(reshape(matmul(q, k.t()), {2, 2, 130, 170}) + added, {4, 130, 170}), -1),
        k);
  };
  const Array<float> narrow = attend(bias);
  CHECK(contractions_in(narrow) == 1);
  CHECK_VALUES(narrow, expected.data, tolerance<float>);
  const Array<double> wide = attend(cast<double>(bias));
  CHECK(contractions_in(wide) == 1);
  CHECK_VALUES(wide, expected.data, tolerance<float>);
}

TEST_CASE("heads that share their keys may be folded into the rows", "[contractions]") {
  const Array<float> q = noise<float>({2, 3, 70, 16}, 1);
  const Array<float> k = noise<float>({2, 1, 150, 16}, 2);
  const Array<float> keys = reshape(k, {2, 150, 16});
  const Array<float> scores = reshape(matmul(reshape(q, {2, 210, 16}), keys.t()), {6, 70, 150});
  const Array<float> result =
      matmul(reshape(softmax(where(causal(70, 150), scores, -inf), -1), {2, 210, 150}), keys);
  CHECK(contractions_in(result) == 1);
  const Dense visible = where(Dense(causal(70, 150)), matmul(Dense(q), Dense(k).t()), -inf);
  CHECK_VALUES(result, matmul(shares_of(visible), Dense(k)).data, tolerance<float>);
}

TEST_CASE("a diagonal may be picked beside a reduction", "[contractions]") {
  const Array<float> x = noise<float>({300, 16}, 1);
  const Array<float> y = noise<float>({300, 16}, 2);
  const Array<float> loss = [&] {
    const Array<float> scores = matmul(x, y.t());
    return Array<float>(logsumexp(scores, 1) - diagonal(scores));
  }();
  CHECK(contractions_in(loss) == 2);
  CHECK_VALUES(
      loss,
      (log(sum_along(exp(matmul(Dense(x), Dense(y).t())), 1)) - sum_along(Dense(x) * Dense(y), 1))
          .data,
      tolerance<float>);
}

TEST_CASE("biases, caps and dropout are whatever was written", "[contractions]") {
  const auto formula = [](const auto& q, const auto& k, const auto& v, const auto& bias,
                          const auto& slopes, const auto& kept) {
    const auto scores = 5 * tanh(matmul(q, k.t()) / 5) + bias * slopes;
    return matmul(shares_of(scores) * kept / 0.9, v);
  };
  check_tiled(1, formula, noise<float>({3, 140, 20}, 1), noise<float>({3, 200, 20}, 2),
              noise<float>({3, 200, 12}, 3), noise<float>({140, 200}, 4),
              noise<float>({3, 1, 1}, 5), noise<float>({3, 140, 200}, 6));
}

TEST_CASE("a normalisation may come after the second product, or take another sweep",
          "[contractions]") {
  const Array<float> q = noise<float>({150, 16}, 1, 3);
  const Array<float> k = noise<float>({300, 16}, 2);
  const auto afterwards = [](const auto& a, const auto& b) {
    const auto scores = matmul(a, b.t());
    const auto terms = exp(scores - max_along(scores, 1));
    return matmul(terms, b) / sum_along(terms, 1);
  };
  check_tiled(1, afterwards, q, k);
  const auto by_logarithm = [](const auto& a, const auto& b) {
    const auto scores = matmul(a, b.t());
    const auto top = max_along(scores, 1);
    return matmul(exp(scores - (top + log(sum_along(exp(scores - top), 1)))), b);
  };
  check_tiled(2, by_logarithm, q, k);
}

TEMPLATE_TEST_CASE("a product feeds reductions along either axis", "[contractions]", float,
                   double) {
  using T = TestType;
  const Array<T> x = noise<T>({290, 37}, 1);
  const Array<T> c = noise<T>({523, 37}, 2);
  const int along = GENERATE(0, 1);
  const auto distances = [](const auto& a, const auto& b) {
    return sum_along(b * b, 1).t() - 2 * matmul(a, b.t());
  };
  check_tiled(
      1, [&](const auto& a, const auto& b) { return argmin_along(distances(a, b), along); }, x, c);
  const auto statistics = [&](const auto& a, const auto& b) {
    const auto scores = matmul(a, b.t());
    const auto top = max_along(scores, along);
    return top + log(sum_along(exp(scores - top), along)) + sum_along(tanh(scores), along) / 500;
  };
  check_tiled(1, statistics, x, c);
}

TEST_CASE("a product feeds reductions of all of it, and counts", "[contractions]") {
  const Array<float> x = noise<float>({2, 100, 12}, 1);
  const Array<float> y = noise<float>({170, 12}, 2);
  const Dense scores = matmul(Dense(x), Dense(y).t());
  const auto total = [](const Dense& terms) {
    return sum_along(sum_along(sum_along(terms, 2), 1), 0);
  };
  const Scalar<float> average = mean(exp(matmul(x, y.t())));
  CHECK(contractions_in(average) == 1);
  CHECK_VALUES(average, (total(exp(scores)) / 34000).data, tolerance<float>);
  const Scalar<int64_t> count = sum(matmul(x, y.t()) < 0.5);
  CHECK(contractions_in(count) == 1);
  CHECK_VALUES(count, total(scores < 0.5).data);
  const Scalar<int64_t> place = argmin(matmul(x, y.t()));
  CHECK(contractions_in(place) == 1);
  CHECK(place.item() == std::ranges::min_element(scores.data) - scores.data.begin());
}

TEMPLATE_TEST_CASE("elementwise work on a deep product is stored from its tiles", "[contractions]",
                   float, bf16) {
  using T = TestType;
  const auto layer = [](const auto& x, const auto& w, const auto& b) {
    return tanh(matmul(x, w) + b);
  };
  check_tiled(1, layer, noise<T>({610, 600}, 1, 0.1), noise<T>({600, 616}, 2), noise<T>({616}, 3));
  check_tiled(1, layer, noise<T>({2, 65, 20}, 1), noise<T>({20, 301}, 2), noise<T>({301}, 3));
}

TEST_CASE("the greatest few and single elements are picked from tiles", "[contractions]") {
  const Array<float> x = noise<float>({40, 12}, 1);
  const Array<float> y = noise<float>({4200, 12}, 2);
  const Dense expected = matmul(Dense(x), Dense(y).t());
  const auto [values, places] = topk(matmul(x, y.t()), 3);
  insist_on_tiles(detail::value_of(values));
  CHECK(explain(values, places).find("gemm") == std::string::npos);
  std::vector<double> greatest;
  for (auto row = expected.data.begin(); row != expected.data.end(); row += 4200) {
    greatest.resize(greatest.size() + 3);
    std::partial_sort_copy(row, row + 4200, greatest.end() - 3, greatest.end(), std::greater());
  }
  CHECK_VALUES(values, greatest, tolerance<float>);
}

TEMPLATE_TEST_CASE("the gradient of attention stores no scores", "[contractions]", float, bf16) {
  using T = TestType;
  const std::array inputs{noise<T>({2, 2, 140, 32}, 1), noise<T>({2, 2, 200, 32}, 2),
                          noise<T>({2, 2, 200, 16}, 3)};
  const Array<T> w = noise<T>({2, 2, 140, 16}, 4);
  const Array<bool> visible = causal(140, 200, 60);
  const bool is_written_out = GENERATE(false, true);
  const std::array slopes = grad([&](const std::array<Array<T>, 3>& x) {
    const Array<float> scores = where(visible, cast<float>(matmul(x[0], x[1].t())) / 3, -inf);
    const Array<float> shares =
        is_written_out ? Array<float>(shares_of(scores)) : softmax(scores, -1);
    return sum(cast<float>(matmul(cast<T>(shares), x[2]) * w));
  })(inputs);
  for (const Array<T>& slope : slopes) insist_on_tiles(detail::value_of(slope));
  INFO(explain(slopes[0], slopes[1], slopes[2]));
  CHECK(cost_of([&] { eval(slopes); }).library_calls == 0);

  const Dense q(inputs[0]);
  const Dense k(inputs[1]);
  const Dense shares = shares_of(where(Dense(visible), matmul(q, k.t()) / 3, -inf));
  const Dense by_share = matmul(Dense(w), Dense(inputs[2]).t());
  const Dense by_score = shares * (by_share - sum_along(shares * by_share, -1)) / 3;
  CHECK_VALUES(slopes[0], matmul(by_score, k).data, tolerance<T>);
  CHECK_VALUES(slopes[1], matmul(by_score.t(), q).data, tolerance<T>);
  CHECK_VALUES(slopes[2], matmul(shares.t(), Dense(w)).data, tolerance<T>);
}

} // namespace
} // namespace afx::test
