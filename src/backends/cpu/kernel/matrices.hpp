#pragma once

// Runs a factorization of prelude/matrices on several real matrices at once, each in one lane of
// the vector registers.

#include "backends/cpu/kernel/simd.hpp"
#include "prelude/complex.hpp"

namespace afx::prelude {
namespace matrices {

template <class T> struct Kinds;

template <class T> struct Kinds<Simd<T>> {
  using Number = T;
  using Int = typename Simd<T>::Integers;
  using Bits = Int;
  using Flag = typename Simd<T>::Mask;
};

} // namespace matrices

template <class T> AFX_INLINE Simd<T> safe_scale(Simd<T> size) {
  return where(size > 1 / least_normal<T>(), Simd<T>(0.25),
               where(size < least_normal<T>() * T{0x1p30}, Simd<T>(0x1p60), Simd<T>(1)));
}

/// The last vector is padded with the first matrix. Inlined, this would take long to compile.
template <auto Routine, int Rows, int Columns, int RightColumns, class T, int W, int Elements,
          int Results>
[[gnu::noinline]] void factor_vectors(int n, Pack<Pack<T, W>, Results>& results,
                                      Pack<T, W>* const (&elements)[Elements]) {
  using Vector = Simd<T>;
  static_assert(W % Vector::width == 0);
#pragma GCC unroll 1
  for (int l = n; l % Vector::width != 0; ++l)
    for (Pack<T, W>* element : elements) (*element)[l] = (*element)[0];
#pragma GCC unroll 1
  for (int first = 0; first < n; first += Vector::width) {
    Vector in[Elements];
    Vector out[Results];
    for (int i = 0; i < Elements; ++i) in[i] = Vector::load(&(*elements[i])[first]);
    Routine({Rows, Columns, RightColumns}, in, out);
    for (int i = 0; i < Results; ++i) out[i].store(&results[i][first]);
  }
}

/// Takes a Pack for each element of the matrices, and gives one for each element of the results.
template <auto Routine, int... Sides, class Results, class First, class... Rest>
AFX_INLINE void factor_lanes(int n, Results& results, First& first, Rest&... rest) {
  First* const elements[] = {&first, &rest...};
  factor_vectors<Routine, Sides...>(n, results, elements);
}

} // namespace afx::prelude
