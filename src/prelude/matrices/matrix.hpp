#pragma once

// Matrices so small that one thread factors them in its registers. Every factorization is
//
//   template <class T> void name(Sides sides, const T* in, T* out);
//
// `in` has the matrix and then any right-hand sides. `out` gets the results and then a status, all
// as T. Matrices are row-major in both. The status is 0, a Failure, or the pivot at fault, counted
// from 1. After a failure the results mean nothing.
//
// In a GPU kernel the sides are constants, and the loops over them unroll. No index depends on an
// element's value, since that would move the whole matrix from registers to memory.

#include "prelude/matrices/scalars.hpp"

#ifdef __CUDACC_RTC__
#define AFX_GPU_UNROLL _Pragma("unroll")
#define AFX_GPU_NO_UNROLL _Pragma("unroll 1")
#else
#define AFX_GPU_UNROLL
#define AFX_GPU_NO_UNROLL
#endif

namespace afx::prelude::matrices {

constexpr int max_side = 8;

struct Sides {
  int rows;
  int columns;
  int right_columns;
};

enum Failure { right_side_not_finite = -2, matrix_not_finite = -1, not_converged = 1 };

template <class T> using Vector = Pack<T, max_side>;

template <class T> struct Matrix {
  Vector<T> column[max_side]{};

  AFX_INLINE T& operator()(int i, int j) { return column[j][i]; }
  AFX_INLINE const T& operator()(int i, int j) const { return column[j][i]; }
};

template <class T> AFX_INLINE Matrix<T> identity(int columns) {
  Matrix<T> a;
  AFX_GPU_UNROLL
  for (int j = 0; j < columns; ++j) a(j, j) = cast<T>(1);
  return a;
}

template <class T> AFX_INLINE Matrix<T> load(const T* in, int rows, int columns) {
  Matrix<T> a;
  AFX_GPU_UNROLL
  for (int i = 0; i < rows; ++i) {
    AFX_GPU_UNROLL
    for (int j = 0; j < columns; ++j) a(i, j) = in[i * columns + j];
  }
  return a;
}

/// Returns the place for the next result.
template <class T> AFX_INLINE T* store(const Matrix<T>& a, int rows, int columns, T* out) {
  AFX_GPU_UNROLL
  for (int i = 0; i < rows; ++i) {
    AFX_GPU_UNROLL
    for (int j = 0; j < columns; ++j) out[i * columns + j] = a(i, j);
  }
  return out + rows * columns;
}

template <class T> AFX_INLINE Flag<T> all_finite(const T* x, int count) {
  Flag<T> finite = true;
  AFX_GPU_UNROLL
  for (int i = 0; i < count; ++i) finite &= isfinite(x[i]);
  return finite;
}

/// The first failure of a factorization, or 0.
template <class T> struct Status {
  Int<T> code = 0;

  AFX_INLINE void require(Flag<T> condition, int failure) {
    code = where(code == 0 && !condition, Int<T>(failure), code);
  }
};

/// A factorization begins with this. At its end, the check would keep the input in registers.
template <class T> AFX_INLINE Status<T> check_finite(const T* in, int rows, int columns) {
  return {where(all_finite(in, rows * columns), Int<T>(0), Int<T>(matrix_not_finite))};
}

template <class T> AFX_INLINE void swap_if(Flag<T> condition, T& x, T& y) {
  const T first = where(condition, y, x);
  y = where(condition, x, y);
  x = first;
}

/// The greatest size among the elements from `begin` up to `end`.
template <class T> AFX_INLINE Real<T> greatest(const Vector<T>& x, int begin, int end) {
  Real<T> size = 0;
  AFX_GPU_UNROLL
  for (int i = begin; i < end; ++i) size = larger(size, size_of(x[i]));
  return size;
}

/// The sum of conj(x[i]) * y[i] from `begin` up to `end`.
template <class T> AFX_INLINE T dot(const Vector<T>& x, const Vector<T>& y, int begin, int end) {
  T sum{};
  AFX_GPU_UNROLL
  for (int i = begin; i < end; ++i) sum = multiply_add(conj(x[i]), y[i], sum);
  return sum;
}

/// y += factor * x, from `begin` up to `end`.
template <class T>
AFX_INLINE void add_multiple(Vector<T>& y, T factor, const Vector<T>& x, int begin, int end) {
  AFX_GPU_UNROLL
  for (int i = begin; i < end; ++i) y[i] = multiply_add(factor, x[i], y[i]);
}

/// x *= 2^power, from `begin` up to `end`.
template <class T> AFX_INLINE void scale(Vector<T>& x, Int<T> power, int begin, int end) {
  AFX_GPU_UNROLL
  for (int i = begin; i < end; ++i) x[i] = times_two_to(x[i], power);
}

/// Scales those elements so that the greatest is in the range, and returns the power of two.
template <class T> AFX_INLINE Int<T> scale_into(Exponents range, Vector<T>& x, int begin, int end) {
  const Int<T> power = power_into(range, greatest(x, begin, end));
  scale(x, power, begin, end);
  return power;
}

} // namespace afx::prelude::matrices
