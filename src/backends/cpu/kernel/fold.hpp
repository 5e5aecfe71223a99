#pragma once

// Combines the lanes of a run into one value: in 32 short chains, and then a tree. The order is
// the same for every width of vector register.

#include "backends/cpu/kernel/simd.hpp"
#include "prelude/reducers.hpp"

namespace afx::prelude {

constexpr int fold_chains = 32;

/// How::combine, on the compiler's vectors of a type that is not complex. Either way round a
/// comparison picks the same number, unless there is a NaN, whose bits then prevail.
template <class How, class T, class Vector> AFX_INLINE Vector combined(Vector x, Vector y) {
  constexpr bool adds = same<How, Adding>;
  if constexpr (is_bool<T>) {
    return adds || same<How, Greatest> ? x | y : x & y;
  } else if constexpr (adds || same<How, Multiplying>) {
    using Lane = typename Choice<is_real<T>, T, typename IntegersOfSize<sizeof(T)>::Unsigned>::Type;
    using Wrapping = typename Builtin<Lane, sizeof x>::Type;
    const auto first = bit_cast<Wrapping>(x);
    const auto second = bit_cast<Wrapping>(y);
    return bit_cast<Vector>(adds ? first + second : first * second);
  } else {
    const auto better = [](Vector a, Vector b) {
      if constexpr (same<How, Least>) return a < b ? a : b;
      else return a > b ? a : b;
    };
    using Bits = decltype(x < y);
    if constexpr (is_integer<T>) return better(x, y);
    else return bit_cast<Vector>(bit_cast<Bits>(better(x, y)) | bit_cast<Bits>(better(y, x)));
  }
}

/// Combines each lane of the lower half with that of the upper, until one is left.
template <class How, class T, class Lane, class Vector> AFX_INLINE Lane fold_halves(Vector x) {
  if constexpr (sizeof x == sizeof(Lane)) {
    return x[0];
  } else {
    using Half = typename Builtin<Lane, sizeof x / 2>::Type;
    const auto halves = bit_cast<Pack<Half, 2>>(x);
    return fold_halves<How, T, Lane>(combined<How, T>(halves[0], halves[1]));
  }
}

template <class How, class T, int W> AFX_INLINE T fold(const Pack<T, W>& x, int n) {
  using Lane = typename Choice<is_bool<T>, u8, T>::Type;
  constexpr int half_bytes = fold_chains / 2 * sizeof(T);
  constexpr int bytes = half_bytes < register_bytes ? half_bytes : register_bytes;
  constexpr int width = bytes / sizeof(T);
  constexpr int vectors = fold_chains / width;
  using Vector = typename Builtin<Lane, bytes>::Type;
  const auto vector_at = [&](int first) {
    Vector vector;
    __builtin_memcpy(&vector, &x[first], bytes);
    return vector;
  };

  const Vector identity = static_cast<Lane>(How::template identity<T>()) - Vector{};
  Vector parts[vectors];
  AFX_UNROLL
  for (int i = 0; i < vectors; ++i) parts[i] = identity;
  int done = 0;
#pragma GCC unroll 1
  for (; done + fold_chains <= n; done += fold_chains) {
    AFX_UNROLL
    for (int i = 0; i < vectors; ++i)
      parts[i] = combined<How, T>(parts[i], vector_at(done + i * width));
  }
  if (done + fold_chains / 2 <= n) {
    AFX_UNROLL
    for (int i = 0; i < vectors / 2; ++i)
      parts[i] = combined<How, T>(parts[i], vector_at(done + i * width));
    done += fold_chains / 2;
  }
  AFX_UNROLL
  for (int level = 1; level <= 4; ++level) {
    AFX_UNROLL
    for (int i = 0; i < vectors >> level; ++i)
      parts[i] = combined<How, T>(parts[i], parts[i + (vectors >> level)]);
  }
  // The last few were stored one by one. A load of a whole vector would wait for all those stores.
  T rest = How::template identity<T>();
#pragma GCC unroll 1
  for (; done < n; ++done) rest = How::combine(rest, x[done]);
  return How::combine(static_cast<T>(fold_halves<How, T, Lane>(parts[0])), rest);
}

template <class How, class T, int W>
AFX_INLINE Complex<T> fold(const Pack<Complex<T>, W>& x, int n) {
  Complex<T> parts[fold_chains];
  for (Complex<T>& part : parts) part = How::template identity<Complex<T>>();
  int done = 0;
  for (; done + fold_chains <= n; done += fold_chains)
    for (int l = 0; l < fold_chains; ++l) parts[l] = How::combine(parts[l], x[done + l]);
  for (int l = 0; l < n - done; ++l) parts[l] = How::combine(parts[l], x[done + l]);
  AFX_UNROLL
  for (int level = 1; level <= 5; ++level)
    for (int l = 0; l < fold_chains >> level; ++l)
      parts[l] = How::combine(parts[l], parts[l + (fold_chains >> level)]);
  return parts[0];
}

} // namespace afx::prelude
