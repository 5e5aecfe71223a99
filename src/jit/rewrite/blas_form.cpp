#include "jit/rewrite/blas_form.hpp"

#include <climits>
#include <utility>

namespace afx::jit {
namespace {

using ir::Transpose;

std::optional<int> column_major_leading(const Layout& matrix) {
  const int64_t rows = matrix.shape[0];
  const int64_t leading = matrix.shape[1] == 1 ? rows : matrix.strides[1];
  if ((rows != 1 && matrix.strides[0] != 1) || leading < rows || leading > INT_MAX)
    return std::nullopt;
  return static_cast<int>(leading);
}

} // namespace

Layout transposed(Layout matrix) {
  std::swap(matrix.shape[0], matrix.shape[1]);
  std::swap(matrix.strides[0], matrix.strides[1]);
  return matrix;
}

std::optional<ir::MatrixOperand> as_blas_operand(const Layout& matrix, bool conjugated) {
  if (const auto leading = column_major_leading(matrix); leading && !conjugated)
    return ir::MatrixOperand{Transpose::none, *leading};
  if (const auto leading = column_major_leading(transposed(matrix)))
    return ir::MatrixOperand{conjugated ? Transpose::conjugate : Transpose::plain, *leading};
  return std::nullopt;
}

bool prefer_matvec(ir::Gemm& call) {
  if (call.b.op == Transpose::conjugate) return false;
  if (call.n == 1) {
    call.is_matvec = true;
    call.b = {Transpose::none, call.b.op == Transpose::none ? 1 : call.b.leading};
    call.c_leading = 1;
    return false;
  }
  if (call.m != 1 || call.a.op == Transpose::conjugate) return false;
  // A row times a matrix is the transposed matrix times a column.
  const int increment = call.a.op == Transpose::none ? call.a.leading : 1;
  call.is_matvec = true;
  call.a = {call.b.op == Transpose::none ? Transpose::plain : Transpose::none, call.b.leading};
  call.b = {Transpose::none, increment};
  std::swap(call.m, call.n);
  return true;
}

} // namespace afx::jit
