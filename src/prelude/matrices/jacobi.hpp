#pragma once

// Hermitian eigenvalues and singular values by cyclic Jacobi rotations. A sweep rotates each pair
// of columns that needs it, and the iteration ends with a sweep in which none did.

#include "prelude/matrices/householder.hpp"

namespace afx::prelude::matrices {

/// Convergence is quadratic, and even hard cases take fewer than half of these.
inline constexpr int max_sweeps = 40;

/// The J = [[cosine, sine], [-conj(sine), cosine]] that diagonalizes H = [[a, g], [conj(g), b]]:
/// J^H H J has a - shift and b + shift. It turns by at most 45 degrees.
template <class T> struct Rotation {
  Real<T> cosine;
  T sine;
  Real<T> shift;
  Flag<T> is_idle; ///< Then it changes nothing.

  /// It must be idle if g is negligible.
  AFX_INLINE Rotation(Real<T> a, Real<T> b, T g, Flag<T> idle) : is_idle(idle) {
    g = where(idle, T{}, g); // Its square could be subnormal, which is slow.
    const Real<T> half_gap = (b - a) / 2;
    const Real<T> unit = two_to<T>(-exponent_of(larger(abs(half_gap), size_of(g))));
    const Real<T> x = half_gap * unit;
    const T y = g * unit;
    const T tangent = y * (1 / (x + copysign(sqrt(fma(x, x, real(conj(y) * y))), x)));
    // Without the Newton step the cosine tends to round up, and every rotation lengthens columns.
    const Real<T> square = real(conj(tangent) * tangent);
    const Real<T> rough = 1 / sqrt(1 + square);
    cosine = fma(fma(-square, rough * rough, fma(-rough, rough, Real<T>{1})), rough / 2, rough);
    sine = tangent * cosine;
    shift = real(conj(tangent) * g);
  }

  /// [x, y] = [x, y] J.
  AFX_INLINE void apply(T& x, T& y) const {
    const T first = multiply_add(-conj(sine), y, x * cosine);
    y = where(is_idle, y, multiply_add(sine, x, y * cosine));
    x = where(is_idle, x, first);
  }

  AFX_INLINE void apply(Vector<T>& x, Vector<T>& y, int rows) const {
    AFX_GPU_UNROLL
    for (int i = 0; i < rows; ++i) apply(x[i], y[i]);
  }
};

/// Whether g is within epsilon of the reference, or subnormal. NaN counts too, and ends the sweeps.
template <class T> AFX_INLINE Flag<T> is_negligible(T g, Real<T> reference) {
  return !(size_of(g) > fma(reference, two_to<T>(-fraction_bits<T>), least_normal<Number<T>>()));
}

/// Scales the matrix as high as the sum of its squares allows, and returns the power of two.
template <class T> AFX_INLINE Int<T> scale_for_squares(Matrix<T>& a, int rows, int columns) {
  constexpr int top = is_single<T> ? 56 : 504;
  Real<T> size = 0;
  AFX_GPU_UNROLL
  for (int j = 0; j < columns; ++j) size = larger(size, greatest(a.column[j], 0, rows));
  const Int<T> power = top - exponent_of(size);
  AFX_GPU_UNROLL
  for (int j = 0; j < columns; ++j) scale(a.column[j], power, 0, rows);
  return power;
}

/// Orders the columns of `a` by ascending keys. Columns with equal keys keep their order.
template <class T>
AFX_INLINE void sort_columns(Matrix<T>& a, Vector<Real<T>>& keys, int rows, int columns) {
  AFX_GPU_UNROLL
  for (int last = 1; last < columns; ++last) {
    AFX_GPU_UNROLL
    for (int j = last; j > 0; --j) {
      const Flag<T> is_less = keys[j] < keys[j - 1];
      swap_if(is_less, keys[j - 1], keys[j]);
      AFX_GPU_UNROLL
      for (int i = 0; i < rows; ++i) swap_if(is_less, a(i, j - 1), a(i, j));
    }
  }
}

/// One sweep over the Hermitian matrix with this lower triangle, which also rotates the first
/// `v_rows` rows of v. Returns whether it rotated anything.
template <class T>
AFX_INLINE Flag<T> two_sided_sweep(Matrix<T>& a, Matrix<T>& v, int n, int v_rows) {
  Flag<T> rotated = false;
  AFX_GPU_UNROLL
  for (int p = 0; p < n; ++p) {
    AFX_GPU_UNROLL
    for (int q = p + 1; q < n; ++q) {
      const Real<T> first = real(a(p, p));
      const Real<T> second = real(a(q, q));
      const Flag<T> is_done = is_negligible(a(q, p), smaller(abs(first), abs(second)));
      if (all_of(is_done)) continue;
      const Rotation<T> rotation(first, second, conj(a(q, p)), is_done);
      a(p, p) = cast<T>(where(is_done, first, first - rotation.shift));
      a(q, q) = cast<T>(where(is_done, second, second + rotation.shift));
      a(q, p) = where(is_done, a(q, p), T{});
      AFX_GPU_UNROLL
      for (int i = 0; i < n; ++i) {
        if (i == p || i == q) continue;
        T x = i > p ? a(i, p) : conj(a(p, i));
        T y = i > q ? a(i, q) : conj(a(q, i));
        rotation.apply(x, y);
        a(maximum(i, p), minimum(i, p)) = i > p ? x : conj(x);
        a(maximum(i, q), minimum(i, q)) = i > q ? y : conj(y);
      }
      rotation.apply(v.column[p], v.column[q], v_rows);
      rotated |= !is_done;
    }
  }
  return rotated;
}

template <bool WithVectors, class T>
AFX_INLINE void eigen_factors(Sides sides, const T* in, T* out) {
  const int n = sides.rows;
  const int v_rows = WithVectors ? n : 0;
  Status<T> status = check_finite(in, n, n);
  Matrix<T> a;
  AFX_GPU_UNROLL
  for (int j = 0; j < n; ++j) {
    a(j, j) = cast<T>(real(in[j * n + j]));
    AFX_GPU_UNROLL
    for (int i = j + 1; i < n; ++i) a(i, j) = in[i * n + j];
  }
  const Int<T> power = scale_for_squares(a, n, n);
  Matrix<T> v = identity<T>(n);
  Flag<T> rotated = true;
  AFX_GPU_NO_UNROLL
  for (int sweep = 0; !all_of(!rotated) && sweep < max_sweeps; ++sweep)
    rotated = two_sided_sweep(a, v, n, v_rows);
  status.require(!rotated, not_converged);

  Vector<Real<T>> values{};
  AFX_GPU_UNROLL
  for (int j = 0; j < n; ++j) values[j] = real(a(j, j));
  sort_columns(v, values, v_rows, n);
  AFX_GPU_UNROLL
  for (int j = 0; j < n; ++j) out[j] = cast<T>(times_two_to(values[j], -power));
  *store(v, v_rows, n, out + n) = cast<T>(status.code);
}

/// One sweep that makes the columns of `a` more orthogonal, and also rotates the first `v_rows`
/// rows of v. Returns whether it rotated anything. A pair is done when the shorter column's part
/// along the longer is within the rounding of the longer, so columns of noise need no more sweeps.
template <class T>
AFX_INLINE Flag<T> one_sided_sweep(Matrix<T>& a, Matrix<T>& v, int rows, int n, int v_rows) {
  Flag<T> rotated = false;
  AFX_GPU_UNROLL
  for (int p = 0; p < n; ++p) {
    AFX_GPU_UNROLL
    for (int q = p + 1; q < n; ++q) {
      Vector<T>& x = a.column[p];
      Vector<T>& y = a.column[q];
      const Real<T> first = real(dot(x, x, 0, rows));
      const Real<T> second = real(dot(y, y, 0, rows));
      const T product = dot(x, y, 0, rows);
      const Flag<T> is_done = is_negligible(product, 2 * larger(first, second));
      if (all_of(is_done)) continue;
      const Rotation<T> rotation(first, second, product, is_done);
      rotation.apply(x, y, rows);
      rotation.apply(v.column[p], v.column[q], v_rows);
      rotated |= !is_done;
    }
  }
  return rotated;
}

/// Rotations turn A into A V = U S. Its QR factorization, longest column first, then has a diagonal
/// R, and a Q that is orthonormal even where the columns are zero or noise.
template <bool WithVectors, class T>
AFX_INLINE void singular_factors(Sides sides, const T* in, T* out) {
  const int rows = sides.rows;
  const int n = sides.columns;
  const int v_rows = WithVectors ? n : 0;
  Status<T> status = check_finite(in, rows, n);
  Matrix<T> a = load(in, rows, n);
  const Int<T> power = scale_for_squares(a, rows, n);
  Matrix<T> v = identity<T>(n);
  Flag<T> rotated = true;
  AFX_GPU_NO_UNROLL
  for (int sweep = 0; !all_of(!rotated) && sweep < max_sweeps; ++sweep)
    rotated = one_sided_sweep(a, v, rows, n, v_rows);
  status.require(!rotated, not_converged);

  Vector<Real<T>> keys{};
  AFX_GPU_UNROLL
  for (int j = 0; j < n; ++j) keys[j] = -real(dot(a.column[j], a.column[j], 0, rows));
  Vector<Real<T>> same_keys = keys;
  sort_columns(a, keys, rows, n);
  sort_columns(v, same_keys, v_rows, n);
  const Vector<T> taus = triangularize(a, rows, n);
  if constexpr (WithVectors) out = store(q_of(a, taus, rows, n), rows, n, out);

  T* const vh = out + n;
  Real<T> value = highest<Number<T>>();
  AFX_GPU_UNROLL
  for (int j = 0; j < n; ++j) {
    const Real<T> diagonal = real(a(j, j));
    value = smaller(value, abs(diagonal)); // Rounding must not disturb the order.
    out[j] = cast<T>(times_two_to(value, -power));
    AFX_GPU_UNROLL
    for (int i = 0; i < v_rows; ++i) vh[j * n + i] = conj(v(i, j)) * copysign(Real<T>{1}, diagonal);
  }
  vh[n * v_rows] = cast<T>(status.code);
}

/// Gives the ascending eigenvalues, and their vectors as columns, from the lower triangle.
template <class T> AFX_INLINE void eigh(Sides sides, const T* in, T* out) {
  eigen_factors<true>(sides, in, out);
}

template <class T> AFX_INLINE void eigvalsh(Sides sides, const T* in, T* out) {
  eigen_factors<false>(sides, in, out);
}

/// Gives the thin U, the descending singular values, and V^H. The matrix must not be wide.
template <class T> AFX_INLINE void svd(Sides sides, const T* in, T* out) {
  singular_factors<true>(sides, in, out);
}

template <class T> AFX_INLINE void svdvals(Sides sides, const T* in, T* out) {
  singular_factors<false>(sides, in, out);
}

} // namespace afx::prelude::matrices
