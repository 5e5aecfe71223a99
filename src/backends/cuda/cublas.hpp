#pragma once

#include "backends/cuda/driver.hpp"
#include "ir/routines.hpp"

#include <cublas_v2.h>

namespace afx::cuda {

/// Owns a cuBLAS handle on a queue.
class Cublas {
public:
  explicit Cublas(const Queue& queue);
  ~Cublas();
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;

  void gemm(const ir::Gemm& call, const Number& alpha, const void* a, const void* b,
            const Number& beta, void* c) const;
  /// It cannot fail, and writes no `info`.
  void trsm(const ir::Solver& call, const void* a, void* b) const;

private:
  const Queue& queue_;
  cublasHandle_t handle_ = nullptr;
};

cublasOperation_t flag(ir::Transpose op);

/// The vendor's name for float, double or a complex type.
template <class T>
using VendorType = decltype(ir::form_for<T>(0.0F, 0.0, cuComplex{}, cuDoubleComplex{}));

} // namespace afx::cuda
