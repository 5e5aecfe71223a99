#pragma once

// Conversions between element types. Each rounds once, and each is defined for every input.

#include "prelude/types.hpp"

namespace afx::prelude {

AFX_INLINE float widen(BFloat x) { return bit_cast<float>(u32{x.bits} << 16); }

AFX_INLINE float widen(Half x) {
#ifdef __CUDACC_RTC__
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x.bits));
  return result;
#else
  const u32 magnitude = x.bits & 0x7fffU;
  const u32 rebias = magnitude >= 0x7c00 ? 224U << 23 : 112U << 23;
  const u32 subnormal = bit_cast<u32>(static_cast<float>(static_cast<i32>(magnitude)) * 0x1p-24F);
  const u32 bits = magnitude < 0x400 ? subnormal : (magnitude << 13) + rebias;
  return bit_cast<float>(bits | (x.bits & 0x8000U) << 16);
#endif
}

/// Drops the low `Drop` bits, rounding to nearest, ties to even.
template <int Drop> AFX_INLINE u32 round_off(u32 bits) {
  return (bits + (1U << (Drop - 1)) - 1 + (bits >> Drop & 1)) >> Drop;
}

template <class To> AFX_INLINE To narrow(float x) {
  const u32 bits = bit_cast<u32>(x);
  const u32 magnitude = bits & 0x7fffffffU;
  const bool is_nan = magnitude > 0x7f800000U;
  if constexpr (same<To, BFloat>) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    u32 pair; // The instruction for two is the faster.
    asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(pair) : "f"(x));
    return {static_cast<u16>(pair)};
#else
    return {static_cast<u16>(is_nan ? 0x7fc0U : round_off<16>(bits))};
#endif
  } else {
#ifdef __CUDACC_RTC__
    To result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
    return result;
#else
    // Floats near 1/2 are spaced like the subnormal halves, so an addition does their rounding.
    const u32 subnormal = bit_cast<u32>(bit_cast<float>(magnitude) + 0.5F) - bit_cast<u32>(0.5F);
    const u32 finite = magnitude < 113U << 23 ? subnormal : round_off<13>(magnitude - (112U << 23));
    const u32 result = is_nan ? 0x7e00U : (finite < 0x7c00U ? finite : 0x7c00U);
    return {static_cast<u16>(result | (bits >> 16 & 0x8000U))};
#endif
  }
}

/// The same as narrowing and widening again, in fewer instructions.
AFX_INLINE float round_to_bfloat16(float x) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, 0f00000000;" : "=r"(pair) : "f"(x));
  return bit_cast<float>(pair);
#else
  return bit_cast<float>(isnan(x) ? 0x7fc00000U : round_off<16>(bit_cast<u32>(x)) << 16);
#endif
}

/// Rounds to odd, after which a second rounding to a narrower type is still correct.
AFX_INLINE float round_to_odd(double x) {
  const auto nearest = static_cast<float>(x);
  const bool overshot = x > 0 ? nearest > x : nearest < x;
  const u32 truncated = bit_cast<u32>(nearest) - (overshot ? 1 : 0);
  return bit_cast<float>(truncated | (nearest != x ? 1 : 0));
}

template <class To, class From> AFX_INLINE To cast(From x) {
  if constexpr (same<To, From>) {
    return x;
  } else if constexpr (is_half<From>) {
    return cast<To>(widen(x));
  } else if constexpr (is_complex<To>) {
    using Part = decltype(To::re);
    if constexpr (is_complex<From>) return {static_cast<Part>(x.re), static_cast<Part>(x.im)};
    else return {static_cast<Part>(x), 0};
  } else if constexpr (is_complex<From>) {
    if constexpr (is_bool<To>) return x.re != 0 || x.im != 0;
    else return cast<To>(x.re);
  } else if constexpr (is_half<To>) {
    if constexpr (same<From, float>) return narrow<To>(x);
    else return narrow<To>(round_to_odd(static_cast<double>(x)));
  } else if constexpr (is_integer<To> && is_real<From>) {
    if (x >= static_cast<From>(highest<To>())) return highest<To>();
    if (x <= static_cast<From>(lowest<To>())) return lowest<To>();
    return isnan(x) ? To{0} : static_cast<To>(x);
  } else {
    return static_cast<To>(x);
  }
}

} // namespace afx::prelude
