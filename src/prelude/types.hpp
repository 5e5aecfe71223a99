#pragma once

// The prelude is compiled into the library, and is also the opening text of every generated kernel,
// for the host compiler and for NVRTC. It is C++17 and includes no system header, which keeps a
// kernel's compilation near 100 ms.

#ifdef __CUDACC_RTC__
#define AFX_INLINE __forceinline__
#define AFX_UNROLL _Pragma("unroll")
#else
#define AFX_INLINE inline __attribute__((always_inline))
#define AFX_UNROLL _Pragma("GCC unroll 16")
#endif

namespace afx::prelude {

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

struct Half {
  u16 bits;
};

struct BFloat {
  u16 bits;
};

template <class T> struct Complex {
  T re, im;
};

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;

template <class T> constexpr bool is_bool = same<T, bool>;
template <class T>
constexpr bool is_signed = same<T, i8> || same<T, i16> || same<T, i32> || same<T, i64>;
template <class T>
constexpr bool is_unsigned = same<T, u8> || same<T, u16> || same<T, u32> || same<T, u64>;
template <class T> constexpr bool is_integer = is_signed<T> || is_unsigned<T>;
template <class T> constexpr bool is_half = same<T, Half> || same<T, BFloat>;
template <class T> constexpr bool is_real = same<T, float> || same<T, double>;
template <class T> constexpr bool is_complex = same<T, Complex<float>> || same<T, Complex<double>>;

template <class To, class From> AFX_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
#ifdef __CUDACC_RTC__
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
#else
  return __builtin_bit_cast(To, from);
#endif
}

/// An unsigned type at least as wide as T and as int, in which arithmetic wraps.
template <class T> AFX_INLINE auto wrapping(T x) {
  if constexpr (sizeof(T) == 8) return static_cast<u64>(x);
  else return static_cast<u32>(x);
}

// NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself
template <class T> AFX_INLINE bool isnan(T x) { return x != x; }

/// The greatest value of T, which is infinity for floats.
template <class T> AFX_INLINE T highest() {
  if constexpr (is_real<T>) return bit_cast<float>(0x7f800000U);
  else if constexpr (is_signed<T>) return static_cast<T>(~u64{0} >> (65 - 8 * sizeof(T)));
  else return static_cast<T>(~u64{0});
}

template <class T> AFX_INLINE T lowest() {
  if constexpr (is_real<T>) return -highest<T>();
  else if constexpr (is_signed<T>) return static_cast<T>(-highest<T>() - 1);
  else return T{0};
}

/// The values that one thread computes together.
template <class T, int W> struct Pack {
  T lane[W];

  AFX_INLINE T& operator[](int l) { return lane[l]; }
  AFX_INLINE const T& operator[](int l) const { return lane[l]; }
};

} // namespace afx::prelude
