#pragma once

// The states of reductions of floats, for GPUs on which an operation on doubles costs as much as 32
// or 64 on floats. They are as accurate as those of reducers.hpp, and have the same range.

#include "prelude/reducers.hpp"

namespace afx::prelude {

/// A number of 48 bits: the nearest float, and what that leaves out. Both must stay finite.
struct FloatPair {
  float high;
  float low;

  AFX_INLINE FloatPair(float nearest = 0, float rest = 0) : high(nearest), low(rest) {}
  explicit AFX_INLINE operator double() const { return static_cast<double>(high) + low; }

  static AFX_INLINE FloatPair exact_sum(float x, float y) {
    const float sum = x + y;
    const float part = sum - x;
    return {sum, (x - (sum - part)) + (y - part)};
  }
  /// In halves, since converting 64 bits is as slow as an operation on doubles.
  static AFX_INLINE FloatPair of_count(i64 count) {
    return exact_sum(static_cast<float>(static_cast<u32>(count >> 24)) * 0x1p24F,
                     static_cast<float>(static_cast<u32>(count) & 0xffffffU));
  }

  friend AFX_INLINE FloatPair operator+(FloatPair x, float y) {
    return exact_sum(x.high, y).plus_small(x.low);
  }
  friend AFX_INLINE FloatPair operator+(FloatPair x, FloatPair y) {
    return exact_sum(x.high, y.high).plus_small(x.low + y.low);
  }
  friend AFX_INLINE FloatPair operator*(FloatPair x, FloatPair y) {
    const float product = x.high * y.high;
    return FloatPair(product, fma(x.high, y.high, -product))
        .plus_small(fma(x.high, y.low, x.low * y.high));
  }
  friend AFX_INLINE float operator/(FloatPair x, FloatPair y) {
    const float quotient = x.high / y.high;
    return quotient + fma(-quotient, y.low, fma(-quotient, y.high, x.high) + x.low) / y.high;
  }

private:
  AFX_INLINE FloatPair plus_small(float small) const {
    const float rest = low + small;
    const float sum = high + rest;
    return {sum, rest - (sum - high)};
  }
};

template <class T> struct PairedSum;

/// Only the terms that could make a pair overflow, and those that are not finite, go to a double.
template <> struct PairedSum<float> {
  using Combiner = Adding;
  FloatPair value;
  double spilled = 0;

  AFX_INLINE void take(float x) {
    if (__builtin_expect(abs(x) < 0x1p64F, true)) value = value + x;
    else spilled += x;
  }
  AFX_INLINE void merge(const PairedSum& other) {
    value = value + other.value;
    if (other.has_spilled()) spilled += other.spilled;
  }
  AFX_INLINE void scale_by(float factor) {
    value = value * factor;
    if (has_spilled()) spilled *= factor;
  }
  AFX_INLINE float result() const {
    return has_spilled() ? static_cast<float>(whole()) : value.high;
  }
  AFX_INLINE float mean(i64 count) const {
    if (has_spilled()) return static_cast<float>(whole() / static_cast<double>(count));
    return value / FloatPair::of_count(count);
  }

  AFX_INLINE bool has_spilled() const {
    return __builtin_expect(bit_cast<u64>(spilled) != 0, false);
  }
  AFX_INLINE double whole() const { return spilled + static_cast<double>(value); }
};

template <class T> struct PairedSum<Complex<T>> : ComplexSum<T, PairedSum<T>> {};

template <class T> using PairedExponentials = Exponentials<T, FloatPair>;

template <class T> struct PairedMoments;

/// As Moments, of the values times a power of two that suits the greatest so far.
template <> struct PairedMoments<float> {
  i64 count = 0;
  float scale = 0x1p126F;
  float origin = 0;
  FloatPair sum;
  FloatPair squares;

  AFX_INLINE void take(float x) {
    if (__builtin_expect(abs(x * scale) > 0x1p20F, false))
      lower_scale_to(power_of_two(maximum(-exponent_of(abs(x)), -126)));
    origin = count == 0 ? x * scale : origin;
    const FloatPair offset = FloatPair::exact_sum(x * scale, -origin);
    squares = squares + offset * offset;
    sum = sum + offset;
    count += 1;
  }
  AFX_INLINE void merge(PairedMoments other) {
    lower_scale_to(minimum(scale, other.scale));
    other.lower_scale_to(scale);
    // An outlier would be a poor origin for very many values, so the nearer to the mean is kept.
    if (count == 0 || (other.count > 0 && is_nearer_to_mean(other))) {
      const PairedMoments own = *this;
      *this = other;
      other = own;
    }
    const FloatPair shift = FloatPair::exact_sum(other.origin, -origin);
    const FloatPair moved = other.sum + FloatPair::of_count(other.count) * shift;
    squares = squares + (other.squares + shift * (other.sum + moved));
    sum = sum + moved;
    count += other.count;
  }
  AFX_INLINE Pair result() const {
    const double unit = 1 / scale;
    return Moments<float>{static_cast<double>(count), origin * unit,
                          static_cast<double>(sum) * unit,
                          static_cast<double>(squares) * unit * unit}
        .result();
  }

private:
  static AFX_INLINE int exponent_of(float size) {
    return static_cast<int>(bit_cast<u32>(size) >> 23) - 127;
  }
  static AFX_INLINE float power_of_two(int exponent) {
    return bit_cast<float>(static_cast<u32>(maximum(exponent + 127, 0)) << 23);
  }
  AFX_INLINE void lower_scale_to(float lower) {
    const float ratio = power_of_two(exponent_of(lower) - exponent_of(scale));
    origin *= ratio;
    sum = {sum.high * ratio, sum.low * ratio};
    squares = {squares.high * ratio * ratio, squares.low * ratio * ratio};
    scale = lower;
  }
  /// Compares the sums of all the offsets from the two origins.
  AFX_INLINE bool is_nearer_to_mean(const PairedMoments& other) const {
    const float offsets = sum.high + other.sum.high;
    const float shift = other.origin - origin;
    return abs(offsets - FloatPair::of_count(count).high * shift) <
           abs(offsets + FloatPair::of_count(other.count).high * shift);
  }
};

template <class State> constexpr bool is_paired = false;
template <class T> constexpr bool is_paired<PairedSum<T>> = true;
template <class T> constexpr bool is_paired<PairedMoments<T>> = true;
template <class T> constexpr bool is_paired<PairedExponentials<T>> = true;

} // namespace afx::prelude
