#pragma once

// The running state of each reduction. One starts empty, takes values with `take`, absorbs another
// of its type with `merge`, and gives `result`. Those with a `combine` can first fold a short run
// of values in the element type.

#include "prelude/complex.hpp"

namespace afx::prelude {

/// No reducer is larger.
constexpr int max_reducer_bytes = 32;

struct Adding {
  template <class T> static AFX_INLINE T identity() { return T{}; }
  template <class T> static AFX_INLINE T combine(T x, T y) { return add(x, y); }
};

struct Multiplying {
  template <class T> static AFX_INLINE T identity() { return cast<T>(1); }
  template <class T> static AFX_INLINE T combine(T x, T y) { return multiply(x, y); }
};

/// Which of two zeros a reduction gives is open, so a GPU may use its own instruction.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define AFX_FLOAT_EXTREME(name)                                                                    \
  static AFX_INLINE float combine(float x, float y) {                                              \
    asm(#name ".NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));                                          \
    return x;                                                                                      \
  }
#else
#define AFX_FLOAT_EXTREME(name)
#endif

struct Least {
  AFX_FLOAT_EXTREME(min)
  template <class T> static AFX_INLINE T identity() { return highest<T>(); }
  template <class T> static AFX_INLINE T combine(T x, T y) { return minimum(x, y); }
  template <class T> static AFX_INLINE bool beats(T x, T y) { return x < y; }
};

struct Greatest {
  AFX_FLOAT_EXTREME(max)
  template <class T> static AFX_INLINE T identity() { return lowest<T>(); }
  template <class T> static AFX_INLINE T combine(T x, T y) { return maximum(x, y); }
  template <class T> static AFX_INLINE bool beats(T x, T y) { return x > y; }
};

template <class T, class How, class Wide = T> struct Fold {
  using Combiner = How;
  Wide value = How::template identity<Wide>();

  AFX_INLINE void take(T x) { value = How::combine(value, cast<Wide>(x)); }
  AFX_INLINE void merge(const Fold& other) { value = How::combine(value, other.value); }
  AFX_INLINE T result() const { return cast<T>(value); }
};

template <class T> using Prod = Fold<T, Multiplying>;
template <class T> using Min = Fold<T, Least>;
template <class T> using Max = Fold<T, Greatest>;
/// For a few terms, or widened ones, where a wider total gains nothing.
template <class T> using PlainSum = Fold<T, Adding>;

// A sum's error does not grow with its length: floats are totalled in double, and doubles carry
// their rounding errors along.
template <class T> struct Sum : Fold<T, Adding> {};
template <> struct Sum<float> : Fold<float, Adding, double> {};

template <> struct Sum<double> {
  using Combiner = Adding;
  double value = 0;
  double error = 0;

  AFX_INLINE void take(double x) {
    const double total = value + x;
    const double part = total - value;
    error += (value - (total - part)) + (x - part);
    value = total;
  }
  AFX_INLINE void merge(const Sum& other) {
    take(other.value);
    error += other.error;
  }
  // After an infinity the error is NaN and means nothing.
  AFX_INLINE double result() const { return isfinite(error) ? value + error : value; }
};

template <class T> struct Sum<Complex<T>> {
  using Combiner = Adding;
  Sum<T> re, im;

  AFX_INLINE void take(Complex<T> z) {
    re.take(z.re);
    im.take(z.im);
  }
  AFX_INLINE void merge(const Sum& other) {
    re.merge(other.re);
    im.merge(other.im);
  }
  AFX_INLINE Complex<T> result() const { return {re.result(), im.result()}; }
};

/// The position of the first extreme value, or of the first NaN.
template <class T, class How> struct Position {
  T value = How::template identity<T>();
  i64 index = highest<i64>();

  AFX_INLINE bool loses_to(T x, i64 at) const {
    const bool better = bitwise_or(How::beats(x, value), bitwise_and(isnan(x), !isnan(value)));
    const bool tied = bitwise_or(x == value, bitwise_and(isnan(x), isnan(value)));
    return bitwise_or(better, bitwise_and(tied, at < index));
  }
  AFX_INLINE void take(T x, i64 at) {
    const bool replace = loses_to(x, at);
    value = replace ? x : value;
    index = replace ? at : index;
  }
  AFX_INLINE void merge(const Position& other) { take(other.value, other.index); }
  AFX_INLINE i64 result() const { return index; }
};

template <class T> using ArgMin = Position<T, Least>;
template <class T> using ArgMax = Position<T, Greatest>;

/// The mean and the sum of squared deviations from it, in one pass. Values are taken relative to
/// the first, so a large mean cancels nothing.
template <class T> struct Moments {
  /// With 29 spare bits, floats can afford plain squares. Doubles keep `squares` centred.
  static constexpr bool centred = same<T, double>;
  double count = 0;
  double origin = 0;
  double sum = 0;
  double squares = 0;

  AFX_INLINE void take(T x) {
    origin = count == 0 ? x : origin;
    const double offset = x - origin;
    if constexpr (centred)
      squares += square(count * offset - sum) / maximum(count * (count + 1), 1.0);
    else squares += square(offset);
    sum += offset;
    count += 1;
  }

  AFX_INLINE void merge(const Moments& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    const double shift = other.origin - origin;
    const double moved = other.sum + other.count * shift;
    if constexpr (centred)
      squares +=
          square(moved / other.count - sum / count) * (count * other.count / (count + other.count));
    else squares += shift * (other.sum + moved);
    squares += other.squares;
    sum += moved;
    count += other.count;
  }

  AFX_INLINE Complex<double> result() const {
    return {origin + sum / count, centred ? squares : maximum(squares - sum * sum / count, 0.0)};
  }
};

} // namespace afx::prelude
