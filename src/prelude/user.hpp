#pragma once

// What a user's function can name inside a kernel. It means what it means in <cmath>, <algorithm>
// and <cstdint>, against which the user's compiler has checked the same text.

#include "prelude/ops.hpp"

namespace afx::prelude::user {
namespace std {

using int8_t = i8;
using int16_t = i16;
using int32_t = i32;
using int64_t = long;
using uint8_t = u8;
using uint16_t = u16;
using uint32_t = u32;
using uint64_t = unsigned long;
using size_t = unsigned long;

/// float if all are float, else double.
template <class... Ts> AFX_INLINE auto real_for() {
  if constexpr ((same<Ts, float> && ...)) return 0.0F;
  else return 0.0;
}

#define AFX_STANDARD(name, routine)                                                                \
  template <class... Ts> AFX_INLINE auto name(Ts... x) {                                           \
    return routine(static_cast<decltype(real_for<Ts...>())>(x)...);                                \
  }
#define AFX_FROM_LIBM(name) AFX_STANDARD(name, libm::name)
#define AFX_FROM_OPS(name) AFX_STANDARD(name, prelude::name)

// clang-format off
AFX_VECTOR_ROUTINES(AFX_FROM_LIBM, AFX_FROM_LIBM)
AFX_FROM_LIBM(sqrt) AFX_FROM_LIBM(fabs) AFX_FROM_LIBM(lgamma) AFX_FROM_LIBM(fma)
AFX_FROM_LIBM(floor) AFX_FROM_LIBM(ceil) AFX_FROM_LIBM(trunc) AFX_FROM_LIBM(rint)
AFX_FROM_LIBM(round) AFX_FROM_LIBM(fmod) AFX_FROM_LIBM(fmin) AFX_FROM_LIBM(fmax)
AFX_FROM_LIBM(copysign) AFX_FROM_LIBM(nextafter) AFX_FROM_LIBM(tgamma)
AFX_FROM_OPS(isnan) AFX_FROM_OPS(isinf) AFX_FROM_OPS(isfinite) AFX_FROM_OPS(signbit)

template <class T> AFX_INLINE T min(T x, T y) { return y < x ? y : x; }
// clang-format on
template <class T> AFX_INLINE T max(T x, T y) { return x < y ? y : x; }
template <class T> AFX_INLINE T clamp(T x, T low, T high) { return min(max(x, low), high); }

template <class T> AFX_INLINE auto abs(T x) {
  if constexpr (is_real<T>) return libm::fabs(x);
  else return x < 0 ? -x : +x;
}

} // namespace std

using namespace std;

/// An element, in the type that the user's compiler gave it.
template <class T> AFX_INLINE auto as_standard(T x) {
  if constexpr (same<T, i64>) return static_cast<int64_t>(x);
  else if constexpr (same<T, u64>) return static_cast<uint64_t>(x);
  else return x;
}

} // namespace afx::prelude::user
