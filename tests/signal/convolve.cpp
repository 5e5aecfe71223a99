#include "support/testing.hpp"

namespace afx::test {
namespace {

using enum ConvolveMode;

/// The full convolution of each of a batch of images.
Array<double> by_definition(const Array<double>& images, const Array<double>& filter) {
  const auto [h, w, m, n] =
      std::array{images.shape(1), images.shape(2), filter.shape(0), filter.shape(1)};
  const Shape shape(images.shape(0), h + m - 1, w + n - 1);
  const std::vector<double> x = images.to_vector();
  const std::vector<double> taps = filter.to_vector();
  std::vector<double> y(shape.elements());
  for (int64_t at = 0; at < std::ssize(x); ++at)
    for (int64_t tap = 0; tap < m * n; ++tap)
      y[(at / (h * w) * shape[1] + at / w % h + tap / n) * shape[2] + at % w + tap % n] +=
          x[at] * taps[tap];
  return from_host(y, shape);
}

TEMPLATE_TEST_CASE("filters follow the definition", "[signal]", float, double) {
  const auto [signal, taps] = GENERATE(
      std::pair(Shape(1, 70, 131), Shape(5, 5)), std::pair(Shape(3, 20, 33), Shape(2, 7)),
      std::pair(Shape(1, 1, 9000), Shape(1, 31)), std::pair(Shape(2, 37, 300), Shape(1, 4)),
      std::pair(Shape(1, 150, 9), Shape(6, 1)), std::pair(Shape(1, 40, 40), Shape(16, 16)));
  const Array<TestType> x = sample<TestType>(signal);
  const Array<TestType> filter = sample<TestType>(taps, 2);
  const Array<double> all = by_definition(cast<double>(x), cast<double>(filter));
  const auto part = [&](int64_t top, int64_t height, int64_t left, int64_t width) {
    return all(slice(), slice(top, top + height), slice(left, left + width));
  };
  const double tolerance = 300 * epsilon<TestType>;
  for (const auto method : {ConvolveMethod::direct, ConvolveMethod::fft}) {
    INFO(signal << " by " << taps << ", method " << static_cast<int>(method));
    CHECK_VALUES(convolve(x, filter, ConvolveMode::full, method), all, tolerance);
    CHECK_VALUES(convolve(x, filter, same, method),
                 part((taps[0] - 1) / 2, signal[1], (taps[1] - 1) / 2, signal[2]), tolerance);
    CHECK_VALUES(correlate(x, flip(filter), valid, method),
                 part(taps[0] - 1, signal[1] - taps[0] + 1, taps[1] - 1, signal[2] - taps[1] + 1),
                 tolerance);
  }
}

TEST_CASE("filters of any type, view and size", "[signal]") {
  const Vector<int> x{1, 2, 3};
  CHECK_VALUES(convolve(x, Vector<double>{0, 1, 0.5}), {0, 1, 2.5, 4, 1.5});
  CHECK_VALUES(correlate(x, Vector<double>{0, 1, 0.5}), {3.5});
  CHECK_VALUES(convolve(x, Vector<int>{2}), {2, 4, 6});
  CHECK_VALUES(convolve(x, x, ConvolveMode::full, ConvolveMethod::fft), {1, 4, 10, 12, 9});
  CHECK_VALUES(convolve(x(slice(0, 2)), x, valid), {4, 7});
  CHECK_VALUES(correlate(Vector<c64>{c64(1, 1), 2}, Vector<c64>{c64(0, 1)}), {{1, -1}, {0, -2}},
               1e-7);
  const Vector<int64_t> large = afx::full<int64_t>({300}, (1 << 26) + 1);
  CHECK(convolve(large, large)(299).item() == 300 * ((int64_t{1} << 52) + (1 << 27) + 1));

  const Array<float> image = sample<float>({50, 80});
  const Array<float> filter = sample<float>({3, 4}, 2);
  for (const auto mode : {same, valid})
    CHECK_VALUES(convolve(image.t(), filter.t(), mode).t(), convolve(image, filter, mode), 1e-5);
  CHECK(convolve(zeros<float>({0, 5}), filter(0)).shape() == Shape(0, 8));
}

TEST_CASE("a small filter fuses, and a large one goes by FFT", "[signal]") {
  const Array<float> image = sample<float>({64, 90});
  const Array<float> filter = sample<float>({24, 24});
  const Array<float> small = filter(slice(0, 5), slice(0, 5));
  const Stats fused = cost_of([&] { eval(tanh(correlate(image, small / 25)) + 1); });
  CHECK(fused.kernel_launches == 1);
  CHECK(fused.library_calls == 0);
  CHECK(cost_of([&] { eval(convolve(2 * image, small, same)); }).kernel_launches ==
        (image.device().is_cuda() ? 1 : 2));
  CHECK(cost_of([&] { eval(convolve(image, filter)); }).library_calls == 6);
}

TEST_CASE("a filter names what is wrong", "[signal]") {
  const Array<float> x = sample<float>({4, 6});
  CHECK_FAILS(ShapeError, convolve(x(0), x), "convolve", "(6,)", "(4, 6)");
  CHECK_FAILS(ShapeError, correlate(x, x.t()), "correlate", "cover");
  CHECK_FAILS(ShapeError, convolve(x, zeros<float>({0})), "empty");
}

} // namespace
} // namespace afx::test
