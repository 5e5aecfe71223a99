#include "jit/rewrite/blas_form.hpp"

#include <utility>

namespace afx::jit {
namespace {

using ir::Transpose;

std::optional<SymInt> column_major_leading(const SymLayout& matrix) {
  const SymInt rows = rows_of(matrix.shape);
  const SymInt leading = columns_of(matrix.shape) == 1 ? rows : columns_of(matrix.strides);
  if ((rows != 1 && rows_of(matrix.strides) != 1) || leading < rows ||
      leading > ir::longest_blas_side)
    return std::nullopt;
  return leading;
}

} // namespace

SymLayout transposed(SymLayout matrix) {
  const int last = matrix.shape.ndim() - 1;
  std::swap(matrix.shape[last - 1], matrix.shape[last]);
  std::swap(matrix.strides[last - 1], matrix.strides[last]);
  return matrix;
}

std::optional<MatrixOperand> as_blas_operand(const SymLayout& matrix, bool conjugated) {
  const SymInt stride = matrix.shape.ndim() == 3 ? matrix.strides[0] : 0;
  if (stride < 0) return std::nullopt;
  if (const auto leading = column_major_leading(matrix); leading && !conjugated)
    return MatrixOperand{Transpose::none, *leading, stride};
  if (const auto leading = column_major_leading(transposed(matrix)))
    return MatrixOperand{conjugated ? Transpose::conjugate : Transpose::plain, *leading, stride};
  return std::nullopt;
}

bool prefer_matvec(GemmCall& call) {
  if (call.b.op == Transpose::conjugate || call.batch > 1) return false;
  if (call.n == 1) {
    call.routine = ir::Blas::gemv;
    call.b = {Transpose::none, call.b.op == Transpose::none ? 1 : call.b.leading};
    call.c.leading = 1;
    return false;
  }
  if (call.m != 1 || call.a.op == Transpose::conjugate) return false;
  // A row times a matrix is the transposed matrix times a column.
  const SymInt increment = call.a.op == Transpose::none ? call.a.leading : 1;
  call.routine = ir::Blas::gemv;
  call.a = {call.b.op == Transpose::none ? Transpose::plain : Transpose::none, call.b.leading};
  call.b = {Transpose::none, increment};
  std::swap(call.m, call.n);
  return true;
}

void prefer_triangle(GemmCall& call) {
  if (call.a.leading != call.b.leading ||
      (call.a.op == Transpose::none) == (call.b.op == Transpose::none))
    return;
  const bool conjugates = call.a.op == Transpose::conjugate || call.b.op == Transpose::conjugate;
  call.routine = conjugates ? ir::Blas::herk : ir::Blas::syrk;
}

} // namespace afx::jit
