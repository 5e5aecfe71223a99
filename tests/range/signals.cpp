#include "range/relative.hpp"

#include <algorithm>

namespace afx::test {
namespace {

/// More than any device sums directly.
constexpr int64_t many_taps = 601;

/// Empty if each result of a full convolution of two matrices is within the error bound of a direct
/// sum, or is the same infinity or NaN.
template <class T>
std::string beyond_direct_error(const Array<T>& signal, const Array<T>& filter,
                                ConvolveMethod method = ConvolveMethod::automatic) {
  const int64_t width = signal.shape(-1);
  const int64_t across = filter.shape(-1);
  const std::vector<T> x = signal.to_vector();
  const std::vector<T> h = filter.to_vector();
  const std::vector<T> y = convolve(signal, filter, ConvolveMode::full, method).to_vector();
  std::vector<long double> sums(y.size());
  std::vector<long double> sizes(y.size());
  const int64_t pitch = width + across - 1;
  for (int64_t i = 0; i < std::ssize(x); ++i)
    for (int64_t j = 0; j < std::ssize(h); ++j) {
      const int64_t at = (i / width + j / across) * pitch + i % width + j % across;
      const long double term = static_cast<long double>(x[i]) * h[j];
      sums[at] += term;
      sizes[at] += term < 0 ? -term : term;
    }
  const auto taps = static_cast<long double>(h.size());
  for (std::size_t i = 0; i < y.size(); ++i) {
    const long double bound =
        taps * (epsilon<T> / 2 * sizes[i] + std::numeric_limits<T>::denorm_min());
    const bool is_right = std::isfinite(sums[i])
                              ? std::abs(y[i] - sums[i]) <= bound
                              : y[i] == sums[i] || (std::isnan(y[i]) && std::isnan(sums[i]));
    if (!is_right)
      return "result " + std::to_string(i) + " is " + printed(y[i]) + ", not " + printed(sums[i]);
  }
  return "";
}

TEST_CASE("a bad sample spoils only the results that it is a term of", "[signal][range]") {
  const int64_t taps = GENERATE(101, many_taps);
  const Array<float> window = ones<float>({taps});
  Array<float> x = ones<float>({10000});
  x(5000) = nan;
  CHECK(count_nonzero(isnan(convolve(x, window))).item() == taps);
  x(5000) = 9.97e36;
  CHECK_RELATIVE(convolve(x, window / taps)(9800), {1}, 1e-5);

  const Array<float> fading = concatenate({full<float>({500}, 1e6), full<float>({2000}, 1e-3)});
  CHECK_RELATIVE(convolve(fading, window)(2000), {1e-3 * static_cast<double>(taps)}, 1e-5);
  const Array<float> silent = concatenate({sample<float>({5000}), zeros<float>({5000})});
  CHECK(!any(isnan(sqrt(convolve(square(silent), window / taps)))).item());
}

TEMPLATE_TEST_CASE("a long filter errs no more than a direct sum", "[signal][range]", float,
                   double) {
  using T = TestType;
  using E = Ends<T>;
  constexpr int64_t n = 2500;
  const Array<T> noise = sample<T>({n});
  const Array<T> at = counting<T>({n});
  const Array<T> taps = sample<T>({many_taps}, 2);
  const Array<T> bell = exp(-square(counting<T>({many_taps}) / 40 - 7.5));
  CHECK(beyond_direct_error<T>(noise, taps) == "");
  CHECK(beyond_direct_error<T>(noise * exp(-at / 40), bell) == "");
  CHECK(beyond_direct_error<T>(where(at == 700, 1e9, noise), taps) == "");
  CHECK(beyond_direct_error<T>(where(at == 700, inf, noise), taps) == "");
  CHECK(beyond_direct_error<T>(noise * (E::greatest / 4), taps * E::tiny) == "");
  CHECK(beyond_direct_error<T>(noise * E::subnormal, taps * E::huge) == "");
}

TEST_CASE("a tap that is not finite spoils only the results that it is a term of",
          "[signal][range]") {
  CHECK_VALUES(convolve(Array<double>{1, 2, 3}, Array<double>{1, nan}), {1, nan, nan, nan});
  CHECK_VALUES(convolve(Array<double>{1, -0.0, -3}, Array<double>{inf, 1}), {inf, nan, -inf, -3});
  const Array<c64> z = convolve(Array<c64>{c64(-0.0F, 2), 1}, Array<c64>{1, c64(nan)});
  CHECK_VALUES(z(0), {c128(0, 2)}, 1e-7);
  for (const Shape& shape : {Shape(3, 5), Shape(1, many_taps)}) {
    Array<float> taps = sample<float>(shape, 2);
    taps(-1, -2) = inf;
    CHECK(beyond_direct_error<float>(sample<float>({4, 700}), taps) == "");
  }
}

TEST_CASE("filters in tiles, in two dimensions and in a batch", "[signal][range]") {
  Array<float> image = sample<float>({3, 1200});
  image(1, slice(200, 300)) = 0;
  image(2, 900) = 1e8;
  CHECK(beyond_direct_error<float>(image, sample<float>({20, 26}, 2)) == "");

  Array<double> signals = sample({2, 40000});
  signals(1, 20000) = nan;
  const Array<double> taps = sample({many_taps}, 2);
  for (const auto mode : {ConvolveMode::full, ConvolveMode::same, ConvolveMode::valid})
    CHECK_VALUES(convolve(signals, taps, mode),
                 convolve(signals, taps, mode, ConvolveMethod::direct), 1e-12);
}

TEST_CASE("the fading ends of a long convolution are not summed one by one", "[signal][range]") {
  constexpr int64_t n = 40000;
  const Array<double> decay = exp(counting({n}) * -2e-3);
  const Array<double> k = counting({2 * n - 1});
  const Array<double> expected = minimum(k + 1, 2 * n - 1 - k) * exp(k * -2e-3);
  Array<double> y;
  CHECK(cost_of([&] { eval(y = convolve(decay, decay)); }).library_calls > 6);
  CHECK_RELATIVE(y, expected, 1e-11);
}

TEST_CASE("ordinary data keeps the transforms", "[signal][range]") {
  const Array<float> x = sample<float>({100000});
  const Array<float> taps = sample<float>({many_taps}, 2);
  const auto cost = [&] { return cost_of([&] { eval(convolve(x, taps, ConvolveMode::same)); }); };
  CHECK(cost().library_calls == 6);
  CHECK(cost().waits == 1);
}

TEMPLATE_TEST_CASE("a normalized transform covers the whole range", "[signal][range]", float,
                   double) {
  using T = TestType;
  const int64_t n = GENERATE(1024, 1009);
  for (const T height : {Ends<T>::greatest / 8, std::numeric_limits<T>::min() * 4}) {
    INFO(n << " points of " << height);
    const Array<T> spike = where(arange<int>(n) == 0, Scalar<T>(height), 0);
    const Array<T> flat = full<T>({n}, height);
    const auto is_near = [&](const auto& x, const Array<T>& expected) {
      return all(abs(x - expected) / height <= 100 * epsilon<T>).item();
    };
    CHECK(is_near(ifft(cast<std::complex<T>>(flat)), spike));
    CHECK(is_near(fft(flat, FftNorm::forward), spike));
    CHECK(is_near(irfft(flat(slice(0, n / 2 + 1)), n), spike));
    CHECK(is_near(fft(spike), flat));
  }
}

TEMPLATE_TEST_CASE("a transform of a prime length covers the whole range", "[signal][range]", float,
                   double) {
  using T = TestType;
  const int64_t n = GENERATE(101, 5003);
  const T height = Ends<T>::greatest / 8 * 7;
  const Array<T> spike = where(arange<int>(n) == 1, Scalar<T>(height), 0);
  CHECK(all(abs(abs(fft(spike)) / height - 1) <= 100 * epsilon<T>).item());
  CHECK(all(abs(abs(rfft(spike)) / height - 1) <= 100 * epsilon<T>).item());
}

TEST_CASE("the scaling of a transform keeps an infinity", "[signal][range]") {
  CHECK_VALUES(real(ifft(Array<double>{1, inf})), {inf, -inf});
}

} // namespace
} // namespace afx::test
