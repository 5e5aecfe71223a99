#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"
#include "support/lru_cache.hpp"

#include <cublasLt.h>

#include <optional>

namespace afx::cuda {

/// Owns a cuBLASLt handle, for the products that plain cuBLAS has no call for, and for tuned ones.
class CublasLt {
public:
  explicit CublasLt(const Queue& queue);
  ~CublasLt();
  CublasLt(const CublasLt&) = delete;
  CublasLt& operator=(const CublasLt&) = delete;

  static std::string version();
  void use_workspace(std::span<std::byte> memory) { workspace_ = memory; }
  std::vector<ir::Algorithm> algorithms(const ir::Gemm& call) const;
  /// False for a plain call that names no algorithm, or one that does not suit its arrays.
  bool try_gemm(const ir::Gemm& call, const runtime::GemmArguments& arguments);

private:
  /// A call in the library's terms, with its algorithm.
  struct Described {
    cublasLtMatmulDescOpaque_t operation;
    cublasLtMatrixLayoutOpaque_t a;
    cublasLtMatrixLayoutOpaque_t b;
    cublasLtMatrixLayoutOpaque_t c;
    std::optional<cublasLtMatmulAlgo_t> algorithm;
  };

  /// In bytes, up to 16, of every matrix of A, B and C.
  using Alignments = std::array<std::uint32_t, 3>;

  static Described describe(const ir::Gemm& call, const void* bias);
  /// The best first.
  std::vector<ir::Algorithm> suggestions(Described& d, Alignments alignments, int most) const;
  Described prepare(const ir::Gemm& call, const void* bias, Alignments alignments) const;

  const Queue& queue_;
  std::span<std::byte> workspace_;
  cublasLtHandle_t handle_ = nullptr;
  LruCache<Described> calls_{1024, mebibyte};
};

} // namespace afx::cuda
