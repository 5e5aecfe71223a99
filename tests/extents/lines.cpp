#include "extents/extents.hpp"

#include <numbers>

namespace afx::test {
namespace {

/// One turn along an axis, times a weight for each line. Its transform is a single spike.
bool transforms(const Shape& shape, int along, bool is_real) {
  const int64_t n = shape[along];
  const Array<int64_t> at = expand_dims(arange<int64_t>(n), 1 - along);
  const Array<float> angle = cast<float>(at * (2 * std::numbers::pi / static_cast<double>(n)));
  const Array<float> weight = expand_dims(pattern({shape[1 - along]}), along);
  const auto forward = FftNorm::forward;
  if (!is_real)
    return are_close(fft(exp(angle * c64(0, 1)) * weight, axis(along), forward),
                     where(at == 1, weight, 0), 1e-4);
  const Array<c64> spectrum = rfft(cos(angle) * weight, axis(along), forward);
  const Array<int64_t> half = expand_dims(arange<int64_t>(n / 2 + 1), 1 - along);
  return are_close(spectrum, where(half == 1, weight / 2, 0), 1e-4) &&
         are_close(irfft(spectrum, n, axis(along), forward), cos(angle) * weight, 1e-4);
}

/// The next length with small factors only. A large prime takes several times the memory.
int64_t smooth_from(int64_t n) {
  for (n = (n + 63) / 64 * 64;; n += 64) {
    int64_t rest = n;
    for (const int factor : {2, 3, 5, 7})
      while (rest % factor == 0) rest /= factor;
    if (rest == 1) return n;
  }
}

TEST_CASE("a Fourier transform with one long extent", "[extents]") {
  const bool is_real = GENERATE(false, true);
  INFO((is_real ? "real" : "complex"));
  at_each_extent("length", 30,
                 [&](int64_t n) { return transforms({1, smooth_from(n)}, 1, is_real); });
  at_each_extent("batch", 100, [&](int64_t n) { return transforms({n, 3}, 1, is_real); });
  at_each_extent("interleaved batch", 100,
                 [&](int64_t n) { return transforms({3, n}, 0, is_real); });
  if (default_device().is_cpu()) return; // It gives FFTW single lines only.
  at_each_extent("awkward length", 120, [&](int64_t n) { return transforms({1, n}, 1, is_real); });
  at_each_extent("interleaved length", 80,
                 [&](int64_t n) { return transforms({smooth_from(n), 2}, 0, is_real); });
  at_each_extent("two axes", 100, [&](int64_t n) {
    const auto is_right = [&](const Array<float>& x) {
      const Shape shape = x.shape();
      return is_real ? are_close(irfft2(rfft2(x), shape), x, 1e-3)
                     : are_close(ifft2(fft2(x)), x, 1e-3);
    };
    return is_right(pattern({smooth_from(n), 2})) && is_right(pattern({2, smooth_from(n)}));
  });
}

TEST_CASE("a sort with one long extent", "[extents]") {
  if (default_device().is_cpu()) return; // It has no library.
  const auto sorts = [](int64_t lines, int64_t length) {
    const Array<int64_t> at = arange<int64_t>(length);
    const Array<int> shift = cast<int>(pattern({lines, 1}));
    const Array<int> keys = cast<int>(length - 1 - at) - shift;
    return all(sort(keys) == cast<int>(at) - shift).item() &&
           all(argsort(keys) == length - 1 - at).item();
  };
  at_each_extent("length", 30, [&](int64_t n) { return sorts(1, n); });
  at_each_extent("short lines", 60, [&](int64_t n) { return sorts(n, 2); });
  at_each_extent("long lines", 30, [&](int64_t n) { return sorts(n / 2049 + 32, 2049); });
  at_each_extent("many long lines", 30 * 2049, [&](int64_t n) { return sorts(n, 2049); });
}

} // namespace
} // namespace afx::test
