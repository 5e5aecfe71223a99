#pragma once

// Library calls, in the terms of BLAS and LAPACK: matrices are column-major.

#include "support/layout.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

namespace afx::ir {

enum class Transpose : char { none = 'N', plain = 'T', conjugate = 'C' };

/// `Int` is int in a call, and SymInt in the planner.
template <class Int> struct BasicMatrixOperand {
  Transpose op = Transpose::none;
  Int leading = 1;
  decltype(Int() + int64_t()) stride = 0; ///< From one matrix of a batch to the next.
};
using MatrixOperand = BasicMatrixOperand<int>;

enum class Blas : std::uint8_t {
  gemm,
  gemv, ///< n is 1, and the leading dimensions of B and C are their increments.
  syrk, ///< B is A under the opposite flag. Only the lower triangle of C is written.
  herk  ///< Likewise, where that flag conjugates. Alpha and beta count as real.
};

/// How the elements of a float product are multiplied. All but `plain` are for tensor cores.
enum class Arithmetic : std::uint8_t {
  plain,
  tf32,
  float16,  ///< A, B and C have this type.
  bfloat16, ///< Likewise.
  parts     ///< A and B are bfloat16, and C is float.
};

/// A library's own name for one of its ways to multiply, which holds for one version of it. All
/// zeros leave the choice to the library.
using Algorithm = std::array<std::uint64_t, 8>;

/// Of a side, a leading dimension or a batch. Nearer to 2^31, cuBLAS gives wrong sums or never
/// ends.
constexpr int64_t longest_blas_side = int64_t{1} << 29;

/// C = alpha op(A) op(B) + beta C, with C m by n.
template <class Int> struct BasicGemm {
  DType type;
  Int m;
  Int n;
  Int k;
  BasicMatrixOperand<Int> a;
  BasicMatrixOperand<Int> b;
  BasicMatrixOperand<Int> c;
  Int batch = 1;
  Blas routine = Blas::gemm;
  // Only a GPU's gemm has these.
  Arithmetic arithmetic = Arithmetic::plain;
  bool adds_bias = false;   ///< A dense vector of m elements is added to each column.
  Algorithm algorithm = {}; ///< A wish, which a call that it does not suit ignores.

  bool writes_triangle() const { return routine == Blas::syrk || routine == Blas::herk; }
  DType factor_type() const {
    if (arithmetic == Arithmetic::plain || arithmetic == Arithmetic::tf32) return type;
    return arithmetic == Arithmetic::float16 ? DType::float16 : DType::bfloat16;
  }
  DType result_type() const { return arithmetic == Arithmetic::parts ? type : factor_type(); }
};
using Gemm = BasicGemm<int>;

/// Each routine works in place on a dense m by n matrix, its first array, and ends with an int32
/// `info`. Pivots are int32 and count from 1. With p = min(m, n), the arrays are:
enum class Routine : std::uint8_t {
  getrf,      ///< A; writes p pivots.
  getrs,      ///< B; reads the m by m factors and their pivots.
  trsm_lower, ///< B; reads one triangle of an m by m matrix.
  trsm_upper,
  laswp, ///< A; reads k pivots.
  potrf, ///< A, of which the lower triangle is used.
  geqrf, ///< A; writes p scales.
  orgqr, ///< The first n reflectors; reads their scales.
  gesvd, ///< A, with m >= n; writes s and, with vectors, U (m by n) and V^H (n by n).
  gesvj, ///< Likewise, by Jacobi's method, but it writes V. In a batched call A is square.
  syevd, ///< A, of which the lower triangle is used; writes the eigenvalues.
  /// A; writes the complex eigenvalues and, with vectors, the right ones, packed as LAPACK does.
  geev,
  /// Unsigned keys, each column sorted stably; with vectors, writes the int32 row that each came
  /// from.
  sort
};

constexpr const char* name_of(Blas routine) {
  constexpr std::array names{"gemm", "gemv", "syrk", "herk"};
  return names[static_cast<std::size_t>(routine)];
}

struct RoutineInfo {
  const char* name;
  bool is_by_column = false; ///< The columns of its first array do not depend on each other.
  /// How many of its first arrays a batched call wants as lists of the addresses of their matrices.
  int listed_arrays = 0;
};

constexpr RoutineInfo info(Routine routine) {
  constexpr std::array<RoutineInfo, 13> table{{{"getrf", false, 1},
                                               {"getrs", true, 2},
                                               {"trsm", true, 2},
                                               {"trsm", true, 2},
                                               {"laswp", true},
                                               {"potrf", false, 1},
                                               {"geqrf"},
                                               {"orgqr"},
                                               {"gesvd"},
                                               {"gesvj"},
                                               {"syevd"},
                                               {"geev"},
                                               {"sort"}}};
  return table[static_cast<std::size_t>(routine)];
}

constexpr const char* name_of(Routine routine) { return info(routine).name; }

/// Of a matrix in any routine. No library refuses one that has fewer elements than this.
constexpr int longest_solver_side = 1 << 27;

struct Solver {
  static constexpr int most_columns = 1 << 24;

  Routine routine;
  DType type = DType::float32;
  Transpose op = Transpose::none; ///< Of the matrix that getrs or trsm divides by.
  bool vectors = true;            ///< gesvd, gesvj, syevd, geev, sort
  int m = 0;
  int n = 0;
  int k = 0; ///< The pivots of laswp.
  /// Every array holds this many of its kind, one after another.
  int batch = 1;
  /// How many of them a back end is given in one call. Only a GPU takes several: a batched call.
  int at_once = 1;
  int key_bits = 0; ///< For a sort, if not 0: the bits above these are 0.

  /// How many columns of the first array a back end is given in one call. Right-hand sides go in
  /// pieces, since cuSOLVER writes out of bounds with hundreds of millions.
  int columns_at_once() const {
    return info(routine).is_by_column ? std::min(n, std::clamp((1 << 30) / m, 1, most_columns)) : n;
  }
};

constexpr bool is_blas_type(DType type) { return is_inexact(type) && !is_half(type); }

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
