// k-means: a broadcast that is never stored, and a scatter.

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

int main() {
  constexpr int k = 8;
  constexpr int features = 16;
  constexpr int count = 50'000;
  const Array<float> truth = 10 * randn<float>({k, features});
  const Array<float> points = truth(randint(0, k, {count})) + randn<float>({count, features});
  eval(points);

  // As written, this has count * k * features elements. It fuses into the reduction that uses it.
  const auto distances = [&](const Array<float>& centres) {
    return sum(square(points(slice(), newaxis) - centres), 2);
  };

  // Each starting centre is the point furthest from the earlier ones.
  Array<float> centres = tile(points(slice(0, 1)), {k, 1});
  for (int i = 1; i < k; ++i) centres(i) = points(argmax(min(distances(centres), axis(1))));

  eval(centres);
  std::cout << explain(argmin(distances(centres), 1));
  for (int step = 1; step <= 100; ++step) {
    const Array<std::int64_t> nearest = argmin(distances(centres), 1);
    const Array<float> totals = scatter_add(zeros_like(centres), nearest, points);
    const Array<float> moved = totals / cast<float>(bincount(nearest, k))(slice(), newaxis);
    const float shift = max(abs(moved - centres)).item();
    centres = moved;
    std::cout << "step " << step << ": the centres moved by " << shift << '\n';
    if (shift == 0) break;
  }

  const auto misses = min(norm(truth(slice(), newaxis) - centres, 2), axis(1));
  expect(max(misses).item() < 0.2, "each true centre was found");
}
