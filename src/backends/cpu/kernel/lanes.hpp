#pragma once

// Lanes on the CPU: a run of elements, which the compiler covers with vector instructions. Operands
// are read and written in place, and the last run of a row is short.

#include "prelude/reducers.hpp"
#include "prelude/space.hpp"

// An output may share an input's memory, but only element for element.
#ifdef __clang__
#define AFX_LANES(n) _Pragma("clang loop vectorize(assume_safety)") for (int l = 0; l < (n); ++l)
#else
#define AFX_LANES(n) _Pragma("GCC ivdep") for (int l = 0; l < (n); ++l)
#endif
#define AFX_UNROLL_NESTED _Pragma("GCC unroll 4")

namespace afx::prelude {

template <int W, class P> AFX_INLINE int lane_count(const P& at) { return W == 1 ? 1 : at.count; }

template <class T, int W> struct Contiguous {
  T* first;

  AFX_INLINE void load(const T* address) { first = const_cast<T*>(address); }
  AFX_INLINE void aim(T* address) { first = address; }
  AFX_INLINE T& operator[](int l) const { return first[l]; }
  AFX_INLINE void store() const {}
};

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

/// The fields of a record are addressed from its start. Only a GPU needs to know its alignment.
template <int Alignment, int Elements, class T> AFX_INLINE T* record_at(T* address) {
  return address;
}

/// The totals of a run of columns lie field by field, or the loop over them would not vectorise.
template <class Total, auto... Fields> struct ByField {
  template <auto Field> struct Column {
    decltype(+(Total{}.*Field)) lanes[run_length];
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

template <class T>
struct Pack<Exponentials<T>, run_length>
    : ByField<Exponentials<T>, &Exponentials<T>::base, &Exponentials<T>::sum> {};

/// How::combine, but without the branches that a compiler makes of a test for NaN. Either way round
/// a comparison picks the same number, unless there is a NaN, whose bits then prevail.
template <class How, class T> AFX_INLINE T combined(T x, T y) {
  if constexpr (is_real<T> && (same<How, Least> || same<How, Greatest>)) {
    using Bits = decltype(wrapping(x));
    return bit_cast<T>(bit_cast<Bits>(How::beats(x, y) ? x : y) |
                       bit_cast<Bits>(How::beats(y, x) ? y : x));
  } else {
    return How::combine(x, y);
  }
}

/// Combines the first n lanes: 32 short chains, then a tree.
template <class How, class T, int W> AFX_INLINE T fold(const Pack<T, W>& x, int n) {
  constexpr int chains = 32;
  T part[chains];
  for (T& value : part) value = How::template identity<T>();
  int done = 0;
  for (; done + chains <= n; done += chains)
    AFX_LANES(chains) part[l] = combined<How>(part[l], x[done + l]);
  AFX_LANES(n - done) part[l] = combined<How>(part[l], x[done + l]);
  AFX_UNROLL
  for (int level = 1; level <= 5; ++level)
    AFX_LANES(chains >> level) part[l] = combined<How>(part[l], part[l + (chains >> level)]);
  return part[0];
}

template <class Total, class T, int W>
AFX_INLINE void take_lanes(Total& total, int n, const Pack<T, W>& x) {
  total.take(fold<typename Total::Combiner>(x, n));
}

template <class T, class How, int W>
AFX_INLINE void take_lanes(Position<T, How>& total, int n, const Pack<T, W>& x,
                           const Pack<i64, W>& at) {
  if (!total.loses_to(fold<How>(x, n), at[0])) return;
  for (int l = 0; l < n; ++l) total.take(x[l], at[l]);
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

/// It has so many cases that a vectorised copy for each use would take seconds to compile.
template <class T, int W>
[[gnu::noinline]] void divide_lanes(int n, Pack<Complex<T>, W>& result,
                                    const Pack<Complex<T>, W>& z, const Pack<Complex<T>, W>& w) {
  AFX_LANES(n) result[l] = divide(z[l], w[l]);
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

#ifdef AFX_LIBMVEC

/// Applies a libmvec routine to the first n lanes. The last vector is padded with a harmless value.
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

} // namespace afx::prelude
