#pragma once

// One vector register, with the operators and functions of a number. It is for code that the
// compiler would not vectorise by itself. Each lane gets the bits that the same code gives a
// scalar.

#include "prelude/ops.hpp"

namespace afx::prelude {

#if defined(__AVX512F__)
constexpr int register_bytes = 64;
#elif defined(__AVX__)
constexpr int register_bytes = 32;
#else
constexpr int register_bytes = 16;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
constexpr int register_count = 32;
#else
constexpr int register_count = 16;
#endif

template <class T, int Bytes = register_bytes> struct Simd;

template <class T, int Bytes> constexpr bool is_real<Simd<T, Bytes>> = is_real<T>;

/// The compiler's own vector type.
template <class T, int Bytes> struct Builtin {
  using Type [[gnu::vector_size(Bytes)]] = T;
};

template <bool IsFirst, class First, class Second> struct Choice {
  using Type = First;
};
template <class First, class Second> struct Choice<false, First, Second> {
  using Type = Second;
};

template <int Size> struct IntegersOfSize {
  template <class One, class Two, class Four, class Eight>
  using Among = typename Choice<Size <= 2, Choice<Size == 1, One, Two>,
                                Choice<Size == 4, Four, Eight>>::Type::Type;
  using Signed = Among<i8, i16, i32, i64>;
  using Unsigned = Among<u8, u16, u32, u64>;
};

/// The result of comparing elements of this size: in each lane, all bits or none.
template <int Size, int Bytes> struct SimdMask {
  using Integer = typename IntegersOfSize<Size>::Signed;
  using Bits = typename Builtin<Integer, Bytes>::Type;
  Bits bits;

  AFX_INLINE SimdMask(Bits given) : bits(given) {}
  AFX_INLINE SimdMask(bool flag = false) : bits(Bits{} - Integer{flag}) {}

  friend AFX_INLINE SimdMask operator!(SimdMask x) { return ~x.bits; }
  friend AFX_INLINE SimdMask operator&&(SimdMask x, SimdMask y) { return x.bits & y.bits; }
  AFX_INLINE void operator&=(SimdMask other) { bits &= other.bits; }
  AFX_INLINE void operator|=(SimdMask other) { bits |= other.bits; }
  AFX_INLINE void operator^=(SimdMask other) { bits ^= other.bits; }

  friend AFX_INLINE bool all_of(SimdMask x) {
    Integer all = -1;
    for (int l = 0; l < Bytes / Size; ++l) all &= x.bits[l];
    return all != 0;
  }
};

#define AFX_SIMD_OPERATOR(Result, op)                                                              \
  friend AFX_INLINE Result operator op(Simd x, Simd y) { return Result(x.lanes op y.lanes); }

/// T has 4 or 8 bytes. A number converts to it, and fills all its lanes.
template <class T, int Bytes> struct Simd {
  static constexpr int width = Bytes / sizeof(T);
  using Lanes = typename Builtin<T, Bytes>::Type;
  using Mask = SimdMask<sizeof(T), Bytes>;
  using Integers = Simd<typename Mask::Integer, Bytes>;
  Lanes lanes;

  Simd() = default;
  AFX_INLINE Simd(T number) : lanes(number - Lanes{}) {}
  AFX_INLINE explicit Simd(Lanes given) : lanes(given) {}
  template <class From>
  AFX_INLINE explicit Simd(Simd<From, Bytes> x) : lanes(__builtin_convertvector(x.lanes, Lanes)) {}

  static AFX_INLINE Simd load(const T* first) {
    Simd x;
    __builtin_memcpy(&x.lanes, first, Bytes);
    return x;
  }
  AFX_INLINE void store(T* first) const { __builtin_memcpy(first, &lanes, Bytes); }

  // clang-format off
  AFX_SIMD_OPERATOR(Simd, +) AFX_SIMD_OPERATOR(Simd, -)
  AFX_SIMD_OPERATOR(Simd, *) AFX_SIMD_OPERATOR(Simd, /)
  AFX_SIMD_OPERATOR(Mask, <) AFX_SIMD_OPERATOR(Mask, >)
  AFX_SIMD_OPERATOR(Mask, ==) AFX_SIMD_OPERATOR(Mask, !=)

  friend AFX_INLINE Simd operator-(Simd x) { return Simd(-x.lanes); }
  // clang-format on
  friend AFX_INLINE Simd operator<<(Simd x, int count) { return Simd(x.lanes << count); }
  friend AFX_INLINE Simd operator>>(Simd x, int count) { return Simd(x.lanes >> count); }

  friend AFX_INLINE Simd where(Mask condition, Simd x, Simd y) {
    return Simd(condition.bits ? x.lanes : y.lanes);
  }
  friend AFX_INLINE Simd minimum(Simd x, Simd y) { return where(!(x < y) && x == x, y, x); }
  friend AFX_INLINE Simd maximum(Simd x, Simd y) { return where(!(x > y) && x == x, y, x); }

  friend AFX_INLINE Simd abs(Simd x) { return from_bits(x.bits() & ~sign_bit()); }
  friend AFX_INLINE Simd copysign(Simd x, Simd y) {
    return from_bits(abs(x).bits() | (y.bits() & sign_bit()));
  }
  friend AFX_INLINE Mask isfinite(Simd x) { return abs(x) < highest<T>(); }

  // A loop over the lanes for each use of these two would take long to compile.
  friend AFX_INLINE Simd fma(Simd x, Simd y, Simd z) {
#ifdef __FMA__
    if constexpr (same<T, float>)
      asm("vfmadd231ps %2, %1, %0" : "+v"(z.lanes) : "v"(x.lanes), "v"(y.lanes));
    else asm("vfmadd231pd %2, %1, %0" : "+v"(z.lanes) : "v"(x.lanes), "v"(y.lanes));
    return z;
#elif defined(__aarch64__)
    if constexpr (same<T, float>)
      asm("fmla %0.4s, %1.4s, %2.4s" : "+w"(z.lanes) : "w"(x.lanes), "w"(y.lanes));
    else asm("fmla %0.2d, %1.2d, %2.2d" : "+w"(z.lanes) : "w"(x.lanes), "w"(y.lanes));
    return z;
#else
    return each([](auto... lane) { return libm::fma(lane...); }, x, y, z);
#endif
  }
  friend AFX_INLINE Simd sqrt(Simd x) {
#ifdef __AVX__
    if constexpr (same<T, float>) asm("vsqrtps %0, %0" : "+v"(x.lanes));
    else asm("vsqrtpd %0, %0" : "+v"(x.lanes));
    return x;
#elif defined(__aarch64__)
    if constexpr (same<T, float>) asm("fsqrt %0.4s, %0.4s" : "+w"(x.lanes));
    else asm("fsqrt %0.2d, %0.2d" : "+w"(x.lanes));
    return x;
#else
    return each([](T lane) { return libm::sqrt(lane); }, x);
#endif
  }

  friend AFX_INLINE Simd sign(Simd x) {
    return each([](T lane) { return prelude::sign(lane); }, x);
  }
  friend AFX_INLINE Simd log(Simd x) {
    return each([](T lane) { return prelude::log(lane); }, x);
  }
  friend AFX_INLINE Simd scalbn(Simd x, Simd n) {
    return each([](auto... lane) { return prelude::scalbn(lane...); }, x, n);
  }

private:
  using Bits = typename Mask::Bits;

  AFX_INLINE Bits bits() const { return bit_cast<Bits>(lanes); }
  static AFX_INLINE Simd from_bits(Bits bits) { return bit_cast<Simd>(bits); }
  static AFX_INLINE Bits sign_bit() { return Simd(-T{0}).bits(); }

  template <class Function, class... Operands>
  static AFX_INLINE Simd each(Function function, Operands... operands) {
    Simd result;
    for (int l = 0; l < width; ++l) result.lanes[l] = function(operands.lanes[l]...);
    return result;
  }
};

} // namespace afx::prelude
