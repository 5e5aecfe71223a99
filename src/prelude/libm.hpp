#pragma once

// The platform's mathematical routines, overloaded for float and double.

#include "prelude/types.hpp"

// The routines that glibc's libmvec has, by their number of operands.
// clang-format off
#define AFX_VECTOR_ROUTINES(ONE, TWO)                                                              \
  ONE(cbrt) ONE(exp) ONE(exp2) ONE(expm1) ONE(log) ONE(log2) ONE(log10) ONE(log1p)                 \
  ONE(sin) ONE(cos) ONE(tan) ONE(asin) ONE(acos) ONE(atan)                                         \
  ONE(sinh) ONE(cosh) ONE(tanh) ONE(asinh) ONE(acosh) ONE(atanh) ONE(erf) ONE(erfc)                \
  TWO(pow) TWO(atan2) TWO(hypot)
// clang-format on

#ifdef __CUDACC_RTC__
#define AFX_PLATFORM(name) ::name
#else
#define AFX_PLATFORM(name) __builtin_##name
#endif

#define AFX_SCALAR_1(name)                                                                         \
  AFX_INLINE float name(float x) { return AFX_PLATFORM(name##f)(x); }                              \
  AFX_INLINE double name(double x) { return AFX_PLATFORM(name)(x); }

#define AFX_SCALAR_2(name)                                                                         \
  AFX_INLINE float name(float x, float y) { return AFX_PLATFORM(name##f)(x, y); }                  \
  AFX_INLINE double name(double x, double y) { return AFX_PLATFORM(name)(x, y); }

namespace afx::prelude::libm {

#ifdef AFX_LIBMVEC

// libmvec's results differ from libm's in the last bits, and between vector widths. So one width is
// called directly, for single values too, and a result never depends on its place in a loop.
using Floats = float __attribute__((vector_size(32)));
using Doubles = double __attribute__((vector_size(32)));

AFX_INLINE Floats spread(float x) { return Floats{x, x, x, x, x, x, x, x}; }
AFX_INLINE Doubles spread(double x) { return Doubles{x, x, x, x}; }

#define AFX_VECTOR_1(name)                                                                         \
  [[gnu::const]] Floats name(Floats) noexcept __asm__("_ZGVdN8v_" #name "f");                      \
  [[gnu::const]] Doubles name(Doubles) noexcept __asm__("_ZGVdN4v_" #name);                        \
  template <class T> AFX_INLINE T name(T x) { return name(spread(x))[0]; }

#define AFX_VECTOR_2(name)                                                                         \
  [[gnu::const]] Floats name(Floats, Floats) noexcept __asm__("_ZGVdN8vv_" #name "f");             \
  [[gnu::const]] Doubles name(Doubles, Doubles) noexcept __asm__("_ZGVdN4vv_" #name);              \
  template <class T> AFX_INLINE T name(T x, T y) { return name(spread(x), spread(y))[0]; }

AFX_VECTOR_ROUTINES(AFX_VECTOR_1, AFX_VECTOR_2)

/// Within 1 ULP. It is plain arithmetic, so it stays in its caller's loop and runs while that waits
/// for memory, which a call cannot. With x = n ln 2 + r, it is 2^n times a Taylor series in r.
AFX_INLINE float exp(float x) {
  constexpr float rounder = 0x1.8p23F;
  const float clamped = __builtin_fabsf(x) > 104 ? __builtin_copysignf(104, x) : x;
  const float rounded = __builtin_fmaf(clamped, 0x1.715476p0F, rounder);
  const float n = rounded - rounder;
  const float r = __builtin_fmaf(n, 0x1.05c61p-29F, __builtin_fmaf(n, -0x1.62e43p-1F, clamped));
  const auto horner = [r](float series, auto... factorials) {
    ((series = __builtin_fmaf(series, r, 1.0F / factorials)), ...);
    return series;
  };

  // 2^n itself may be out of range. Its two halves are not.
  const u32 exponent = bit_cast<u32>(rounded) - bit_cast<u32>(rounder) + 2 * 127;
  return horner(1.0F / 5040, 720, 120, 24, 6, 2, 1, 1) * bit_cast<float>(exponent / 2 << 23) *
         bit_cast<float>((exponent - exponent / 2) << 23);
}

#else
AFX_VECTOR_ROUTINES(AFX_SCALAR_1, AFX_SCALAR_2)
#endif

// clang-format off
AFX_SCALAR_1(sqrt) AFX_SCALAR_1(fabs) AFX_SCALAR_1(lgamma) AFX_SCALAR_1(tgamma)
AFX_SCALAR_1(floor) AFX_SCALAR_1(ceil) AFX_SCALAR_1(trunc) AFX_SCALAR_1(rint)
AFX_SCALAR_1(round) AFX_SCALAR_2(fmin) AFX_SCALAR_2(fmax)
AFX_SCALAR_2(fmod) AFX_SCALAR_2(copysign) AFX_SCALAR_2(nextafter)

AFX_INLINE float fma(float x, float y, float z) { return AFX_PLATFORM(fmaf)(x, y, z); }
AFX_INLINE double fma(double x, double y, double z) { return AFX_PLATFORM(fma)(x, y, z); }
// clang-format on

} // namespace afx::prelude::libm
