#include "support/testing.hpp"

#include <numbers>

namespace afx::test {
namespace {

/// The definition, along one axis of a row-major array.
std::vector<c128> dft(const Values& x, const Shape& shape, int axis) {
  const int64_t n = shape[axis];
  const int64_t inner = Shape(std::span(shape.begin() + axis + 1, shape.end())).elements();
  std::vector<c128> y(x.data.size());
  for (int64_t at = 0; at < shape.elements(); ++at) {
    const int64_t k = at / inner % n;
    for (int64_t j = 0; j < n; ++j)
      y[at] += x.data[at + (j - k) * inner] *
               std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(j * k % n) /
                                   static_cast<double>(n));
  }
  return y;
}

TEMPLATE_TEST_CASE("transforms follow the definition", "[signal]", float, double) {
  using Z = std::complex<TestType>;
  const double tolerance = 400 * epsilon<TestType>;
  for (const Shape& shape :
       {Shape(2, 3, 16), Shape(19, 6, 7), Shape(1, 101, 1), Shape(40, 21, 18)}) {
    const Array<Z> z = sample<Z>(shape);
    const Array<TestType> x = sample<TestType>(shape);
    for (int along = 0; along < 3; ++along) {
      INFO(shape << " along " << along);
      const Array<Z> spectrum = fft(z, axis(along));
      CHECK_VALUES(spectrum, dft(z, shape, along), tolerance);
      CHECK_VALUES(ifft(spectrum, axis(along)), z, tolerance);
      CHECK_VALUES(irfft(rfft(x, axis(along)), shape[along], axis(along)), x, tolerance);
    }
    const Array<c128> plane = from_host(dft(dft(x, shape, 1), shape, 2), shape);
    CHECK_VALUES(fft2(x), plane, tolerance);
    CHECK_VALUES(rfft2(x), plane(slice(), slice(), slice(0, shape[2] / 2 + 1)), tolerance);
    CHECK_VALUES(irfftn(rfftn(x), shape), x, tolerance);
    CHECK_VALUES(z, host_random<Z>(shape.elements(), 1));
  }
}

TEST_CASE("transforms take any type, view and length", "[signal]") {
  const Vector<int> whole{1, 2, 3, 4};
  static_assert(std::same_as<decltype(fft(whole)), Vector<c128>>);
  static_assert(std::same_as<decltype(irfft(cast<float16>(whole))), Vector<float>>);
  CHECK_VALUES(fft(whole), {10, {-2, 2}, -2, {-2, -2}}, 1e-15);
  CHECK_VALUES(fft(whole, 2), {3, -1}, 1e-15);
  CHECK_VALUES(fft(whole(slice(0, 1)), 3), {1, 1, 1}, 1e-15);
  CHECK_VALUES(fft(whole, FftNorm::ortho), {5, {-1, 1}, -1, {-1, -1}}, 1e-15);
  CHECK_VALUES(ifft(whole, 2, FftNorm::forward), {3, -1}, 1e-15);
  CHECK_VALUES(irfft(Vector<c128>{c128(4, 9), c128(2, 7)}), {3, 1}, 1e-15);

  const Array<float> x = counting<float>({9});
  CHECK_VALUES(rfft(x(slice(1, 5))), {10, {-2, 2}, -2}, 1e-6);
  CHECK(rfft(zeros<float>({0, 6})).shape() == Shape(0, 4));
  CHECK_VALUES(abs(fft(zeros<float>({0}), 3)), {0, 0, 0});

  const Array<c128> spectrum = rfft2(sample({6, 8}));
  const std::vector<c128> before = spectrum.to_vector();
  eval(irfft2(spectrum, FftNorm::forward));
  CHECK_VALUES(spectrum, before);
}

TEST_CASE("frequencies and shifts", "[signal]") {
  CHECK_VALUES(fftfreq<double>(4, 0.5), {0, 0.5, -1, -0.5});
  CHECK_VALUES(fftfreq<float>(5), {0, 0.2, 0.4, -0.4, -0.2}, 1e-7);
  CHECK_VALUES(rfftfreq<double>(4), {0, 0.25, 0.5});
  CHECK_VALUES(fftshift(counting({5})), {3, 4, 0, 1, 2});
  CHECK_VALUES(ifftshift(counting({5})), {2, 3, 4, 0, 1});
  CHECK_VALUES(fftshift(counting({2, 3})), {5, 3, 4, 2, 0, 1});
  CHECK_VALUES(fftshift(counting({2, 3}), 0), {3, 4, 5, 0, 1, 2});
}

TEST_CASE("a transform is a lazy step, and its scaling costs no kernel", "[signal]") {
  const Array<c64> z = sample<c64>({8, 16});
  const Array<float> gain = sample<float>({16}, 2);
  const auto counts = [](const auto& work) {
    const Stats cost = cost_of([&] { eval(work()); });
    return std::pair(cost.kernel_launches, cost.library_calls);
  };
  using Counts = std::pair<int64_t, int64_t>;
  CHECK(cost_of([&] { fft2(z); }).library_calls == 0);
  CHECK(lacks(explain(fft(z)), {"fft, float32, lengths (16,), 8 times"}) == "");
  CHECK(counts([&] { return fft2(z); }) == Counts(0, 1));
  CHECK(counts([&] { return fft(z, axis(0)); }) == Counts(0, 1));
  // A normalized one has a kernel before it, for lines that would overflow, and joins the one
  // after.
  CHECK(counts([&] { return abs(ifft(z)); }) == Counts(2, 1));
  CHECK(counts([&] { return ifft(fft(z) * gain); }) == Counts(2, 2));
  CHECK(counts([&] { return irfft(rfft(gain) * 3); }) == Counts(2, 2));
  // A plane is mirrored without a pass over the whole spectrum.
  const Array<c64> wide = sample<c64>({8, 129});
  const std::string unscaled = explain(irfft2(wide * exp(wide), FftNorm::forward));
  CHECK(unscaled.find("several") == std::string::npos);
  CHECK_VALUES(ifft(fft(z) * 3), 3 * z, 1e-6);
  CHECK_VALUES(irfft(rfft(gain) * 3), 3 * gain, 1e-6);

  Array<c64> target = zeros<c64>({8, 32});
  target(slice(), slice(0, {}, 2)) = ifft(fft(z) * 2);
  CHECK_VALUES(target(slice(), slice(0, {}, 2)), 2 * z, 1e-6);
}

TEST_CASE("more lengths than there are cached plans", "[signal]") {
  const Array<c128> z = counting<c128>({80});
  for (int round = 0; round < 2; ++round)
    for (int n = 2; n <= 80; ++n) CHECK_VALUES(fft(z, n)(0), {n * (n - 1) / 2.0}, 1e-13);
}

TEST_CASE("a transform names what is wrong", "[signal]") {
  const Array<double> x = sample({4, 1});
  CHECK_FAILS(ValueError, fft(x, 0), "fft", "length 0");
  CHECK_FAILS(ValueError, irfft(x), "irfft", "length 0", "(4, 1)");
  CHECK_FAILS(ValueError, fft(x, int64_t{1} << 40), "2^31 - 1");
  CHECK_FAILS(IndexError, fft(x, axis(2)), "fft", "axis 2");
  CHECK_FAILS(ValueError, fft2(x, axis(0, -2)), "twice");
  CHECK_FAILS(ValueError, fft2(x, 8), "takes 2 lengths");
  CHECK_FAILS(ValueError, fftn(x, {2, 2}, axis(0)), "takes 1 lengths");
  CHECK_FAILS(ShapeError, fft2(x(0)), "too few axes");
  CHECK_FAILS(ShapeError, fftn(x(0, 0)), "too few axes");
  CHECK_FAILS(ValueError, fftfreq<float>(0), "fftfreq", "length 0");
}

} // namespace
} // namespace afx::test
