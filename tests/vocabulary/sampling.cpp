#include "support/testing.hpp"

namespace afx::test::vocabulary {
namespace {

constexpr int64_t draws = 40'000;

/// How many standard errors the sample's mean is from this one, and roughly so for its variance.
double errors_off(const Array<double>& x, double expected_mean, double variance, double kurtosis) {
  const double of_mean = std::abs(mean(x).item() - expected_mean) / std::sqrt(variance / draws);
  const double of_variance =
      std::abs(var(x).item() / variance - 1) / std::sqrt((kurtosis - 1) / draws);
  return std::max(of_mean, of_variance);
}

TEST_CASE("variates have the moments of their distributions", "[vocabulary]") {
  Rng rng(1);
  CHECK(errors_off(cast<double>(rand_exponential<float>(draws, rng)), 1, 1, 9) < 4);
  for (const double k : {0.05, 0.7, 1.0, 4.5, 1e6}) {
    INFO(k);
    CHECK(errors_off(rand_gamma<double>(k, draws, rng), k, k, 3 + 6 / k) < 4);
    CHECK(errors_off(cast<double>(rand_gamma(full<float>(draws, k), rng)), k, k, 3 + 6 / k) < 4);
  }
  for (const double rate : {0.1, 3.0, 9.9, 10.0, 250.0, 1e12}) {
    INFO(rate);
    CHECK(errors_off(cast<double>(rand_poisson(rate, draws, rng)), rate, rate, 3 + 1 / rate) < 4);
  }
  CHECK_VALUES(rand_poisson(Array<float>{0, 0}, rng), {0, 0});
  CHECK_FAILS(Error, rand_poisson(-1, 3, rng).to_vector(), "rand_poisson");
  CHECK_FAILS(Error, rand_gamma<float>(nan, 3, rng).to_vector(), "rand_gamma");

  const Matrix<double> singular{{4, 2, 0}, {2, 1, 0}, {0, 0, 1}};
  const auto points = multivariate_normal(Vector<double>{1, -2, 0}, singular, draws, rng);
  CHECK_VALUES(mean(points, 0), {1, -2, 0}, 0.04);
  CHECK_VALUES(cov(points.t()), singular, 0.04);
  CHECK_FAILS(Error, multivariate_normal(Vector<double>{0, 0, 0}, -singular).to_vector(),
              "multivariate_normal");
}

TEST_CASE("choices follow their chances", "[vocabulary]") {
  Rng rng(2);
  const Array<double> p{0.1, 0, 0.6, 0.3};
  const auto shares = [](const Array<int64_t>& picks) {
    return bincount(picks, 4) / double{draws};
  };
  CHECK_VALUES(shares(choice(4, draws, rng)), {0.25, 0.25, 0.25, 0.25}, 0.01);
  CHECK_VALUES(shares(choice(4, draws, {.p = p * 7}, rng)), p, 0.01);
  CHECK_VALUES(shares(categorical(broadcast_to(log(p) + 900, {draws, 4}), rng)), p, 0.01);
  CHECK_VALUES(sort(choice(5, 5, {.replace = false}, rng)), {0, 1, 2, 3, 4});
  CHECK_VALUES(sort(choice(p, 3, {.replace = false, .p = p}, rng)), {0.1, 0.3, 0.6});
  CHECK(choice(counting({3, 2}), {4, 5}, rng).shape() == Shape{4, 5, 2});
  CHECK_FAILS(Error, choice(4, 5, {.replace = false}), "choice");
  CHECK_FAILS(Error, choice(4, 4, {.replace = false, .p = p}).to_vector(), "choice");
  CHECK_FAILS(Error, choice(4, 2, {.p = -p}).to_vector(), "choice");
}

} // namespace
} // namespace afx::test::vocabulary
