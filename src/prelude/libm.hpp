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
  AFX_INLINE float name(float x) { return name(spread(x))[0]; }                                    \
  AFX_INLINE double name(double x) { return name(spread(x))[0]; }

#define AFX_VECTOR_2(name)                                                                         \
  [[gnu::const]] Floats name(Floats, Floats) noexcept __asm__("_ZGVdN8vv_" #name "f");             \
  [[gnu::const]] Doubles name(Doubles, Doubles) noexcept __asm__("_ZGVdN4vv_" #name);              \
  AFX_INLINE float name(float x, float y) { return name(spread(x), spread(y))[0]; }                \
  AFX_INLINE double name(double x, double y) { return name(spread(x), spread(y))[0]; }

AFX_VECTOR_ROUTINES(AFX_VECTOR_1, AFX_VECTOR_2)
#else
AFX_VECTOR_ROUTINES(AFX_SCALAR_1, AFX_SCALAR_2)
#endif

// clang-format off
AFX_SCALAR_1(sqrt) AFX_SCALAR_1(fabs) AFX_SCALAR_1(lgamma)
AFX_SCALAR_1(floor) AFX_SCALAR_1(ceil) AFX_SCALAR_1(trunc) AFX_SCALAR_1(rint)
AFX_SCALAR_1(round) AFX_SCALAR_2(fmin) AFX_SCALAR_2(fmax)
AFX_SCALAR_2(fmod) AFX_SCALAR_2(copysign) AFX_SCALAR_2(nextafter)

AFX_INLINE float fma(float x, float y, float z) { return AFX_PLATFORM(fmaf)(x, y, z); }
AFX_INLINE double fma(double x, double y, double z) { return AFX_PLATFORM(fma)(x, y, z); }
// clang-format on

} // namespace afx::prelude::libm
