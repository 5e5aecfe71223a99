#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

#include <cublas_v2.h>

namespace afx::cuda {

/// Owns a cuBLAS handle on a queue.
class Cublas {
public:
  explicit Cublas(const Queue& queue);
  ~Cublas();
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;

  void use_workspace(std::span<std::byte> memory);
  void gemm(const ir::Gemm& call, const runtime::GemmArguments& arguments);

  /// trsm, and the batched LU. Of these only getrf can fail, and the others write no `info`.
  static bool has(const ir::Solver& call);
  void solve(const ir::Solver& call, std::span<void* const> arrays);

private:
  /// The handle, with the queue's stream and the workspace set.
  cublasHandle_t aimed();

  const Queue& queue_;
  std::span<std::byte> workspace_;
  CUstream stream_ = nullptr;
  cublasHandle_t handle_ = nullptr;
};

void check(cublasStatus_t status);
cublasOperation_t flag(ir::Transpose op);
cudaDataType data_type(DType type);

/// The vendor's name for float, double or a complex type.
template <class T>
using VendorType = decltype(ir::form_for<T>(0.0F, 0.0, cuComplex{}, cuDoubleComplex{}));

} // namespace afx::cuda
