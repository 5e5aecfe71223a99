// A restricted Boltzmann machine, trained wholly on the device.
//
// The data, the random numbers and the updates never visit the host, and the loop needs no eval().

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

namespace {

constexpr int side = 12;
constexpr int pixels = side * side;
constexpr int units = 36;
constexpr int batch = 100;

/// Images of random horizontal and vertical bars, one in each row.
Matrix<float> bars() {
  const Array<bool> lit = bernoulli(0.1, {batch, side, 1}) || bernoulli(0.1, {batch, 1, side});
  return reshape(cast<float>(lit), {batch, pixels});
}

} // namespace

int main() {
  Matrix<float> W = 0.05 * randn<float>({pixels, units});
  Vector<float> visible_bias = zeros<float>({pixels});
  Vector<float> hidden_bias = full<float>({units}, -2);
  const auto up = [&](const Matrix<float>& v) {
    return Matrix<float>(sigmoid(v * W + hidden_bias));
  };
  const auto down = [&](const Matrix<float>& h) {
    return Matrix<float>(sigmoid(h * W.t() + visible_bias));
  };
  const Matrix<float> unseen = bars();
  const auto error = [&] { return Scalar<float>(mean(square(down(up(unseen)) - unseen))); };

  reset_stats();
  constexpr int steps = 2000;
  constexpr float rate = 0.3F / batch;
  for (int step = 0; step < steps; ++step) {
    // Contrastive divergence: towards the data, and away from what the machine dreams of them.
    const Matrix<float> v0 = bars();
    const Matrix<float> h0 = up(v0);
    const Matrix<float> v1 = down(cast<float>(bernoulli(h0)));
    const Matrix<float> h1 = up(v1);
    W += rate * (v0.t() * h0 - v1.t() * h1); // Both products accumulate into W.
    visible_bias += rate * sum(v0 - v1, 0);
    hidden_bias += rate * sum(h0 - h1, 0);
    tutorial::progress(step, steps, "error", error());
  }
  expect(stats().bytes_to_device == 0 && stats().bytes_to_host < 100, "only the reports moved");
  expect((error() < var(unseen) / 10).item(), "it reconstructs images that it has not seen");

  // Each unit's weights as a tile. Most have become a detector of one bar.
  const Array<float> tiles =
      pad(reshape(W.t(), {6, 6, side, side}), {{0, 0}, {0, 0}, {1, 1}, {1, 1}});
  const Array<float> sheet = reshape(permute(tiles, {0, 2, 1, 3}), {6 * (side + 2), -1});
  tutorial::save_picture("filters.pgm", repeat(repeat(sheet, 6, 0), 6, 1));
}
