#include "vocabulary/reference.hpp"

namespace afx::test::vocabulary {
namespace {

TEST_CASE("recurrences agree with the plain loop and with SciPy", "[vocabulary]") {
  const auto x = sample({3, 500});
  const auto a = sample({3, 500}, 2);
  const auto z = sample<c128>({700});
  const auto line = sample<float>({300'001}, 3);
  const Array<double> holed{1, 2, nan, 4, inf, 6};
  const Array<double> growth = where(arange<int>(5000) < 4990, 0.0, 1.0);
  const auto none = zeros<double>({2, 0});
  // A Butterworth filter of order 4, which passes a tenth of the band.
  const Array<double> bs{0.0004166, 0.0016664, 0.0024996, 0.0016664, 0.0004166};
  const Array<double> as{1, -3.18063855, 3.86119435, -2.11215536, 0.43826514};
  compare(
      {{"x", x},
       {"a", a},
       {"z", z},
       {"line", line},
       {"holed", holed},
       {"growth", growth},
       {"none", none},
       {"b4", bs},
       {"a4", as}},
      {AS_IN("recurrence(a, x)", linear_recurrence(a, x)),
       AS_IN("recurrence(a.T, x.T).T", linear_recurrence(a, x, 0)),
       AS_IN("recurrence(z / 2, z)", linear_recurrence(z / 2, z)),
       AS_IN("recurrence(0.5, holed)", linear_recurrence(0.5, holed)),
       AS_IN("recurrence(10, growth)", linear_recurrence(10, growth)),
       AS_IN("none", linear_recurrence(0.5, none)),
       AS_IN("np.float32(signal.lfilter([1], [1, -0.875], line))", linear_recurrence(0.875, line)),
       AS_IN("np.float32(signal.lfilter([0.25], [2, -1.5], line))",
             lfilter({0.25F}, {2, -1.5F}, line)),
       AS_IN("signal.lfilter([1, 2, 3], [2], x)", lfilter({1, 2, 3}, {2}, x)),
       AS_IN("signal.lfilter(b4, a4, x)", lfilter(bs, as, x)),
       AS_IN("signal.lfilter(b4, a4, x, 0)", lfilter(bs, as, x, 0)),
       AS_IN("signal.lfilter([1], [1, -1, 0.25], x)", lfilter({1}, {1, -1, 0.25}, x)),
       AS_IN("signal.lfilter([1, 1j], [1, 0.5j, 0.1], z)",
             lfilter({1, c128(0, 1)}, {1, c128(0, 0.5), 0.1}, z)),
       AS_IN("signal.lfilter([1], np.r_[1, a[0, :30] / 40], x)",
             lfilter({1}, concatenate({ones<double>({1}), Array<double>(a(0, slice(0, 30)) / 40)}),
                     x)),
       AS_IN("none", lfilter(bs, as, none))},
      1024);
  // Each of these sums is exact in the plain loop.
  const Array<double> steps = round(9 * x(0));
  CHECK_VALUES(lfilter({1}, {1, -3, 3, -1}, steps), cumsum(cumsum(cumsum(steps))), 1e-9);
  CHECK_FAILS(Error, lfilter({1}, {0, 1}, x).to_vector(), "lfilter");
}

TEST_CASE("windows, and cosine and short-time transforms, agree with SciPy", "[vocabulary]") {
  const auto x = sample({4, 7});
  const auto line = sample({2, 1000}, 2);
  const auto z = sample<c128>({6});
  const Segments odd{.nperseg = 51, .noverlap = 40, .nfft = 64, .window = hamming<double>(51)};
  compare({{"x", x}, {"line", line}, {"z", z}},
          {AS_IN("np.hanning(8)", hanning<double>(8)), AS_IN("np.hanning(1)", hanning<double>(1)),
           AS_IN("np.hamming(0)", hamming<double>(0)),
           AS_IN("np.float32(np.hamming(9))", hamming<float>(9)),
           AS_IN("np.blackman(12)", blackman<double>(12)), AS_IN("fft.dct(x)", dct(x)),
           AS_IN("fft.dct(z)", dct(z)), AS_IN("fft.dct(x[:, :1])", dct(x(slice(), slice(0, 1)))),
           AS_IN("fft.dctn(x, norm='ortho')", dct(x, axis(0, 1), FftNorm::ortho)),
           AS_IN("fft.idct(x, axis=0)", idct(x, axis(0))),
           AS_IN("fft.idct(x, norm='ortho')", idct(x, FftNorm::ortho)),
           AS_IN("fft.idct(x, norm='forward')", idct(x, FftNorm::forward)),
           AS_IN("signal.stft(line)[2]", stft(line)),
           AS_IN("signal.stft(line, 1, np.hamming(51), 51, 40, 64)[2]", stft(line, odd)),
           AS_IN("signal.istft(signal.stft(line)[2] ** 2)[1]", istft(square(stft(line)))),
           AS_IN("line", istft(stft(line, odd), odd)(slice(), slice(0, 1000)))});
  CHECK_FAILS(Error, stft(line, {.nperseg = 8, .noverlap = 8}), "stft");
}

TEMPLATE_TEST_CASE("layers agree with their definitions", "[vocabulary]", float16, float, double) {
  const auto made = [](const Shape& shape) {
    return from_host(cast<TestType>(sample(shape, shape[0])).to_vector(), shape);
  };
  const Array<TestType> x = made({2, 6, 9, 8});
  const Array<TestType> w = made({4, 6, 3, 2});
  const Array<TestType> cube = made({1, 2, 5, 6, 4});
  const Array<TestType> taps = made({3, 2, 2, 3, 1});
  Array<TestType> holed = x;
  holed(0, 0, 4, 4) = nan;
  constexpr slice every;
  compare(
      {{"x", x}, {"w", w}, {"cube", cube}, {"taps", taps}, {"holed", holed}},
      {AS_IN("conv(x, w)", conv2d(x, w)), AS_IN("conv(x, w)[1]", conv2d(x(1), w)),
       AS_IN("conv(x[:0], w)", conv2d(x(slice(0, 0)), w)),
       AS_IN("conv(holed, w, 1, 1)", conv2d(holed, w, {.padding = 1})),
       AS_IN("conv(x, w, (2, 1), (1, 3), (1, 2))",
             conv2d(x, w, {.stride = {2, 1}, .padding = {1, 3}, .dilation = {1, 2}})),
       AS_IN("conv(x, w[:, :3], groups=2)", conv2d(x, w(every, slice(0, 3)), {.groups = 2})),
       AS_IN("conv(x[:, :4], w[:, :1], 2, groups=4)",
             conv2d(x(every, slice(0, 4)), w(every, slice(0, 1)), {.stride = 2, .groups = 4})),
       AS_IN("conv(x.swapaxes(2, 3), w)", conv2d(swapaxes(x, 2, 3), w)),
       AS_IN("conv(x[..., 0], w[..., 0], 3, 2, 2)",
             conv1d(x(ellipsis, 0), w(ellipsis, 0), {.stride = 3, .padding = 2, .dilation = 2})),
       AS_IN("conv(cube, taps, (1, 2, 1), 1)",
             conv3d(cube, taps, {.stride = {1, 2, 1}, .padding = 1})),
       AS_IN("pool(np.max, holed, (2, 2), (2, 2), (0, 0), 0)", max_pool(holed, {2, 2})),
       AS_IN("pool(np.max, x - 2, (3, 3), (2, 1), (1, 1), -np.inf)",
             max_pool(x - 2, {3, 3}, {.stride = {2, 1}, .padding = 1})),
       AS_IN("pool(np.mean, x, (3,), (2,), (1,), 0)", avg_pool(x, 3, {.stride = 2, .padding = 1}))},
      16);
  CHECK(cost_of([&] { eval(2 * max_pool(x + 1, {2, 2})); }).kernel_launches == 1);
  CHECK_FAILS(ShapeError, conv2d(x, w, {.groups = 2}), "conv2d");
  CHECK_FAILS(Error, conv2d(x, w, {.stride = 0}), "conv2d");
  CHECK_FAILS(ShapeError, max_pool(x, {10, 2}), "max_pool");
}

} // namespace
} // namespace afx::test::vocabulary
