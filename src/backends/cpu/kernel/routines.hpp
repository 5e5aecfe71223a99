#pragma once

// Operations that take whole runs of lanes, because a compiler would not vectorise their scalar
// functions well. Each lane gets the bits that the scalar function gives.

#include "backends/cpu/kernel/lanes.hpp"

namespace afx::prelude {

/// It has so many cases that a vectorised copy for each use would take seconds to compile.
template <class T, int W>
[[gnu::noinline]] void divide_lanes(int n, Pack<Complex<T>, W>& result,
                                    const Pack<Complex<T>, W>& z, const Pack<Complex<T>, W>& w) {
  AFX_LANES(n) result[l] = divide(z[l], w[l]);
}

/// The report of a bad index is left to a second loop, so that the first vectorises.
template <class T, int W>
AFX_INLINE void checked_index_lanes(int n, Pack<T, W>& result, const Pack<T, W>& index,
                                    const Pack<T, W>& extent, const Pack<T, W>& address) {
  T faults = 0;
  AFX_LANES(n) {
    result[l] = add(index[l], index[l] < 0 ? extent[l] : T{0});
    faults |= wrapping(result[l]) < wrapping(extent[l]) ? 0 : 1;
  }
  if (faults == 0) return;
  AFX_SERIAL_LANES(n) result[l] = checked_index(index[l], extent[l], address[l]);
}

#ifdef AFX_VECTOR_BYTES

/// Applies a vector routine to the first n lanes. The last vector is padded with a harmless value.
template <class Routine, class T, int W, class... Packs>
AFX_INLINE void by_vector(Routine routine, int n, Pack<T, W>& result, Packs&... operands) {
  using Vector = decltype(libm::spread(T{}));
  constexpr int width = sizeof(Vector) / sizeof(T);
  static_assert(W % width == 0);
  const auto vector_at = [](const Pack<T, W>& pack, int first) {
    Vector vector;
    __builtin_memcpy(&vector, &pack[first], sizeof vector);
    return vector;
  };
  for (int l = n; l % width != 0; ++l) ((operands[l] = 0.5), ...);
  for (int first = 0; first < n; first += width) {
    const Vector vector = routine(vector_at(operands, first)...);
    __builtin_memcpy(&result[first], &vector, sizeof vector);
  }
}

#define AFX_BY_VECTOR(name, ...) by_vector([](auto... x) { return libm::name(x...); }, __VA_ARGS__)

#else

template <class Routine, class Result, class... Packs>
AFX_INLINE void by_lane(Routine routine, int n, Result& result, const Packs&... operands) {
  for (int l = 0; l < n; ++l) result[l] = routine(operands[l]...);
}

#define AFX_BY_VECTOR(name, ...) by_lane([](auto... x) { return libm::name(x...); }, __VA_ARGS__)

#endif

/// Only the lanes with a large or infinite real part are computed one by one.
template <class T, int W>
[[gnu::noinline]] void exp_lanes(int n, Pack<Complex<T>, W>& result, const Pack<Complex<T>, W>& z) {
  Pack<T, W> re, im, size, cosine, sine;
  int extremes = 0;
  AFX_LANES(n) {
    re[l] = z[l].re;
    im[l] = z[l].im;
    extremes += abs(re[l]) > exp_limit<T>() ? 1 : 0;
  }
  if constexpr (same<T, float>) {
    AFX_LANES(n) size[l] = exp(re[l]);
  } else {
    AFX_BY_VECTOR(exp, n, size, re);
  }
  AFX_BY_VECTOR(cos, n, cosine, im);
  AFX_BY_VECTOR(sin, n, sine, im);
  AFX_LANES(n) result[l] = {size[l] * cosine[l], times_or_zero(size[l], sine[l])};
  for (int l = 0; extremes > 0 && l < n; ++l)
    if (abs(re[l]) > exp_limit<T>()) result[l] = exp(z[l]);
}

template <class T, int W>
[[gnu::noinline]] void pow_lanes(int n, Pack<T, W>& result, Pack<T, W>& x, Pack<T, W>& y) {
  int small = 0;
  int alike = 0;
  for (int l = 0; l < n; ++l) {
    small += is_small_power(y[l]) ? 1 : 0;
    alike += y[l] == y[0] ? 1 : 0;
  }
  if (small == n && alike == n) {
    const auto power = static_cast<int>(y[0]);
    AFX_LANES(n) result[l] = small_power(x[l], power);
    return;
  }
  AFX_BY_VECTOR(pow, n, result, x, y);
  for (int l = 0; small > 0 && l < n; ++l)
    if (is_small_power(y[l])) result[l] = small_power(x[l], static_cast<int>(y[l]));
}

#if defined(__F16C__) || defined(__aarch64__)
#define AFX_FLOAT16_VECTORS

/// The conversions of float16 in hardware.
struct Float16Vectors {
  static constexpr u32 quiet_bit = 1U << 22;
  using Halves = Builtin<u16, register_bytes / 2>::Type;
  using Floats = Builtin<float, register_bytes>::Type;
  using Words = Builtin<u32, register_bytes>::Type;

  /// It makes a signalling NaN quiet.
  static AFX_INLINE Floats widen_quietly(Halves x) {
    Floats result;
#ifdef __aarch64__
    asm("fcvtl %0.4s, %1.4h" : "=w"(result) : "w"(x));
#else
    asm("vcvtph2ps %1, %0" : "=v"(result) : "v"(x));
#endif
    return result;
  }
  static AFX_INLINE Words widen(Halves x) {
    const Floats floats = widen_quietly(x);
    const auto bits = bit_cast<Words>(floats);
    return floats == floats ? bits : bits & (__builtin_convertvector(x, Words) << 13 | ~quiet_bit);
  }
  /// The instruction alone would keep the payload of a NaN.
  static AFX_INLINE Halves narrow(Floats x) {
    const auto bits = bit_cast<Words>(x);
    const Words plain = x == x ? bits : (bits & 0xff800000U) | quiet_bit;
    Halves result;
#ifdef __aarch64__
    asm("fcvtn %0.4h, %1.4s" : "=w"(result) : "w"(plain));
#else
    asm("vcvtps2ph $0, %1, %0" : "=v"(result) : "v"(plain));
#endif
    return result;
  }
  static AFX_INLINE Floats round(Floats x) { return widen_quietly(narrow(x)); }
};

/// It converts whole vectors, past the first n lanes too.
template <class Result, class Operand, class To, class From, int W>
AFX_INLINE void convert_vectors(Result (*convert)(Operand), int n, Pack<To, W>& result,
                                const Pack<From, W>& x) {
#pragma GCC unroll 1
  for (int first = 0; first < n; first += sizeof(Operand) / sizeof(From)) {
    Operand operand;
    __builtin_memcpy(&operand, &x[first], sizeof operand);
    const Result converted = convert(operand);
    __builtin_memcpy(&result[first], &converted, sizeof converted);
  }
}

template <int W> AFX_INLINE void cast_lanes(int n, Pack<float, W>& result, const Pack<Half, W>& x) {
  convert_vectors(Float16Vectors::widen, n, result, x);
}

template <int W> AFX_INLINE void cast_lanes(int n, Pack<Half, W>& result, const Pack<float, W>& x) {
  convert_vectors(Float16Vectors::narrow, n, result, x);
}

#endif

template <int W>
AFX_INLINE void round_to_float16_lanes(int n, Pack<float, W>& result, const Pack<float, W>& x) {
#ifdef AFX_FLOAT16_VECTORS
  convert_vectors(Float16Vectors::round, n, result, x);
#else
  AFX_LANES(n) result[l] = widen(narrow<Half>(x[l]));
#endif
}

template <class To, class From, int W>
AFX_INLINE void cast_lanes(int n, Pack<To, W>& result, const Pack<From, W>& x) {
  if constexpr (same<From, Half> && !same<To, float>) {
    Pack<float, W> floats;
    cast_lanes(n, floats, x);
    AFX_LANES(n) result[l] = cast<To>(floats[l]);
  } else {
    AFX_LANES(n) result[l] = cast<To>(x[l]);
  }
}

/// Whether a division of floats gives the exact whole quotient, and that is in range.
template <class T> AFX_INLINE bool divides_exactly(T x, T y) {
  constexpr u64 bound = u64{1} << 51;
  const auto is_small = [](T z) {
    return sizeof z < 8 || wrapping(z) + (is_signed<T> ? bound : 0) < 2 * bound;
  };
  return is_small(x) & is_small(y) & (y != 0) & !(is_signed<T> & (y == static_cast<T>(-1)));
}

/// No processor divides a vector of integers. `plain` takes the truncated quotient, its remainder,
/// the divisor, and 1 if flooring would give one less.
template <class T, int W, class Plain, class General>
[[gnu::noinline]] void divide_integers(int n, Pack<T, W>& result, const Pack<T, W>& x,
                                       const Pack<T, W>& y, Plain plain, General general) {
  T others = 0;
  AFX_LANES(n) others |= divides_exactly(x[l], y[l]) ? 0 : 1;
  if (others != 0) {
    AFX_SERIAL_LANES(n) result[l] = general(x[l], y[l]);
    return;
  }
  using Real = typename Choice<sizeof(T) <= 2, float, double>::Type;
  AFX_LANES(n) {
    const auto quotient = static_cast<T>(static_cast<Real>(x[l]) / static_cast<Real>(y[l]));
    const T rest = subtract(x[l], multiply(quotient, y[l]));
    const T borrow = is_signed<T> & (rest != 0) & ((rest ^ y[l]) < 0) ? 1 : 0;
    result[l] = plain(quotient, rest, y[l], borrow);
  }
}

#define AFX_INTEGER_DIVISION(name, value)                                                          \
  template <class T, int W>                                                                        \
  AFX_INLINE void integer_##name##_lanes(int n, Pack<T, W>& result, const Pack<T, W>& x,           \
                                         const Pack<T, W>& y) {                                    \
    divide_integers(                                                                               \
        n, result, x, y, [](T quotient, T rest, T divisor, T borrow) { return value; },            \
        [](T a, T b) { return name(a, b); });                                                      \
  }

AFX_INTEGER_DIVISION(divide, quotient)
AFX_INTEGER_DIVISION(fmod, rest)
AFX_INTEGER_DIVISION(floor_divide, subtract(quotient, borrow))
AFX_INTEGER_DIVISION(mod, add(rest, multiply(borrow, divisor)))

/// The products of the lower halves of the lanes. A compiler would multiply all 64 bits.
template <class Words> AFX_INLINE Words multiply_lower(Words x, Words y) {
#ifdef __AVX2__
  Words product;
  asm("vpmuludq %2, %1, %0" : "=v"(product) : "v"(x), "v"(y));
  return product;
#elif defined(__aarch64__)
  using Halves = typename Builtin<u32, sizeof(Words) / 2>::Type;
  Words product;
  asm("umull %0.2d, %1.2s, %2.2s"
      : "=w"(product)
      : "w"(__builtin_convertvector(x, Halves)), "w"(__builtin_convertvector(y, Halves)));
  return product;
#else
  return (x & 0xffffffffU) * (y & 0xffffffffU);
#endif
}

/// The state of Philox for a vector of counters. Each word has the lower half of a lane, whose
/// upper half means nothing.
struct PhiloxLanes {
  using Words = Builtin<u64, register_bytes>::Type;
  Words key0, key1, x0, x1, x2, x3;

  AFX_INLINE void start(const u64* keys, const u64* counters) {
    __builtin_memcpy(&key0, keys, sizeof key0);
    __builtin_memcpy(&x0, counters, sizeof x0);
    key1 = key0 >> 32;
    x1 = x0 >> 32;
    x2 = x3 = Words{};
  }
  AFX_INLINE void run_round() {
    const Words first = multiply_lower(x0, Words{} + 0xD2511F53U);
    const Words second = multiply_lower(x2, Words{} + 0xCD9E8D57U);
    x0 = second >> 32 ^ x1 ^ key0;
    x1 = second;
    x2 = first >> 32 ^ x3 ^ key1;
    x3 = first;
    key0 += 0x9E3779B9U;
    key1 += 0xBB67AE85U;
  }
  AFX_INLINE void finish(u64* results) const {
    const Words words = x1 << 32 | (x0 & 0xffffffffU);
    __builtin_memcpy(results, &words, sizeof words);
  }
};

/// Each round waits for the one before, so two vectors take turns.
template <int W>
[[gnu::noinline]] void philox_lanes(int n, Pack<u64, W>& result, const Pack<u64, W>& key,
                                    const Pack<u64, W>& counter) {
  constexpr int width = register_bytes / sizeof(u64);
  static_assert(W % (2 * width) == 0);
  for (int first = 0; first < n; first += 2 * width) {
    PhiloxLanes one, other;
    one.start(&key[first], &counter[first]);
    other.start(&key[first + width], &counter[first + width]);
    AFX_UNROLL
    for (int round = 0; round < 10; ++round) {
      one.run_round();
      other.run_round();
    }
    one.finish(&result[first]);
    other.finish(&result[first + width]);
  }
}

} // namespace afx::prelude
