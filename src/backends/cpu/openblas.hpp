#pragma once

// OpenBLAS's and LAPACKE's declarations, and the choice among the four forms of each routine.

#include "ir/routines.hpp"

#include <complex>
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>

#include <cblas.h>
#include <lapacke.h>

namespace afx::cpu {

#define AFX_FORMS(prefix, real, complex)                                                           \
  ir::form_for<T>(prefix##s##real, prefix##d##real, prefix##c##complex, prefix##z##complex)
#define AFX_CBLAS(name) AFX_FORMS(cblas_, name, name)
#define AFX_LAPACK(name) AFX_FORMS(LAPACKE_, name##_work, name##_work)

inline CBLAS_TRANSPOSE flag(ir::Transpose op) {
  if (op == ir::Transpose::none) return CblasNoTrans;
  return op == ir::Transpose::plain ? CblasTrans : CblasConjTrans;
}

/// CBLAS takes real scalars by value and complex ones by address.
template <class T> auto scalar(const T& number) {
  if constexpr (std::is_floating_point_v<T>) return number;
  else return static_cast<const void*>(&number);
}

} // namespace afx::cpu
