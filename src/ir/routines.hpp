#pragma once

// Library calls, in the terms of BLAS and LAPACK: matrices are column-major.

#include "support/vocabulary.hpp"

#include <cstdint>
#include <tuple>

namespace afx::ir {

enum class Transpose : char { none = 'N', plain = 'T', conjugate = 'C' };

struct MatrixOperand {
  Transpose op = Transpose::none;
  int leading = 1;
};

/// C = alpha op(A) op(B) + beta C, with C m by n.
///
/// As a matrix-vector product n is 1, and the leading dimensions of B and C are their increments.
struct Gemm {
  DType type;
  int m;
  int n;
  int k;
  MatrixOperand a;
  MatrixOperand b;
  int c_leading;
  bool is_matvec = false;
};

/// Each routine works in place on a dense m by n matrix, its first array, and ends with an int32
/// `info`. Pivots are int32 and count from 1. With p = min(m, n), the arrays are:
enum class Routine : std::uint8_t {
  getrf, ///< A; writes p pivots.
  getrs, ///< B; reads the m by m factors and their pivots.
  laswp, ///< A; reads k pivots.
  potrf, ///< A, of which the lower triangle is used.
  geqrf, ///< A; writes p scales.
  orgqr, ///< The first n reflectors; reads their scales.
  gesvd, ///< A, with m >= n; writes s, U (m by n) and V^H (n by n).
  syevd, ///< A, of which the lower triangle is used; writes the eigenvalues.
  sort   ///< Unsigned keys, each column sorted stably; writes the int32 row that each came from.
};

constexpr const char* name_of(Routine routine) {
  constexpr std::array names{"getrf", "getrs", "laswp", "potrf", "geqrf",
                             "orgqr", "gesvd", "syevd", "sort"};
  return names[static_cast<std::size_t>(routine)];
}

struct Solver {
  Routine routine;
  DType type;
  int m;
  int n;
  int k = 0;
};

constexpr bool is_blas_type(DType type) { return type >= DType::float32; }

/// Calls `visitor(T{})` for float, double or one of the complex types.
template <class Visitor> void visit_blas_type(DType type, Visitor&& visitor) {
  if (!is_complex(type)) type == DType::float32 ? visitor(0.0F) : visitor(0.0);
  else if (type == DType::complex64) visitor(std::complex<float>{});
  else visitor(std::complex<double>{});
}

/// Picks the form of a routine for T from its s, d, c and z forms.
template <class T, class... Forms> constexpr auto form_for(Forms... forms) {
  constexpr auto position =
      static_cast<int>(detail::dtype_of<T>) - static_cast<int>(DType::float32);
  return std::get<position>(std::tuple{forms...});
}

} // namespace afx::ir
