#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"
#include "support/lru_cache.hpp"

#include <cublasLt.h>

namespace afx::cuda {

/// Owns a cuBLASLt handle, for the products that plain cuBLAS has no call for.
class CublasLt {
public:
  CublasLt(const Queue& queue, std::span<std::byte> workspace);
  ~CublasLt();
  CublasLt(const CublasLt&) = delete;
  CublasLt& operator=(const CublasLt&) = delete;

  void gemm(const ir::Gemm& call, const runtime::GemmArguments& arguments);

private:
  /// A call in the library's terms, with its algorithm.
  struct Described {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t a;
    cublasLtMatrixLayoutOpaque_t b;
    cublasLtMatrixLayoutOpaque_t c;
    cublasLtMatmulAlgo_t algorithm;
  };

  Described describe(const ir::Gemm& call, const runtime::GemmArguments& arguments) const;

  const Queue& queue_;
  std::span<std::byte> workspace_;
  cublasLtHandle_t handle_ = nullptr;
  LruCache<Described> calls_{1024, mebibyte};
};

} // namespace afx::cuda
