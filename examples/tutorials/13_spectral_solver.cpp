// A spectral solver: in Fourier space, Poisson's equation is a division.

#include "tutorial.hpp"

#include <numbers>

using namespace afx;
using tutorial::expect;

int main() {
  // A periodic square of side 2 pi, with y down and x across.
  constexpr int n = 256;
  constexpr double tau = 2 * std::numbers::pi;
  const Array<double> x = linspace<double>(0, tau, n, false);
  const Array<double> y = x(slice(), newaxis);

  // A known answer, and its Laplacian, worked out by hand.
  const Array<double> truth = exp(sin(x)) * cos(2 * y);
  const Array<double> f = (square(cos(x)) - sin(x) - 4) * truth;
  eval(truth, f);

  // Each wave's Laplacian is the wave times -|k|^2. A real transform keeps half of the last axis.
  const Array<double> kx = rfftfreq<double>(n, 1.0 / n);
  const Array<double> ky = fftfreq<double>(n, 1.0 / n)(slice(), newaxis);
  const Array<double> k2 = square(kx) + square(ky);
  const Array<double> u = irfft2(rfft2(f) * where(k2 > 0, -1 / k2, 0), {n, n});

  // The wave numbers are never stored: they are computed in the kernel that divides.
  std::cout << explain(u);
  expect(max(abs(u - truth)).item() < 1e-12, "u is right to rounding");

  // Finite differences, as a filter, agree only to the square of the grid's step.
  const Array<double> stencil{{0, 1, 0}, {1, -4, 1}, {0, 1, 0}};
  const Array<double> laplacian = correlate(pad(u, 1, Pad::wrap), stencil) / std::pow(tau / n, 2);
  const double error = max(abs(laplacian - f)).item();
  expect(error > 1e-4 && error < 1e-2, "the five-point stencil is off by " + std::to_string(error));
  tutorial::save_picture("poisson.pgm", cast<float>(u));
}
