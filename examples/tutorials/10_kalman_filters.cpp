// Thousands of Kalman filters at once: axes before the last two are a batch.
//
// Each follows one target in the plane. The state is a position and a velocity, and a sensor of its
// own quality sees the position.

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

int main() {
  constexpr int targets = 2000;
  constexpr int steps = 60;
  constexpr double jitter = 0.05;
  const Array<double> F{{1, 0, 1, 0}, {0, 1, 0, 1}, {0, 0, 1, 0}, {0, 0, 0, 1}};
  const Array<double> H = eye<double>(2, 4);
  const Array<double> Q = jitter * jitter * eye<double>(4);
  const Array<double> noise = 1 + 2 * randu<double>({targets, 1, 1});
  const Array<double> R = square(noise) * eye<double>(2).array();

  Array<double> truth = randn<double>({targets, 4, 1});
  Array<double> x = zeros_like(truth);
  Array<double> P = broadcast_to(eye<double>(4), {targets, 4, 4});
  std::vector<Array<double>> seen;
  std::vector<Array<double>> filtered;

  for (int step = 0; step < steps; ++step) {
    truth = matmul(F, truth) + jitter * randn<double>({targets, 4, 1});
    const Array<double> z = matmul(H, truth) + noise * randn<double>({targets, 2, 1});

    // The textbook's formulas. F and H are shared, and broadcast over the batch.
    x = matmul(F, x);
    P = matmul(matmul(F, P), F.t()) + Q;
    const Array<double> HP = matmul(H, P);
    const Array<double> gain = solve(matmul(HP, H.t()) + R, HP).t();
    x += matmul(gain, z - matmul(H, x));
    P -= matmul(gain, HP);

    eval(x, P, truth, z);
    seen.push_back(z(0, 0, 0));
    filtered.push_back(x(0, 0, 0));
    tutorial::progress(step, steps, "error", sqrt(mean(square(matmul(H, x - truth)))));
  }

  // If P is the true covariance of the error e, then e' P^-1 e averages the 4 of the state's size.
  const Array<double> e = x - truth;
  expect(std::abs(mean(matmul(e.t(), solve(P, e))).item() - 4) < 0.3, "P is what it claims to be");
  expect((mean(square(matmul(H, e))) < mean(square(noise)) / 3).item(), "it beats the sensors");

  // One coordinate of one target against time: the measurements in grey, and the estimate in white.
  const Array<double> both = stack({stack(seen), stack(filtered)});
  const Array<double> height = 10 + 280 * (max(both) - both) / (max(both) - min(both));
  const Array<bool> dots = abs(arange<double>(300)(slice(), newaxis, newaxis) - height) < 3;
  const Array<float> picture = where(dots(slice(), 1), 2.F, cast<float>(dots(slice(), 0)));
  tutorial::save_picture("kalman.pgm", repeat(picture, 8, 1));
}
