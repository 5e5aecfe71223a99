#pragma once

// QR by reflections, in LAPACK's form and with its signs. Reflection k is I - tau v v^H, where v is
// 0 above row k and 1 in it. The rest of v takes the place of the elements that it cleared.

#include "prelude/matrices/matrix.hpp"

namespace afx::prelude::matrices {

/// Turns x[k] into the real diagonal element of R, and what lies below it into v. Returns tau.
template <class T> AFX_INLINE T make_reflection(Vector<T>& x, int k, int rows) {
  const Flag<T> is_clear = greatest(x, k + 1, rows) == 0 && imag(x[k]) == 0;
  if (all_of(is_clear)) return T{};
  const Vector<T> given = x;
  const Int<T> power = scale_into({0, 0}, x, k, rows);
  const Real<T> image = -copysign(sqrt(real(dot(x, x, k, rows))), real(x[k]));
  const T head = subtract(x[k], cast<T>(image));
  const T inverse = reciprocal(head);
  x[k] = where(is_clear, given[k], cast<T>(times_two_to(image, -power)));
  AFX_GPU_UNROLL
  for (int i = k + 1; i < rows; ++i) x[i] = where(is_clear, given[i], x[i] * inverse);
  return where(is_clear, T{}, head * (-1 / image));
}

template <class T>
AFX_INLINE void reflect(Vector<T>& x, T tau, const Vector<T>& v, int k, int rows) {
  const T step = -tau * add(x[k], dot(v, x, k + 1, rows));
  x[k] = add(x[k], step);
  add_multiple(x, step, v, k + 1, rows);
}

/// Leaves R and the reflections in `a`, and returns their taus.
template <class T> AFX_INLINE Vector<T> triangularize(Matrix<T>& a, int rows, int columns) {
  Vector<T> taus{};
  AFX_GPU_UNROLL
  for (int k = 0; k < minimum(rows, columns); ++k) {
    taus[k] = make_reflection(a.column[k], k, rows);
    AFX_GPU_UNROLL
    for (int j = k + 1; j < columns; ++j) reflect(a.column[j], conj(taus[k]), a.column[k], k, rows);
  }
  return taus;
}

/// The leading columns of the product of the reflections.
template <class T>
AFX_INLINE Matrix<T> q_of(const Matrix<T>& a, const Vector<T>& taus, int rows, int columns) {
  Matrix<T> q = identity<T>(columns);
  AFX_GPU_UNROLL
  for (int k = columns - 1; k >= 0; --k) {
    AFX_GPU_UNROLL
    for (int j = k; j < columns; ++j) reflect(q.column[j], taus[k], a.column[k], k, rows);
  }
  return q;
}

/// Gives the thin Q, and R.
template <class T> AFX_INLINE void qr(Sides sides, const T* in, T* out) {
  const int rows = sides.rows;
  const int columns = sides.columns;
  const int rank = minimum(rows, columns);
  const Status<T> status = check_finite(in, rows, columns);
  Matrix<T> a = load(in, rows, columns);
  Vector<Int<T>> powers{}; // Scaling a column changes nothing but that column of R.
  AFX_GPU_UNROLL
  for (int j = 0; j < columns; ++j) powers[j] = scale_into(safe_to_add<T>, a.column[j], 0, rows);
  const Vector<T> taus = triangularize(a, rows, columns);
  out = store(q_of(a, taus, rows, rank), rows, rank, out);
  AFX_GPU_UNROLL
  for (int j = 0; j < columns; ++j) {
    AFX_GPU_UNROLL
    for (int i = 0; i < rank; ++i) a(i, j) = i <= j ? times_two_to(a(i, j), -powers[j]) : T{};
  }
  *store(a, rank, columns, out) = cast<T>(status.code);
}

} // namespace afx::prelude::matrices
