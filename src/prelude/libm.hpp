#pragma once

// The platform's mathematical routines, overloaded for float and double.

#include "prelude/types.hpp"

// The routines that a CPU has for whole vectors, by their number of operands.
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

#ifdef AFX_VECTOR_BYTES

// Their results differ from libm's in the last bits, and between vector widths. So one width is
// called directly, for single values too, and a result never depends on its place in a loop.
using Floats = float __attribute__((vector_size(AFX_VECTOR_BYTES)));
using Doubles = double __attribute__((vector_size(AFX_VECTOR_BYTES)));

AFX_INLINE Floats spread(float x) { return x - Floats{}; }
AFX_INLINE Doubles spread(double x) { return x - Doubles{}; }

#ifdef __x86_64__ // glibc's libmvec

#define AFX_LIBMVEC_1(name)                                                                        \
  [[gnu::const]] Floats name(Floats) noexcept __asm__("_ZGVdN8v_" #name "f");                      \
  [[gnu::const]] Doubles name(Doubles) noexcept __asm__("_ZGVdN4v_" #name);
#define AFX_LIBMVEC_2(name)                                                                        \
  [[gnu::const]] Floats name(Floats, Floats) noexcept __asm__("_ZGVdN8vv_" #name "f");             \
  [[gnu::const]] Doubles name(Doubles, Doubles) noexcept __asm__("_ZGVdN4vv_" #name);

AFX_VECTOR_ROUTINES(AFX_LIBMVEC_1, AFX_LIBMVEC_2)

#else // SLEEF, in the variants whose lanes do not depend on each other

namespace scalar {
AFX_VECTOR_ROUTINES(AFX_SCALAR_1, AFX_SCALAR_2)
}

/// Several of SLEEF's routines overflow where their result does not, so libm checks each infinity.
template <class Vector, class Scalar, class... Operands>
AFX_INLINE Vector without_early_overflow(Vector result, Scalar scalar, Operands... operands) {
  for (unsigned l = 0; l < sizeof result / sizeof result[0]; ++l)
    if (__builtin_expect(__builtin_isinf(result[l]), false)) result[l] = scalar(operands[l]...);
  return result;
}

#define AFX_SLEEF(Vector, name, symbol, parameters, ...)                                           \
  [[gnu::const]] Vector sleef_##name parameters noexcept __asm__("Sleef_finz_" symbol "advsimd");  \
  [[gnu::const, gnu::noinline]] static Vector name parameters noexcept {                           \
    return without_early_overflow(                                                                 \
        sleef_##name(__VA_ARGS__), [](auto... lane) { return scalar::name(lane...); },             \
        __VA_ARGS__);                                                                              \
  }
// `bound` is the greatest error, in tenths of an ULP.
#define AFX_SLEEF_1(name, bound)                                                                   \
  AFX_SLEEF(Floats, name, #name "f4_u" #bound, (Floats x), x)                                      \
  AFX_SLEEF(Doubles, name, #name "d2_u" #bound, (Doubles x), x)
#define AFX_SLEEF_2(name, bound)                                                                   \
  AFX_SLEEF(Floats, name, #name "f4_u" #bound, (Floats x, Floats y), x, y)                         \
  AFX_SLEEF(Doubles, name, #name "d2_u" #bound, (Doubles x, Doubles y), x, y)

// clang-format off
AFX_SLEEF_1(cbrt, 35) AFX_SLEEF_1(exp, 10) AFX_SLEEF_1(exp2, 10) AFX_SLEEF_1(expm1, 10)
AFX_SLEEF_1(log, 35) AFX_SLEEF_1(log2, 35) AFX_SLEEF_1(log10, 10) AFX_SLEEF_1(log1p, 10)
AFX_SLEEF_1(sin, 35) AFX_SLEEF_1(cos, 35) AFX_SLEEF_1(tan, 35)
AFX_SLEEF_1(asin, 35) AFX_SLEEF_1(acos, 35) AFX_SLEEF_1(atan, 35)
AFX_SLEEF_1(sinh, 35) AFX_SLEEF_1(cosh, 35) AFX_SLEEF_1(tanh, 35)
AFX_SLEEF_1(asinh, 10) AFX_SLEEF_1(acosh, 10) AFX_SLEEF_1(atanh, 10)
AFX_SLEEF_1(erf, 10) AFX_SLEEF_1(erfc, 15)
AFX_SLEEF_2(pow, 10) AFX_SLEEF_2(atan2, 35) AFX_SLEEF_2(hypot, 35)
// clang-format on

#endif

#define AFX_SPREAD_1(name)                                                                         \
  template <class T> AFX_INLINE T name(T x) { return name(spread(x))[0]; }
#define AFX_SPREAD_2(name)                                                                         \
  template <class T> AFX_INLINE T name(T x, T y) { return name(spread(x), spread(y))[0]; }

AFX_VECTOR_ROUTINES(AFX_SPREAD_1, AFX_SPREAD_2)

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
