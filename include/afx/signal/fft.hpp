#pragma once

// Discrete Fourier transforms, with NumPy's conventions.

#include <afx/ops/axes.hpp>
#include <afx/ops/make.hpp>

namespace afx {

/// Which direction is divided by the number of points. `ortho` divides both by its square root.
enum class FftNorm : std::uint8_t { backward, ortho, forward };

namespace detail {

struct Fourier {
  const char* name;
  int rank; ///< Or any_rank.
  bool is_inverse;
  bool is_real;
  std::optional<Shape> lengths = {};
  std::optional<Shape> axes = {};
  FftNorm norm = FftNorm::backward;
  bool is_hermitian = false; ///< The spectrum is known to be that of a real signal.

  template <std::size_t N> void set(const Axes<N>& chosen) { axes = chosen.list; }
  void set(FftNorm chosen) { norm = chosen; }
};

/// In any order: axis(...) and an FftNorm.
template <class... As>
concept FourierArguments =
    (((AxesArgument<As> && !Integer<As>) || std::same_as<As, FftNorm>) && ...) &&
    (0 + ... + int{AxesArgument<As>}) <= 1;

/// Integers are transformed as double, and the half types as float.
constexpr DType spectrum_type(DType type) {
  return complex_type(is_inexact(type) ? type : DType::float64);
}

Value fourier_transform(Value x, const Fourier& how);
Value frequencies(DType type, std::int64_t length, double spacing, bool is_real);
Value centred(Value x, const Over& over, bool is_inverse);

template <bool Inverse, bool OfReal, class X, class... As>
auto fourier(X&& x, Fourier how, const As&... arguments) {
  static_assert(Inverse || !OfReal || !is_complex(type_of<X>),
                "afx: rfft takes real numbers; write fft(x), or rfft(real(x))");
  (how.set(arguments), ...);
  constexpr DType type = spectrum_type(type_of<X>);
  return detail::wrap < Inverse && OfReal ? real_type(type) : type,
         kind_of < X >> (detail::fourier_transform(detail::value_of(std::forward<X>(x)), how));
}

} // namespace detail

// The input is cut, or padded with zeros, to the lengths. The axes are by default the last ones.
#define AFX_FOURIER(name, rank, is_inverse, is_real)                                               \
  template <ArrayLike X, class... As>                                                              \
    requires detail::FourierArguments<As...>                                                       \
  auto name(X&& x, As... arguments) {                                                              \
    return detail::fourier<is_inverse, is_real>(std::forward<X>(x),                                \
                                                {#name, rank, is_inverse, is_real}, arguments...); \
  }                                                                                                \
  template <ArrayLike X, class... As>                                                              \
    requires detail::FourierArguments<As...>                                                       \
  auto name(X&& x, const Shape& lengths, As... arguments) {                                        \
    return detail::fourier<is_inverse, is_real>(                                                   \
        std::forward<X>(x), {#name, rank, is_inverse, is_real, lengths}, arguments...);            \
  }

#define AFX_FOURIERS(suffix, rank)                                                                 \
  AFX_FOURIER(fft##suffix, rank, false, false)                                                     \
  AFX_FOURIER(ifft##suffix, rank, true, false)                                                     \
  AFX_FOURIER(rfft##suffix, rank, false, true)                                                     \
  AFX_FOURIER(irfft##suffix, rank, true, true)

AFX_FOURIERS(, 1)
AFX_FOURIERS(2, 2)
AFX_FOURIERS(n, detail::any_rank)

#undef AFX_FOURIERS
#undef AFX_FOURIER

/// The frequency of each element of fft's result, for samples `spacing` apart.
template <std::floating_point T> Array<T> fftfreq(std::int64_t length, double spacing = 1) {
  return detail::like<Array<T>>(detail::frequencies(detail::dtype_of<T>, length, spacing, false));
}

/// Likewise for rfft.
template <std::floating_point T> Array<T> rfftfreq(std::int64_t length, double spacing = 1) {
  return detail::like<Array<T>>(detail::frequencies(detail::dtype_of<T>, length, spacing, true));
}

/// Moves frequency zero to the middle: of the given axes, or of all.
template <ArrayLike X, detail::AxesArgument... As>
  requires(sizeof...(As) <= 1)
auto fftshift(X&& x, As... axes) {
  return detail::like<X>(
      detail::centred(detail::value_of(std::forward<X>(x)), detail::over(axes...), false));
}

template <ArrayLike X, detail::AxesArgument... As>
  requires(sizeof...(As) <= 1)
auto ifftshift(X&& x, As... axes) {
  return detail::like<X>(
      detail::centred(detail::value_of(std::forward<X>(x)), detail::over(axes...), true));
}

} // namespace afx
