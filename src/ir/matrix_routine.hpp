#pragma once

// Factorizations of matrices so small that one thread keeps each in its registers. Their code is in
// prelude/matrices.

#include "support/vocabulary.hpp"

#include <array>
#include <compare>
#include <vector>

// clang-format off
#define AFX_MATRIX_ROUTINES(ROW)                                                                   \
  ROW(solve) ROW(inverse) ROW(determinant) ROW(log_determinant) ROW(cholesky)                      \
  ROW(qr) ROW(eigh) ROW(eigvalsh) ROW(svd) ROW(svdvals)
// clang-format on

namespace afx::ir {

enum class MatrixRoutine : std::uint8_t {
#define AFX_ROW(name) name,
  AFX_MATRIX_ROUTINES(AFX_ROW)
#undef AFX_ROW
};

constexpr const char* name_of(MatrixRoutine routine) {
#define AFX_ROW(name) #name,
  return std::array{AFX_MATRIX_ROUTINES(AFX_ROW)}[static_cast<std::size_t>(routine)];
#undef AFX_ROW
}

/// It takes the row-major elements of a matrix, and of any right-hand sides, and gives those of
/// each of its results.
struct MatrixCall {
  static constexpr int longest_side = 8;

  MatrixRoutine routine = {};
  std::uint8_t rows = 0;
  std::uint8_t columns = 0;
  std::uint8_t right_columns = 0;

  struct Result {
    DType type;
    Shape shape;
  };
  /// For one matrix of this type. The last is a status: -1 if the matrix is not finite, -2 if the
  /// right-hand sides are not, and positive for the routine's own failure.
  std::vector<Result> results(DType type) const;
  int result_elements() const;

  friend auto operator<=>(const MatrixCall&, const MatrixCall&) = default;
};

} // namespace afx::ir
