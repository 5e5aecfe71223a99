#pragma once

// The running state of each reduction. One starts empty, takes values with `take`, absorbs another
// of its type with `merge`, and gives `result`. Those with a `combine` can first fold a short run
// of values in the element type. No state overflows or underflows unless its result does.

#include "prelude/complex.hpp"

namespace afx::prelude {

/// No reducer is larger.
constexpr int max_reducer_bytes = 48;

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

template <class T> using Min = Fold<T, Least>;
template <class T> using Max = Fold<T, Greatest>;
/// For a few terms, or widened ones, where a wider total gains nothing.
template <class T> using PlainSum = Fold<T, Adding>;

// A sum's error does not grow with its length: floats are totalled in double, and doubles carry
// their rounding errors along. `mean` divides the total before it is rounded to T's range.
template <class T> struct Sum : Fold<T, Adding> {};

template <> struct Sum<float> : Fold<float, Adding, double> {
  AFX_INLINE float mean(i64 count) const {
    return static_cast<float>(value * (1 / static_cast<double>(count)));
  }
};

template <> struct Sum<double> {
  using Combiner = Adding;
  double value = 0;
  double error = 0;
  double coarse = 0; ///< The total in units of 2^64, for when `value` overflows on the way.

  AFX_INLINE void take(double x) {
    add_exactly(x);
    coarse += x * 0x1p-64;
  }
  AFX_INLINE void merge(const Sum& other) {
    add_exactly(other.value);
    error += other.error;
    coarse += other.coarse;
  }
  AFX_INLINE double result() const { return mean(1); }
  AFX_INLINE double mean(i64 terms) const {
    const auto count = static_cast<double>(terms);
    const double total = value + error;
    return isfinite(total) ? total / count : coarse / count * 0x1p64;
  }

  AFX_INLINE void add_exactly(double x) {
    const double total = value + x;
    const double part = total - value;
    error += (value - (total - part)) + (x - part);
    value = total;
  }
};

template <class T, class Part> struct ComplexSum {
  using Combiner = Adding;
  Part re, im;

  AFX_INLINE void take(Complex<T> z) {
    re.take(z.re);
    im.take(z.im);
  }
  AFX_INLINE void merge(const ComplexSum& other) {
    re.merge(other.re);
    im.merge(other.im);
  }
  AFX_INLINE Complex<T> result() const { return {re.result(), im.result()}; }
  AFX_INLINE Complex<T> mean(i64 count) const { return {re.mean(count), im.mean(count)}; }
};

template <class T> struct Sum<Complex<T>> : ComplexSum<T, Sum<T>> {};

/// Whether the sum of a run, made in the element type, can stand for its terms. If not, it may have
/// overflowed where the wider total will not.
template <class T> AFX_INLINE bool is_sound_sum(T run) {
  if constexpr (is_real<T> || is_complex<T>) return isfinite(run);
  else return true;
}

AFX_INLINE double in_double(double x) { return x; }
template <class T> AFX_INLINE Complex<double> in_double(Complex<T> z) { return {z.re, z.im}; }

template <class T, bool IsInexact = is_real<T> || is_complex<T>>
struct Prod : Fold<T, Multiplying> {};

/// The product is `value` * 2^`power`, so no grouping of the factors leaves the range.
template <class T> struct Prod<T, true> {
  using Wide = decltype(in_double(T{}));
  Wide value = cast<Wide>(1);
  double power = 0;

  AFX_INLINE void take(T x) {
    const Prod factor{in_double(x), 0};
    multiply_by(sizeof(T) < sizeof(Wide) ? factor : factor.levelled());
  }
  AFX_INLINE void merge(const Prod& other) { multiply_by(other.levelled()); }
  AFX_INLINE T result() const {
    return cast<T>(power == 0 ? value : scalbn(value, cast<Wide>(power)));
  }

  AFX_INLINE void multiply_by(const Prod& factor) {
    *this = Prod{multiply(value, factor.value), power + factor.power}.levelled();
  }
  /// The same product, with a `value` within 2^474 of 1, so that two such can be multiplied. It has
  /// no branch, which would keep a CPU from vectorising it.
  AFX_INLINE Prod levelled() const {
    const double size = abs(real(value)) + abs(imag(value));
    const double shift = size > 0x1p450 ? 600 : (size < 0x1p-450 ? -600 : 0);
    const double factor = size > 0x1p450 ? 0x1p-600 : (size < 0x1p-450 ? 0x1p600 : 1);
    if constexpr (is_complex<T>) return {{value.re * factor, value.im * factor}, power + shift};
    else return {value * factor, power + shift};
  }

  /// x, with a `value` near 1.
  static AFX_INLINE Prod normalized(Wide x) {
    return {scalbn(x, cast<Wide>(-exponent(x))), exponent(x)};
  }
};

/// Steps `h = z.re * h + z.im`, as one. It merges only with the steps before its own.
template <class Z> struct Recurrence;

template <class T> struct Recurrence<Complex<T>> {
  /// The rounding errors of equal factors would all lean one way, so doubles carry them along.
  struct Exact {
    double value = 1;
    double error = 0;

    AFX_INLINE Exact times(const Exact& other) const {
      const double product = value * other.value;
      return {product,
              fma(error, other.value, fma(value, other.error, fma(value, other.value, -product)))};
    }
    AFX_INLINE double rounded() const { return isfinite(error) ? value + error : value; }
  };
  struct Plain {
    double value = 1;

    AFX_INLINE Plain times(const Plain& other) const { return {value * other.value}; }
    AFX_INLINE double rounded() const { return value; }
  };
  static AFX_INLINE auto factor_of(double x) {
    if constexpr (same<T, double>) return Exact{x, 0};
    else return Plain{x};
  }

  decltype(factor_of(1)) factor;
  double term = 0;

  AFX_INLINE void take(Complex<T> z) {
    term = fma<double>(z.re, term, z.im);
    factor = factor.times(factor_of(z.re));
  }
  /// A factor may overflow while there is nothing yet for it to multiply.
  AFX_INLINE void merge(const Recurrence& earlier) {
    term = earlier.term == 0 ? term : fma(factor.rounded(), earlier.term, term);
    factor = factor.times(earlier.factor);
  }
  AFX_INLINE Complex<T> result() const {
    return {static_cast<T>(factor.rounded()), static_cast<T>(term)};
  }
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

struct Pair {
  double first;
  double second;
};

/// The mean of floats and the sum of squared deviations from it, in one pass. Values are taken
/// relative to the first, so a large mean cancels nothing, and double has the digits and the range
/// for their plain squares.
template <class T> struct Moments {
  double count = 0;
  double origin = 0;
  double sum = 0;
  double squares = 0;

  AFX_INLINE void take(T x) {
    origin = count == 0 ? x : origin;
    const double offset = x - origin;
    squares += square(offset);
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
    squares += shift * (other.sum + moved);
    squares += other.squares;
    sum += moved;
    count += other.count;
  }
  AFX_INLINE Pair result() const {
    return {origin + sum / count, maximum(squares - sum * sum / count, 0.0)};
  }
};

/// The sum of exp(x - base), in one pass. The base rises only for a value well above it, so that
/// the sum is rescaled, and rounded, few times.
template <class T, class Wide = double> struct Exponentials {
  static constexpr T margin = 2;
  T base = -0x1.fffffep127F;
  Wide sum = 0;

  AFX_INLINE void take(T x) { merge({x, 1}); }
  AFX_INLINE void merge(const Exponentials& other) {
    const T rise = other.base - base;
    const T factor = exp(rise > margin ? -rise : rise);
    sum = rise > margin ? sum * factor + other.sum : sum + other.sum * factor;
    base = rise > margin ? other.base : base;
  }
  /// Makes room for values up to this one, whose exponentials the caller then adds.
  AFX_INLINE void admit(T greatest) {
    if (__builtin_expect(greatest - base > margin, false)) merge({greatest, 0});
  }
  AFX_INLINE Pair result() const { return {base, static_cast<double>(sum)}; }
};

/// Like Moments, for doubles, which have neither digits nor range to spare. So `squares` is kept
/// centred on the mean, and all values are multiplied by a `scale` that suits the greatest. The
/// result is that scale, and the sum of squared deviations under it.
template <class T> struct ScaledMoments {
  static constexpr double step = 0x1p600;
  double count = 0;
  double origin = 0;
  double sum = 0;
  double squares = 0;
  double scale = step;

  AFX_INLINE void take(T x) {
#ifdef __CUDACC_RTC__ // A smaller value leaves the scale as it is. A CPU's vectors have no
                      // branches.
    if (abs(x * scale) > 0x1p200)
#endif
      rescale(scale_for(x));
    origin = count == 0 ? x * scale : origin;
    const double offset = x * scale - origin;
    squares += square(count * offset - sum) / maximum(count * (count + 1), 1.0);
    sum += offset;
    count += 1;
  }
  AFX_INLINE void merge(ScaledMoments other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    rescale(other.scale);
    other.rescale(scale);
    const double moved = other.sum + other.count * (other.origin - origin);
    squares +=
        square(moved / other.count - sum / count) * (count * other.count / (count + other.count));
    squares += other.squares;
    sum += moved;
    count += other.count;
  }
  AFX_INLINE Pair result() const { return {scale, squares}; }

  static AFX_INLINE double scale_for(double x) {
    return abs(x) > 0x1p400 ? 1 / step : (abs(x) > 0x1p-400 ? 1 : step);
  }
  /// The scale only ever falls. What falls two steps is too small to count.
  AFX_INLINE void rescale(double wanted) {
    const double ratio = wanted >= scale ? 1 : (wanted * step == scale ? 1 / step : 0);
    origin *= ratio;
    sum *= ratio;
    squares = squares * ratio * ratio;
    scale = wanted < scale ? wanted : scale;
  }
};

} // namespace afx::prelude
