#include "ir/matrix_routine.hpp"

#include <algorithm>

namespace afx::ir {

std::vector<MatrixCall::Result> MatrixCall::results(DType type) const {
  using enum MatrixRoutine;
  const int64_t m = rows;
  const int64_t n = columns;
  const int64_t rank = std::min(m, n);
  const Result values{real_type(type), Shape(rank)};
  const Result status{DType::int32, {}};
  switch (routine) {
  case solve: return {{type, {n, int64_t{right_columns}}}, status};
  case inverse:
  case cholesky: return {{type, {n, n}}, status};
  case determinant: return {{type, {}}, status};
  case log_determinant: return {{type, {}}, {real_type(type), {}}, status};
  case qr: return {{type, {m, rank}}, {type, {rank, n}}, status};
  case eigh: return {values, {type, {n, n}}, status};
  case svd: return {{type, {m, rank}}, values, {type, {rank, n}}, status};
  default: return {values, status};
  }
}

int MatrixCall::result_elements() const {
  int64_t count = 0;
  for (const Result& result : results(DType::float32)) count += result.shape.elements();
  return static_cast<int>(count);
}

} // namespace afx::ir
