// Monte Carlo pricing: random numbers fuse like anything else, so the paths take no memory.

#include "tutorial.hpp"

#include <numbers>

using namespace afx;
using tutorial::expect;

namespace {

constexpr double spot = 100;
constexpr double strike = 105;
constexpr double interest = 0.03;
constexpr double volatility = 0.25;

/// Of a European call that expires in a year.
double black_scholes() {
  const auto normal = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  const double d = (std::log(spot / strike) + interest) / volatility + volatility / 2;
  return spot * normal(d) - strike * std::exp(-interest) * normal(d - volatility);
}

} // namespace

int main() {
  const std::int64_t paths = default_device().is_cuda() ? 1'000'000'000 : 10'000'000;
  Rng rng(42); // The same seed gives the same stream on every device.

  const Array<float> shock = volatility * randn<float>({paths}, rng);
  const Array<float> price = spot * exp(interest - volatility * volatility / 2 + shock);
  const Array<float> payoff = std::exp(-interest) * maximum(price - strike, 0);

  // items() plans both results together, and waits once.
  std::cout << explain(mean(payoff), stddev(payoff));
  const auto [value, spread] = items(mean(payoff), stddev(payoff));
  const double error = spread / std::sqrt(static_cast<double>(paths));

  std::cout << paths << " paths give " << value << " +- " << error << ", and the formula gives "
            << black_scholes() << '\n';
  expect(std::abs(value - black_scholes()) < 4 * error, "they agree");
  expect(stats().peak_bytes < paths / 10, "no path was stored");
}
