#pragma once

#include "prelude/matrices/cholesky.hpp"
#include "prelude/matrices/elimination.hpp"
#include "prelude/matrices/householder.hpp"
#include "prelude/matrices/jacobi.hpp"

namespace afx::prelude::matrices {

/// A factorization as one expression of a kernel. `Results` is a Pack with room for them.
template <class Results, auto Routine, class T, class... Rest>
AFX_INLINE Results results(Sides sides, T first, Rest... rest) {
  const T in[] = {first, rest...};
  Results out;
  Routine(sides, in, out.lane);
  return out;
}

} // namespace afx::prelude::matrices
