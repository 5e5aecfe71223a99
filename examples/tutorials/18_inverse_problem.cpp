// An inverse problem: the gradient through a loop of time steps finds what a rod is made of.

#include "tutorial.hpp"

#include <numbers>

using namespace afx;
using tutorial::expect;

namespace {

constexpr int cells = 24;

/// The temperatures at ten times, in a rod whose ends are held at 0 and 1. There is a conductivity
/// between each two cells.
Array<double> readings(const Array<double>& conductivity) {
  // A gradient keeps only what goes into a checkpoint, and repeats the steps when it needs them.
  const auto advance = checkpoint([&](Array<double> u) {
    for (int step = 0; step < 30; ++step) {
      const Array<double> flux = conductivity * (u(slice(1, {})) - u(slice(0, -1)));
      u(slice(1, -1)) += flux(slice(1, {})) - flux(slice(0, -1));
    }
    return u;
  });
  Array<double> u = zeros<double>({cells});
  u(-1) = 1;
  std::vector<Array<double>> all;
  for (int reading = 0; reading < 10; ++reading) all.push_back(u = advance(u));
  return stack(all);
}

} // namespace

int main() {
  const Array<double> truth =
      0.25 + 0.1 * sin(linspace<double>(0, 2 * std::numbers::pi, cells - 1));
  const Array<double> measured = readings(truth);
  const auto misfit = [&](const Array<double>& guess) {
    return sum(square(readings(guess) - measured));
  };

  Array<double> guess = full_like(truth, 0.25);
  const Array<double> nudge = 1e-6 * randn<double>(guess.shape());
  const auto difference = (misfit(guess + nudge) - misfit(guess - nudge)) / 2;
  expect(bool(isclose(sum(grad(misfit)(guess) * nudge), difference, 1e-6, 0)),
         "the gradient agrees with a central difference");

  // Gauss-Newton steps. The Jacobian follows all the conductivities through the loop at once.
  constexpr int steps = 8;
  for (int step = 0; step < steps; ++step) {
    const Array<double> slopes = reshape(jacobian(readings)(guess), {-1, cells - 1});
    guess = clip(guess - lstsq(slopes, ravel(readings(guess) - measured)), 0.05, 0.45);
    tutorial::progress(step, steps, "misfit", misfit(guess));
  }
  expect(max(abs(guess - truth)).item() < 1e-6, "it has found each conductivity");
}
