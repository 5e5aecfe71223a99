#pragma once

// Gaussian elimination with partial pivoting, and what follows from it.

#include "prelude/matrices/matrix.hpp"

namespace afx::prelude::matrices {

/// The factors of a matrix whose rows and then columns were scaled by powers of two.
template <class T> struct Lu {
  Matrix<T> packed;
  Vector<Int<T>> origins{}; ///< The row of the matrix that each row of the factors came from.
  Vector<Int<T>> row_powers{};
  Vector<Int<T>> column_powers{};
  Flag<T> is_odd = false; ///< Whether the permutation is odd.
  Status<T> status;
};

/// Brings up the greatest element of column k that is on or below the diagonal.
template <class T> AFX_INLINE void choose_pivot(Lu<T>& lu, int k, int n) {
  Matrix<T>& a = lu.packed;
  AFX_GPU_UNROLL
  for (int i = k + 1; i < n; ++i) {
    const Flag<T> is_greater = size_of(a(i, k)) > size_of(a(k, k));
    AFX_GPU_UNROLL
    for (int j = 0; j < n; ++j) swap_if(is_greater, a(k, j), a(i, j));
    swap_if(is_greater, lu.origins[k], lu.origins[i]);
    lu.is_odd ^= is_greater;
  }
}

/// Clears column k below the pivot, and leaves the multipliers there. The products are rounded, not
/// fused, so that 1 - (1 / 3) * 3 is 0, and most singular matrices of small integers are found out.
template <class T> AFX_INLINE void eliminate(Matrix<T>& a, int k, int n) {
  AFX_GPU_UNROLL
  for (int i = k + 1; i < n; ++i) {
    a(i, k) = quotient(a(i, k), a(k, k));
    AFX_GPU_UNROLL
    for (int j = k + 1; j < n; ++j) a(i, j) = subtract(a(i, j), a(i, k) * a(k, j));
  }
}

template <class T> AFX_INLINE Lu<T> lu_of(const T* in, int n, Exponents for_columns) {
  // The multipliers between rows that are further apart would underflow.
  constexpr Exponents for_rows{is_single<T> ? -20 : -60, safe_to_add<T>.high};
  Lu<T> lu;
  lu.status = check_finite(in, n, n);
  Matrix<T>& a = lu.packed;
  AFX_GPU_UNROLL
  for (int i = 0; i < n; ++i) {
    Vector<T> row{};
    AFX_GPU_UNROLL
    for (int j = 0; j < n; ++j) row[j] = in[i * n + j];
    lu.origins[i] = i;
    lu.row_powers[i] = scale_into(for_rows, row, 0, n);
    AFX_GPU_UNROLL
    for (int j = 0; j < n; ++j) a(i, j) = row[j];
  }
  AFX_GPU_UNROLL
  for (int j = 0; j < n; ++j) lu.column_powers[j] = scale_into(for_columns, a.column[j], 0, n);

  AFX_GPU_UNROLL
  for (int k = 0; k < n; ++k) {
    choose_pivot(lu, k, n);
    lu.status.require(size_of(a(k, k)) != 0, k + 1);
    eliminate(a, k, n);
  }
  return lu;
}

/// Divides x by L and then by U.
template <class T> AFX_INLINE void substitute(const Matrix<T>& packed, Vector<T>& x, int n) {
  AFX_GPU_UNROLL
  for (int k = 0; k < n; ++k) add_multiple(x, -x[k], packed.column[k], k + 1, n);
  AFX_GPU_UNROLL
  for (int k = n - 1; k >= 0; --k) {
    x[k] = quotient(x[k], packed(k, k));
    add_multiple(x, -x[k], packed.column[k], 0, k);
  }
}

/// x[index], by comparisons.
template <class T> AFX_INLINE T pick(const Vector<T>& x, Int<T> index, int n) {
  T element = x[0];
  AFX_GPU_UNROLL
  for (int i = 1; i < n; ++i) element = where(i == index, x[i], element);
  return element;
}

/// Gives X with A X = B. A positive status is the first zero pivot.
template <class T> AFX_INLINE void solve(Sides sides, const T* in, T* out) {
  // There is room for elimination to grow a large column, and for a small one to keep its digits.
  constexpr Exponents for_right_sides{is_single<T> ? -64 : -800, safe_to_add<T>.high};
  const int n = sides.rows;
  const int count = sides.right_columns;
  const Lu<T> lu = lu_of(in, n, safe_to_add<T>);
  Status<T> status = lu.status;
  AFX_GPU_UNROLL
  for (int j = 0; j < count; ++j) {
    Vector<T> b{};
    AFX_GPU_UNROLL
    for (int i = 0; i < n; ++i) b[i] = times_two_to(in[n * n + i * count + j], lu.row_powers[i]);
    status.require(all_finite(b.lane, n), right_side_not_finite);
    const Int<T> power = scale_into(for_right_sides, b, 0, n);

    Vector<T> x{};
    AFX_GPU_UNROLL
    for (int i = 0; i < n; ++i) x[i] = pick(b, lu.origins[i], n);
    substitute(lu.packed, x, n);
    AFX_GPU_UNROLL
    for (int i = 0; i < n; ++i)
      out[i * count + j] = times_two_to(x[i], lu.column_powers[i] - power);
  }
  out[n * count] = cast<T>(status.code);
}

/// A positive status is the first zero pivot.
template <class T> AFX_INLINE void inverse(Sides sides, const T* in, T* out) {
  const int n = sides.rows;
  const Lu<T> lu = lu_of(in, n, safe_to_add<T>);
  AFX_GPU_UNROLL
  for (int j = 0; j < n; ++j) {
    Vector<T> x{};
    AFX_GPU_UNROLL
    for (int i = 0; i < n; ++i) x[i] = where(lu.origins[i] == j, cast<T>(1), T{});
    substitute(lu.packed, x, n);
    AFX_GPU_UNROLL
    for (int i = 0; i < n; ++i)
      out[i * n + j] = times_two_to(times_two_to(x[i], lu.column_powers[i]), lu.row_powers[j]);
  }
  out[n * n] = cast<T>(lu.status.code);
}

/// mantissa * 2^power, which may be far out of the range of T.
template <class T> struct WideDeterminant {
  T mantissa;
  Int<T> power;
  Status<T> status;
};

template <class T> AFX_INLINE WideDeterminant<T> wide_determinant(const T* in, int n) {
  // So high that no pivot is subnormal, unless it is zero beside the rest of its column.
  const Lu<T> lu = lu_of(in, n, {is_single<T> ? 40 : 500, safe_to_add<T>.high});
  T mantissa = where(lu.is_odd, cast<T>(-1), cast<T>(1));
  Int<T> power = 0;
  AFX_GPU_UNROLL
  for (int k = 0; k < n; ++k) {
    // A mantissa near 1, on either side, keeps the digits of a logarithm near 0.
    const Int<T> own = exponent_of(size_of(lu.packed(k, k)) * Real<T>{1.5});
    mantissa = mantissa * times_two_to(lu.packed(k, k), -own);
    power = power + (own - lu.row_powers[k] - lu.column_powers[k]);
  }
  const Flag<T> is_singular = lu.status.code > 0; // That is no failure here.
  return {where(is_singular, T{}, mantissa),
          where(is_singular, Int<T>(0), power),
          {where(is_singular, Int<T>(0), lu.status.code)}};
}

template <class T> AFX_INLINE void determinant(Sides sides, const T* in, T* out) {
  const auto [mantissa, power, status] = wide_determinant(in, sides.rows);
  out[0] = add(scalbn(mantissa, cast<T>(power)), T{}); // The sum turns -0 into 0.
  out[1] = cast<T>(status.code);
}

/// Gives the determinant's sign, and the logarithm of its magnitude.
template <class T> AFX_INLINE void log_determinant(Sides sides, const T* in, T* out) {
  const auto [mantissa, power, status] = wide_determinant(in, sides.rows);
  out[0] = add(sign(mantissa), T{});
  out[1] = cast<T>(fma(cast<Real<T>>(power), ln2<Real<T>>(), log(abs(mantissa))));
  out[2] = cast<T>(status.code);
}

} // namespace afx::prelude::matrices
