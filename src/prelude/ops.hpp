#pragma once

// One scalar function for each row of the operation table, on bool, integers and reals. The half
// types are computed as float, and complex.hpp has the complex overloads.

#include "prelude/cast.hpp"
#include "prelude/libm.hpp"

namespace afx::prelude {

template <class T> AFX_INLINE T where(bool condition, T x, T y) { return condition ? x : y; }

template <class T> AFX_INLINE T add(T x, T y) {
  if constexpr (is_integer<T>) return static_cast<T>(wrapping(x) + wrapping(y));
  else if constexpr (is_bool<T>) return x | y;
  else return x + y;
}

template <class T> AFX_INLINE T subtract(T x, T y) {
  if constexpr (is_integer<T>) return static_cast<T>(wrapping(x) - wrapping(y));
  else return x - y;
}

template <class T> AFX_INLINE T multiply(T x, T y) {
  if constexpr (is_integer<T>) return static_cast<T>(wrapping(x) * wrapping(y));
  else if constexpr (is_bool<T>) return x & y;
  else return x * y;
}

template <class T> AFX_INLINE T negative(T x) {
  if constexpr (is_integer<T>) return subtract(T{0}, x);
  else return -x;
}

template <class T> AFX_INLINE bool signbit(T x) {
  if constexpr (same<T, float>) return bit_cast<i32>(x) < 0;
  else if constexpr (same<T, double>) return bit_cast<i64>(x) < 0;
  else if constexpr (is_signed<T>) return x < 0;
  else return false;
}

template <class T> AFX_INLINE T divide(T x, T y) {
  if constexpr (is_integer<T>) {
    if (y == 0) return 0;
    if (is_signed<T> && y == static_cast<T>(-1)) return negative(x); // lowest / -1 would trap.
  }
  return static_cast<T>(x / y);
}

template <class T> AFX_INLINE T fmod(T x, T y) {
  if constexpr (is_real<T>) return libm::fmod(x, y);
  else return y == 0 || (is_signed<T> && y == static_cast<T>(-1)) ? T{0} : static_cast<T>(x % y);
}

/// Whether truncating division, which left `rest`, went the other way from flooring.
template <class T> AFX_INLINE bool truncated_up(T rest, T divisor) {
  return rest != 0 && signbit(rest) != signbit(divisor);
}

template <class T> AFX_INLINE T mod(T x, T y) {
  const T rest = fmod(x, y);
  if constexpr (is_real<T>)
    if (rest == 0) return libm::copysign(rest, y);
  return truncated_up(rest, y) ? add(rest, y) : rest;
}

template <class T> AFX_INLINE T floor_divide(T x, T y) {
  const T rest = fmod(x, y);
  const T borrow = truncated_up(rest, y) ? 1 : 0;
  if constexpr (is_real<T>) {
    if (y == 0) return x / y;
    const T quotient = libm::rint((x - rest) / y) - borrow;
    return quotient == 0 ? libm::copysign(quotient, x / y) : quotient;
  } else {
    return subtract(divide(x, y), borrow);
  }
}

/// Whether multiplying gives x^y within 2 ULP, and leaves the range only if the result does.
/// Outside -1 to 4 that takes a wider type.
template <class T> AFX_INLINE bool is_small_power(T y) {
  const bool is_near = same<T, float> ? libm::fabs(y) < 16 : libm::fabs(y - T{1.5}) < 3;
  return (y == libm::rint(y)) & is_near;
}

template <class T> AFX_INLINE T small_power(T x, int power) {
  if (power >= 1 && power <= 4)
    return power == 1 ? x : x * x * (power == 2 ? 1 : (power == 3 ? x : x * x));
  const int bits = power < 0 ? -power : power;
  const double first = x;
  const double second = first * first;
  const double fourth = second * second;
  const double result = ((bits & 1) != 0 ? first : 1) * ((bits & 2) != 0 ? second : 1) *
                        ((bits & 4) != 0 ? fourth : 1) * ((bits & 8) != 0 ? fourth * fourth : 1);
  return static_cast<T>(power < 0 ? 1 / result : result);
}

template <class T> AFX_INLINE T pow(T x, T y) {
  if constexpr (is_real<T>) {
    return is_small_power(y) ? small_power(x, static_cast<int>(y)) : libm::pow(x, y);
  } else {
    if (signbit(y)) x = divide(T{1}, x);
    T result = 1;
    for (auto bits = wrapping(signbit(y) ? negative(y) : y); bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) result = multiply(result, x);
      x = multiply(x, x);
    }
    return result;
  }
}

template <class T> AFX_INLINE T fma(T x, T y, T z) {
  if constexpr (is_real<T>) return libm::fma(x, y, z);
  else return add(multiply(x, y), z);
}

template <class T> AFX_INLINE T abs(T x) {
  if constexpr (is_real<T>) return libm::fabs(x);
  else if constexpr (is_signed<T>) return x < 0 ? negative(x) : x;
  else return x;
}

template <class T> AFX_INLINE bool isinf(T x) { return is_real<T> && abs(x) == highest<T>(); }
template <class T> AFX_INLINE bool isfinite(T x) { return !is_real<T> || abs(x) < highest<T>(); }

template <class T> AFX_INLINE T sign(T x) {
  if (x == 0 || isnan(x)) return abs(x);
  return signbit(x) ? negative(T{1}) : T{1};
}

template <class T> AFX_INLINE T square(T x) { return multiply(x, x); }
template <class T> AFX_INLINE T conj(T x) { return x; }
template <class T> AFX_INLINE T real(T x) { return x; }
template <class T> AFX_INLINE T imag(T /*x*/) { return 0; }
template <class T> AFX_INLINE T minimum(T x, T y) { return ((x < y) | isnan(x)) ? x : y; }
template <class T> AFX_INLINE T maximum(T x, T y) { return ((x > y) | isnan(x)) ? x : y; }

template <class T> AFX_INLINE bool equal(T x, T y) { return x == y; }
template <class T> AFX_INLINE bool not_equal(T x, T y) { return x != y; }
template <class T> AFX_INLINE bool less(T x, T y) { return x < y; }
template <class T> AFX_INLINE bool less_equal(T x, T y) { return x <= y; }
template <class T> AFX_INLINE bool greater(T x, T y) { return x > y; }
template <class T> AFX_INLINE bool greater_equal(T x, T y) { return x >= y; }

template <class T> AFX_INLINE T bitwise_and(T x, T y) { return static_cast<T>(x & y); }
template <class T> AFX_INLINE T bitwise_or(T x, T y) { return static_cast<T>(x | y); }
template <class T> AFX_INLINE T bitwise_xor(T x, T y) { return static_cast<T>(x ^ y); }
template <class T> AFX_INLINE T bitwise_invert(T x) { return bitwise_xor(x, static_cast<T>(-1)); }

AFX_INLINE bool logical_and(bool x, bool y) { return bitwise_and(x, y); }
AFX_INLINE bool logical_or(bool x, bool y) { return bitwise_or(x, y); }
AFX_INLINE bool logical_xor(bool x, bool y) { return x != y; }
AFX_INLINE bool logical_not(bool x) { return !x; }

// A count that is negative, or past the width, shifts every bit out.
template <class T> AFX_INLINE T bitwise_left_shift(T x, T count) {
  return wrapping(count) < 8 * sizeof(T) ? static_cast<T>(wrapping(x) << count) : T{0};
}

template <class T> AFX_INLINE T bitwise_right_shift(T x, T count) {
  if (wrapping(count) < 8 * sizeof(T)) return static_cast<T>(x >> count);
  return signbit(x) ? static_cast<T>(-1) : T{0};
}

#define AFX_ROUNDING(name, routine)                                                                \
  template <class T> AFX_INLINE T name(T x) {                                                      \
    if constexpr (is_real<T>) return libm::routine(x);                                             \
    else return x;                                                                                 \
  }
#define AFX_FROM_LIBM_1(name)                                                                      \
  template <class T> AFX_INLINE T name(T x) { return libm::name(x); }
#define AFX_FROM_LIBM_2(name)                                                                      \
  template <class T> AFX_INLINE T name(T x, T y) { return libm::name(x, y); }
#define AFX_WRITTEN_OUT(name)

// clang-format off
AFX_ROUNDING(floor, floor) AFX_ROUNDING(ceil, ceil) AFX_ROUNDING(trunc, trunc)
AFX_ROUNDING(round, rint)
AFX_VECTOR_ROUTINES(AFX_FROM_LIBM_1, AFX_WRITTEN_OUT)
AFX_FROM_LIBM_1(sqrt) AFX_FROM_LIBM_1(lgamma) AFX_FROM_LIBM_1(tgamma)
AFX_FROM_LIBM_2(atan2) AFX_FROM_LIBM_2(hypot) AFX_FROM_LIBM_2(copysign)

template <class T> AFX_INLINE T nextafter(T x, T towards) {
  // clang-format on
  if constexpr (is_half<T>) {
    const float from = widen(x);
    const float to = widen(towards);
    if (isnan(from)) return x;
    if (isnan(to) || from == to) return towards;
    if (from == 0) return {static_cast<u16>((towards.bits & 0x8000U) | 1U)};
    return {static_cast<u16>((from < to) == (from > 0) ? x.bits + 1 : x.bits - 1)};
  } else {
    return libm::nextafter(x, towards);
  }
}

template <class T> AFX_INLINE T logaddexp(T x, T y) {
  const T gap = x == y ? T{0} : abs(x - y); // Equal infinities have no gap.
  return maximum(x, y) + log1p(exp(-gap));
}

/// polygamma() above zero. A recurrence takes x to where the asymptotic series is exact.
AFX_INLINE double polygamma_of_positive(int order, double x) {
  const auto inverse_power = [](double base, int power) {
    double result = 1;
    for (int i = 0; i < power; ++i) result /= base;
    return result;
  };
  double factorial = 1;
  for (int i = 2; i <= order; ++i) factorial *= i;
  double total = 0;
  while (x < 14 + order) {
    total += inverse_power(x, order + 1);
    x += 1;
  }
  const double lead = inverse_power(x, order);
  total += (order == 0 ? -libm::log(x) : lead / order) + lead / (2 * x);
  double term = lead * (order + 1) / (2 * x * x);
  int k = 2;
  const auto add_terms = [&](auto... bernoulli) {
    ((total += bernoulli * term, term *= (k + order) * (k + order + 1.0) / ((k + 1) * (k + 2)),
      term /= x * x, k += 2),
     ...);
  };
  add_terms(1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6);
  return (order % 2 == 0 ? -factorial : factorial) * total;
}

/// The derivative of lgamma of order `n + 1`. Below zero it uses that the reflection term has the
/// period 1. It is NaN at the poles.
template <class T> AFX_INLINE T polygamma(T n, T x) {
  const int order = static_cast<int>(n);
  if (x > 0) return static_cast<T>(polygamma_of_positive(order, x));
  const double rest = static_cast<double>(x) - libm::floor(x);
  if (!(rest > 0)) return bit_cast<float>(0x7fc00000U);
  const double mirrored = polygamma_of_positive(order, 1.0 - x) -
                          polygamma_of_positive(order, 1.0 + libm::floor(x) - x);
  return static_cast<T>(polygamma_of_positive(order, rest) +
                        (order % 2 == 0 ? mirrored : -mirrored));
}

// The products and quotients of the chain rule. A factor of zero gives zero even beside infinity or
// NaN, so that nothing comes from a branch that was not taken.
template <class T> AFX_INLINE T chain_multiply(T x, T y) {
  return ((x == 0) | (y == 0)) ? T{0} : x * y;
}
template <class T> AFX_INLINE T chain_divide(T x, T y) {
  // Zeros are common here, and a GPU divides one by a slow routine.
  return ((x == 0) | isinf(y)) ? T{0} : (x == 0 ? T{1} : x) / y;
}

/// 2^n, for an n in the range of normal doubles.
AFX_INLINE double power_of_two(i32 n) { return bit_cast<double>(static_cast<u64>(n + 1023) << 52); }

/// The whole number e with 2^e <= |x| < 2^(e + 1). It is 0 for zero, infinity and NaN.
template <class T> AFX_INLINE T exponent(T x) {
  const double size = abs(x);
  const bool subnormal = size < 0x1p-1022;
  const auto field = static_cast<i32>(bit_cast<u64>(subnormal ? size * 0x1p64 : size) >> 52);
  return field == 0 || field >= 2047 ? T{0} : static_cast<T>(field - (subnormal ? 1087 : 1023));
}

/// x * 2^n, for a whole number n of any size. It is exact unless the result is out of range.
template <class T> AFX_INLINE T scalbn(T x, T n) {
  constexpr T reach = same<T, float> ? 300 : 2200; // Past this, every result is 0 or infinite.
  const auto power = static_cast<i32>(n > -reach ? (n < reach ? n : reach) : -reach);
  if constexpr (same<T, float>) {
    return static_cast<float>(x * power_of_two(power));
  } else {
    const i32 third = power / 3;
    return x * power_of_two(third) * power_of_two(third) * power_of_two(power - 2 * third);
  }
}

/// A sample of a padded signal times a tap. The padding is -0, and counts for nothing even beside a
/// tap that is not finite.
template <class T> AFX_INLINE T multiply_padded(T sample, T tap) {
  using Bits = decltype(wrapping(sample));
  return sample * (bit_cast<Bits>(sample) == bit_cast<Bits>(-T{0}) ? T{0} : tap);
}

/// Returns the integer `x`, and hides from a GPU's optimiser how it was computed.
template <class T> AFX_INLINE T opaque(T x) {
#ifdef __CUDACC_RTC__
  if constexpr (sizeof(T) == 8) asm("" : "+l"(x));
  else if constexpr (sizeof(T) == 4) asm("" : "+r"(x));
  else return static_cast<T>(opaque(i32{x}));
#endif
  return x;
}

/// A status word keeps the greatest of the values that are reported to it.
AFX_INLINE void report(u64* status, u64 value) {
#ifdef __CUDACC_RTC__
  if (value > __ldcg(status)) atomicMax(status, value);
#else
  u64 seen = __atomic_load_n(status, __ATOMIC_RELAXED);
  while (value > seen && !__atomic_compare_exchange_n(status, &seen, value, true, __ATOMIC_RELAXED,
                                                      __ATOMIC_RELAXED)) {
  }
#endif
}

/// An index counted from the front. One that is out of range gives 0, and is reported to the status
/// word at an address. It is the only operation with an effect.
template <class T> AFX_INLINE T checked_index(T index, T extent, T address) {
  const T position = index < 0 ? add(index, extent) : index;
  if (__builtin_expect(wrapping(position) < wrapping(extent), true)) return position;
  report(bit_cast<u64*>(static_cast<u64>(address)), static_cast<u64>(index));
  return 0;
}

/// The upper half of the 128-bit product.
AFX_INLINE u64 multiply_high(u64 x, u64 y) {
#ifdef __CUDACC_RTC__
  return __umul64hi(x, y);
#else
  return static_cast<u64>(static_cast<__uint128_t>(x) * y >> 64);
#endif
}

/// Ten rounds of Philox4x32 (Salmon et al., 2011). The counter's upper half is zero, and the result
/// is the first two words.
AFX_INLINE u64 philox(u64 key, u64 counter) {
  auto key0 = static_cast<u32>(key);
  auto key1 = static_cast<u32>(key >> 32);
  auto x0 = static_cast<u32>(counter);
  auto x1 = static_cast<u32>(counter >> 32);
  u32 x2 = 0;
  u32 x3 = 0;
  AFX_UNROLL
  for (int round = 0; round < 10; ++round) {
    const u64 first = u64{0xD2511F53U} * x0;
    const u64 second = u64{0xCD9E8D57U} * x2;
    x0 = static_cast<u32>(second >> 32) ^ x1 ^ key0;
    x1 = static_cast<u32>(second);
    x2 = static_cast<u32>(first >> 32) ^ x3 ^ key1;
    x3 = static_cast<u32>(first);
    key0 += 0x9E3779B9U;
    key1 += 0xBB67AE85U;
  }
  return u64{x1} << 32 | x0;
}

} // namespace afx::prelude
