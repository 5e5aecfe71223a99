#pragma once

// Lanes on the CPU: a run of elements, which the compiler covers with vector instructions. Operands
// are read and written in place, and the last run of a row is short.

#include "backends/cpu/kernel/fold.hpp"
#include "prelude/paired.hpp"
#include "prelude/space.hpp"

// An output may share an input's memory, but only element for element.
#ifdef __clang__
#define AFX_LANES(n) _Pragma("clang loop vectorize(assume_safety)") for (int l = 0; l < (n); ++l)
#else
#define AFX_LANES(n) _Pragma("GCC ivdep") for (int l = 0; l < (n); ++l)
#endif
// The empty statement in assembly keeps the compiler from vectorising the loop.
#define AFX_SERIAL_LANES(n)                                                                        \
  _Pragma("GCC unroll 1") for (int l = 0; l < (n); ++l, __extension__({ asm(""); }))
#define AFX_UNROLL_NESTED _Pragma("GCC unroll 4")

namespace afx::prelude {

template <int W, class P> AFX_INLINE int lane_count(const P& at) { return W == 1 ? 1 : at.count; }

// GCC does not vectorise a loop that copies or chooses a whole struct, or that loads a bool.
AFX_INLINE bool lane_copy(const bool& x) { return reinterpret_cast<const u8&>(x) != 0; }
AFX_INLINE Half lane_copy(Half x) { return {x.bits}; }
AFX_INLINE BFloat lane_copy(BFloat x) { return {x.bits}; }
AFX_COMPLEX lane_copy(Complex<T> z) { return {z.re, z.im}; }
AFX_INLINE Half where(bool condition, Half x, Half y) { return {where(condition, x.bits, y.bits)}; }
AFX_INLINE BFloat where(bool condition, BFloat x, BFloat y) {
  return {where(condition, x.bits, y.bits)};
}
AFX_COMPLEX where(bool condition, Complex<T> z, Complex<T> w) {
  return {where(condition, z.re, w.re), where(condition, z.im, w.im)};
}

/// GCC does not vectorise the plain conversion of a comparison to a float.
template <class To> AFX_INLINE To cast(bool x) {
  if constexpr (is_real<To>) {
    using Bits = decltype(wrapping(To{}));
    return bit_cast<To>(-Bits{x} & bit_cast<Bits>(To{1}));
  } else if constexpr (is_half<To> || is_complex<To>) {
    return cast<To>(cast<float>(x));
  } else {
    return static_cast<To>(x);
  }
}

template <class T, int W> struct Contiguous {
  T* first;

  AFX_INLINE void load(const T* address) { first = const_cast<T*>(address); }
  AFX_INLINE void aim(T* address) { first = address; }
  AFX_INLINE T& operator[](int l) const { return first[l]; }
  AFX_INLINE void store() const {}
};

template <class T, int W> using AlignedInput = Contiguous<T, W>;

template <class T, int W> struct Strided {
  T* first;
  i64 stride;

  AFX_INLINE void load(const T* address, i64 step) { aim(const_cast<T*>(address), step); }
  AFX_INLINE void aim(T* address, i64 step) {
    first = address;
    stride = step;
  }
  AFX_INLINE T& operator[](int l) const { return first[l * stride]; }
  AFX_INLINE void store() const {}
};

template <class T> T copy_of(T x);

/// The totals of a run of columns lie field by field, or the loop over them would not vectorise.
template <class Total, auto... Fields> struct ByField {
  template <auto Field> struct Column {
    decltype(copy_of(Total{}.*Field)) lanes[run_length];
  };
  struct Columns : Column<Fields>... {
  } columns;

  struct Lane : Total {
    ByField& totals;
    int l;

    AFX_INLINE ~Lane() { totals.put(l, *this); }
  };

  AFX_INLINE ByField() { AFX_LANES(run_length) put(l, {}); }
  AFX_INLINE void put(int l, const Total& total) {
    ((static_cast<Column<Fields>&>(columns).lanes[l] = total.*Fields), ...);
  }
  AFX_INLINE Total operator[](int l) const {
    return {static_cast<const Column<Fields>&>(columns).lanes[l]...};
  }
  AFX_INLINE Lane operator[](int l) { return {static_cast<const ByField&>(*this)[l], *this, l}; }
};

template <>
struct Pack<Sum<double>, run_length>
    : ByField<Sum<double>, &Sum<double>::value, &Sum<double>::error, &Sum<double>::coarse> {};
template <class T>
struct Pack<Moments<T>, run_length> : ByField<Moments<T>, &Moments<T>::count, &Moments<T>::origin,
                                              &Moments<T>::sum, &Moments<T>::squares> {};
template <class T>
struct Pack<ScaledMoments<T>, run_length>
    : ByField<ScaledMoments<T>, &ScaledMoments<T>::count, &ScaledMoments<T>::origin,
              &ScaledMoments<T>::sum, &ScaledMoments<T>::squares, &ScaledMoments<T>::scale> {};

template <class T, class How>
struct Pack<Position<T, How>, run_length>
    : ByField<Position<T, How>, &Position<T, How>::value, &Position<T, How>::index> {};
template <>
struct Pack<Prod<float>, run_length>
    : ByField<Prod<float>, &Prod<float>::value, &Prod<float>::power> {};
template <>
struct Pack<Prod<double>, run_length>
    : ByField<Prod<double>, &Prod<double>::value, &Prod<double>::power> {};
template <class T>
struct Pack<Exponentials<T>, run_length>
    : ByField<Exponentials<T>, &Exponentials<T>::base, &Exponentials<T>::sum> {};

/// The flags of a run of columns are combined as bytes, or the loop over them would not vectorise.
template <class How> struct FlagTotal {
  u8 value = How::template identity<bool>();

  AFX_INLINE void take(bool x) { merge({x}); }
  AFX_INLINE void merge(FlagTotal other) { value = combined<How, bool>(value, other.value); }
  AFX_INLINE bool result() const { return value != 0; }
};

template <class How> struct Pack<Fold<bool, How>, run_length> : Pack<FlagTotal<How>, run_length> {};

template <class Total, class T, int W>
AFX_INLINE void take_lanes(Total& total, int n, const Pack<T, W>& x) {
  if constexpr (is_paired<Total>) // Only a simulation of a GPU has these.
    for (int l = 0; l < n; ++l) total.take(x[l]);
  else total.take(fold<typename Total::Combiner>(x, n));
}

template <class T, class How, int W>
AFX_INLINE void take_lanes(Position<T, How>& total, int n, const Pack<T, W>& x,
                           const Pack<i64, W>& at) {
  const T best = fold<How>(x, n);
  if (!total.loses_to(best, at[0])) return;
  Pack<i64, W> places;
  AFX_LANES(n) {
    const i64 place = at[l];
    places[l] = (x[l] == best) | isnan(x[l]) ? place : highest<i64>();
  }
  total.take(best, fold<Least>(places, n));
}

template <class T, int W> AFX_INLINE void take_lanes(Sum<T>& total, int n, const Pack<T, W>& x) {
  const T run = fold<Adding>(x, n);
  if (is_sound_sum(run)) return total.take(run);
  for (int l = 0; l < n; ++l) total.take(x[l]);
}

template <class T, int W>
AFX_INLINE void take_lanes(Prod<T, true>& total, int n, const Pack<T, W>& x) {
  Pack<typename Prod<T>::Wide, W> values;
  Pack<double, W> powers;
  AFX_LANES(n) {
    const auto factor = Prod<T>::normalized(in_double(x[l]));
    values[l] = factor.value;
    powers[l] = factor.power;
  }
  total.merge({fold<Multiplying>(values, n), fold<Adding>(powers, n)});
}

template <class T, int W>
AFX_INLINE void take_lanes(Moments<T>& total, int n, const Pack<T, W>& x) {
  Moments<T> run{static_cast<double>(n), x[0], 0, 0};
  Pack<double, W> offsets;
  AFX_LANES(n) offsets[l] = x[l] - run.origin;
  run.sum = fold<Adding>(offsets, n);
  AFX_LANES(n) offsets[l] = square(offsets[l]);
  run.squares = fold<Adding>(offsets, n);
  total.merge(run);
}

template <class T, int W>
AFX_INLINE void take_lanes(ScaledMoments<T>& total, int n, const Pack<T, W>& x) {
  Pack<double, W> offsets;
  AFX_LANES(n) offsets[l] = abs(x[l]);
  const double scale = total.scale_for(fold<Greatest>(offsets, n));
  ScaledMoments<T> run{static_cast<double>(n), x[0] * scale, 0, 0, scale};
  AFX_LANES(n) offsets[l] = x[l] * scale - run.origin;
  run.sum = fold<Adding>(offsets, n);
  const double centre = run.sum / n;
  AFX_LANES(n) offsets[l] = square(offsets[l] - centre);
  run.squares = fold<Adding>(offsets, n);
  total.merge(run);
}

template <class T, int W>
AFX_INLINE void take_lanes(Exponentials<T>& total, int n, const Pack<T, W>& x) {
  total.admit(fold<Greatest>(x, n));
  Pack<T, W> terms;
  AFX_LANES(n) terms[l] = exp(x[l] - total.base);
  total.sum += fold<Adding>(terms, n);
}

template <class Total, class At, class T, int W>
AFX_INLINE void scan_lanes(Total& total, const At& at, Pack<T, W>& result, const Pack<T, W>& x) {
  for (int l = 0; l < at.count; ++l) {
    total.take(x[l]);
    result[l] = total.result();
  }
}

template <int W> AFX_INLINE bool any_lane(int n, const Pack<bool, W>& flags) {
  u8 any = 0;
  for (int l = 0; l < n; ++l) any |= reinterpret_cast<const u8&>(flags[l]);
  return any != 0;
}

#define AFX_SCATTER(name, value)                                                                   \
  template <class T, int W>                                                                        \
  AFX_INLINE void name(T* to, int n, const Pack<i64, W>& at, const Pack<T, W>& x) {                \
    for (int l = 0; l < n; ++l)                                                                    \
      if (at[l] >= 0) to[at[l]] = value;                                                           \
  }

AFX_SCATTER(scatter_lanes, x[l])
AFX_SCATTER(scatter_add_lanes, add(to[at[l]], x[l]))
AFX_SCATTER(scatter_max_lanes, maximum(to[at[l]], x[l]))

} // namespace afx::prelude
