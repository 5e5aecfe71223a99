#include "backends/cpu/matrix_routines.hpp"

#include "prelude/matrices/call.hpp"

namespace afx::cpu {
namespace {

template <class T> void run_as(const ir::MatrixCall& call, const void* in, void* out) {
#define AFX_ROW(name) &prelude::matrices::name<T>,
  constexpr std::array routines{AFX_MATRIX_ROUTINES(AFX_ROW)};
#undef AFX_ROW
  routines[static_cast<std::size_t>(call.routine)]({call.rows, call.columns, call.right_columns},
                                                   static_cast<const T*>(in), static_cast<T*>(out));
}

} // namespace

void run_routine(const ir::MatrixCall& call, DType type, const void* in, void* out) {
  switch (type) {
  case DType::float32: return run_as<float>(call, in, out);
  case DType::float64: return run_as<double>(call, in, out);
  case DType::complex64: return run_as<prelude::Complex<float>>(call, in, out);
  default: return run_as<prelude::Complex<double>>(call, in, out);
  }
}

} // namespace afx::cpu
