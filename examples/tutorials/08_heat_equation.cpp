// The heat equation: a stencil is a sum of slices, and slices are views.

#include "tutorial.hpp"

#include <numbers>

using namespace afx;
using tutorial::expect;

int main() {
  constexpr int n = 257;
  constexpr int steps = 1000;
  constexpr double rate = 0.2; // Above 0.25 the scheme is unstable.
  constexpr double pi = std::numbers::pi;

  // A plate whose edges are kept at 0. On it a product of sines keeps its shape, and each step
  // scales it by a known factor.
  const auto [across, down] = meshgrid(linspace<double>(0, pi, n), linspace<double>(0, pi, n));
  const auto wave = [&, x = across, y = down](int i, int j, int time) -> Array<double> {
    const auto damping = [](int k) { return std::pow(std::sin(k * pi / (2 * (n - 1))), 2); };
    return std::pow(1 - 4 * rate * (damping(i) + damping(j)), time) * sin(i * x) * sin(j * y);
  };
  Array<double> u = wave(1, 1, 0) + wave(3, 4, 0) + wave(12, 9, 0);
  const Array<double> before = u;

  const auto inner = slice(1, -1);
  const auto low = slice(0, -2);
  const auto high = slice(2, {});
  for (int step = 0; step < steps; ++step) {
    // The right side sees u as it was before the statement, so no second array is needed.
    u(inner, inner) += rate * (u(low, inner) + u(high, inner) + u(inner, low) + u(inner, high) -
                               4 * u(inner, inner));
    tutorial::progress(step, steps, "hottest", max(u));
  }

  const Array<double> exact = wave(1, 1, steps) + wave(3, 4, steps) + wave(12, 9, steps);
  expect(max(abs(u - exact)).item() < 1e-10, "each wave decayed at its own rate");
  tutorial::save_picture("heat.pgm", cast<float>(concatenate({before, u}, 1)));
}
