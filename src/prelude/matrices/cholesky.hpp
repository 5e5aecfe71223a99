#pragma once

// The Cholesky factorization. It needs no scaling: no intermediate exceeds the diagonal of A.

#include "prelude/matrices/matrix.hpp"

namespace afx::prelude::matrices {

/// Gives L from the lower triangle. A positive status is the first pivot that is not positive.
template <class T> AFX_INLINE void cholesky(Sides sides, const T* in, T* out) {
  const int n = sides.rows;
  Status<T> status = check_finite(in, n, n);
  Matrix<T> a = load(in, n, n);
  Matrix<T> l;
  AFX_GPU_UNROLL
  for (int k = 0; k < n; ++k) {
    const Real<T> pivot = real(a(k, k));
    status.require(pivot > 0, k + 1);
    const Real<T> root = sqrt(pivot);
    l(k, k) = cast<T>(root);
    AFX_GPU_UNROLL
    for (int i = k + 1; i < n; ++i) l(i, k) = a(i, k) * (1 / root);
    AFX_GPU_UNROLL
    for (int j = k + 1; j < n; ++j) add_multiple(a.column[j], -conj(l(j, k)), l.column[k], j, n);
  }
  *store(l, n, n, out) = cast<T>(status.code);
}

} // namespace afx::prelude::matrices
