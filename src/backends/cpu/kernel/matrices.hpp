#pragma once

// Runs a factorization of prelude/matrices on several matrices at once, each in one lane of
// the vector registers.

#include "backends/cpu/kernel/simd.hpp"
#include "prelude/complex.hpp"

namespace afx::prelude {
namespace matrices {

/// Defined in prelude/matrices/scalars.hpp, which only the kernels that factor have.
template <class T> struct Kinds;

template <class T> struct Kinds<Simd<T>> {
  using Number = T;
  using Int = typename Simd<T>::Integers;
  using Bits = Int;
  using Flag = typename Simd<T>::Mask;
};

template <class T> struct Kinds<Complex<Simd<T>>> : Kinds<Simd<T>> {};

} // namespace matrices

template <class T> using ComplexSimd = Complex<Simd<T>>;
template <class T> constexpr bool is_complex<ComplexSimd<T>> = true;

/// The vectors for an element type. Complex ones have a register for each part.
template <class T>
using SimdOf = typename Choice<is_complex<T>, ComplexSimd<decltype(real(T{}))>,
                               Simd<decltype(real(T{}))>>::Type;

template <class T> AFX_INLINE Simd<T> load_vector(const T* first) { return Simd<T>::load(first); }
template <class T> AFX_INLINE void store_vector(Simd<T> x, T* first) { x.store(first); }

template <class T> [[gnu::noinline]] ComplexSimd<T> load_vector(const Complex<T>* first) {
  Pack<T, Simd<T>::width> re, im;
  for (int l = 0; l < Simd<T>::width; ++l) {
    re[l] = first[l].re;
    im[l] = first[l].im;
  }
  return {Simd<T>::load(re.lane), Simd<T>::load(im.lane)};
}

template <class T> [[gnu::noinline]] void store_vector(const ComplexSimd<T>& z, Complex<T>* first) {
  for (int l = 0; l < Simd<T>::width; ++l) first[l] = {z.re.lanes[l], z.im.lanes[l]};
}

// The functions of the prelude that branch, or that give a bool.

template <class T>
AFX_INLINE ComplexSimd<T> where(typename Simd<T>::Mask condition, ComplexSimd<T> z,
                                ComplexSimd<T> w) {
  return {where(condition, z.re, w.re), where(condition, z.im, w.im)};
}

template <class T> AFX_INLINE typename Simd<T>::Mask isfinite(ComplexSimd<T> z) {
  return isfinite(z.re) && isfinite(z.im);
}

template <class T> AFX_INLINE Simd<T> abs(ComplexSimd<T> z) {
  Simd<T> size;
  for (int l = 0; l < Simd<T>::width; ++l)
    size.lanes[l] = abs(Complex<T>{z.re.lanes[l], z.im.lanes[l]});
  return size;
}

template <class T> AFX_INLINE ComplexSimd<T> sign(ComplexSimd<T> z) {
  Pack<Complex<T>, Simd<T>::width> signs;
  for (int l = 0; l < Simd<T>::width; ++l)
    signs[l] = sign(Complex<T>{z.re.lanes[l], z.im.lanes[l]});
  return load_vector(signs.lane);
}

template <class T> AFX_INLINE Simd<T> safe_scale(Simd<T> size) {
  return where(size > 1 / least_normal<T>(), Simd<T>(0.25),
               where(size < least_normal<T>() * T{0x1p30}, Simd<T>(0x1p60), Simd<T>(1)));
}

/// The last vector is padded with the first matrix. Inlined, this would take long to compile.
template <auto Routine, int Rows, int Columns, int RightColumns, class T, int W, int Elements,
          int Results>
[[gnu::noinline]] void factor_vectors(int n, Pack<Pack<T, W>, Results>& results,
                                      Pack<T, W>* const (&elements)[Elements]) {
  using Vector = SimdOf<T>;
  constexpr int width = sizeof(Vector) / sizeof(T);
  static_assert(W % width == 0);
#pragma GCC unroll 1
  for (int l = n; l % width != 0; ++l)
    for (Pack<T, W>* element : elements) (*element)[l] = (*element)[0];
#pragma GCC unroll 1
  for (int first = 0; first < n; first += width) {
    Vector in[Elements];
    Vector out[Results];
    for (int i = 0; i < Elements; ++i) in[i] = load_vector(&(*elements[i])[first]);
    Routine({Rows, Columns, RightColumns}, in, out);
    for (int i = 0; i < Results; ++i) store_vector(out[i], &results[i][first]);
  }
}

/// Takes a Pack for each element of the matrices, and gives one for each element of the results.
template <auto Routine, int... Sides, class Results, class First, class... Rest>
AFX_INLINE void factor_lanes(int n, Results& results, First& first, Rest&... rest) {
  First* const elements[] = {&first, &rest...};
  factor_vectors<Routine, Sides...>(n, results, elements);
}

} // namespace afx::prelude
