#pragma once

// Windows, and the cosine and short-time transforms, with the conventions of NumPy and SciPy.

#include <afx/ops/rearrange.hpp>
#include <afx/signal/fft.hpp>

namespace afx {

/// How a signal is cut into segments.
struct Segments {
  std::int64_t nperseg = 256;                ///< The samples of each.
  std::optional<std::int64_t> noverlap = {}; ///< That it shares with the next; by default half.
  std::optional<std::int64_t> nfft = {};     ///< To which it is padded.
  detail::AnyArray window = {};              ///< By default a periodic Hann window.
};

namespace detail {

/// `a0 - a1 cos(t) + a2 cos(2 t)`, for t from 0 to 2 pi.
Value cosine_window(DType type, std::int64_t length, std::array<double, 3> a, Device device);
Value cosine_transform(const Value& x, const Fourier& how);
Value short_time_spectra(const Value& x, const Segments& segments);
Value signal_of_spectra(const Value& spectra, const Segments& segments);

template <class T, Kind K, class... As>
auto cosine(const BasicArray<T, K>& x, Fourier how, const As&... arguments) {
  constexpr DType spectrum = spectrum_type(dtype_of<T>);
  (how.set(arguments), ...);
  return detail::wrap<is_complex(dtype_of<T>) ? spectrum : real_type(spectrum), K>(
      detail::cosine_transform(detail::value_of(x), how));
}

template <class T> Array<T> window(std::int64_t length, std::array<double, 3> a) {
  return detail::like<Array<T>>(cosine_window(dtype_of<T>, length, a, default_device()));
}

} // namespace detail

// These are symmetric. For a periodic one, drop the last element of one that is longer by 1.

template <std::floating_point T> Array<T> hanning(std::int64_t length) {
  return detail::window<T>(length, {0.5, 0.5, 0});
}
template <std::floating_point T> Array<T> hamming(std::int64_t length) {
  return detail::window<T>(length, {0.54, 0.46, 0});
}
template <std::floating_point T> Array<T> blackman(std::int64_t length) {
  return detail::window<T>(length, {0.42, 0.5, 0.08});
}

/// The cosine transform of type II, along each of the given axes or the last.
template <Element T, detail::Kind K, class... As>
  requires detail::FourierArguments<As...>
auto dct(const BasicArray<T, K>& x, As... arguments) {
  return detail::cosine(x, {"dct", 1, false, true}, arguments...);
}
template <Element T, detail::Kind K, class... As>
  requires detail::FourierArguments<As...>
auto idct(const BasicArray<T, K>& x, As... arguments) {
  return detail::cosine(x, {"idct", 1, true, true}, arguments...);
}

/// The spectrum of each segment. The last axis becomes two: frequency, and then time.
template <Element T, detail::Kind K>
auto stft(const BasicArray<T, K>& x, const Segments& segments = {}) {
  static_assert(!detail::is_complex(detail::dtype_of<T>),
                "afx: stft takes real numbers; transform real(x) and imag(x)");
  return detail::wrap<detail::spectrum_type(detail::dtype_of<T>), detail::Kind::array>(
      detail::short_time_spectra(detail::value_of(x), segments));
}
/// The signal, followed by the zeros that filled its last segment.
template <Element T, detail::Kind K>
auto istft(const BasicArray<T, K>& spectra, const Segments& segments = {}) {
  return detail::wrap<detail::real_type(detail::spectrum_type(detail::dtype_of<T>)),
                      detail::Kind::array>(
      detail::signal_of_spectra(detail::value_of(spectra), segments));
}

} // namespace afx
