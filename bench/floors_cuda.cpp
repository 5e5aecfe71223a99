#include "machine.hpp"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <memory>
#include <stdexcept>
#include <string>

namespace bench {
namespace {

template <class Status> void check(Status status) {
  if (status != 0)
    throw std::runtime_error("a bare CUDA call failed with status " + std::to_string(status));
}

std::shared_ptr<double> allocate(std::int64_t bytes, const void* contents = nullptr) {
  void* block = nullptr;
  check(cudaMalloc(&block, bytes));
  std::shared_ptr<double> owner(static_cast<double*>(block), cudaFree);
  check(contents != nullptr ? cudaMemcpy(block, contents, bytes, cudaMemcpyHostToDevice)
                            : cudaMemset(block, 0x5a, bytes));
  return owner;
}

void wait() { check(cudaDeviceSynchronize()); }

Bare copy(std::int64_t bytes) {
  return {[bytes, from = allocate(bytes), to = allocate(bytes)] {
            check(cudaMemcpyAsync(to.get(), from.get(), bytes, cudaMemcpyDeviceToDevice));
          },
          wait};
}

Bare gemm(const BareGemm& call) {
  cublasHandle_t created = nullptr;
  check(cublasCreate(&created));
  const std::shared_ptr<cublasContext> handle(created, cublasDestroy);
  const auto bytes = static_cast<std::int64_t>(call.n * call.n * sizeof(double));
  return {[call, handle, a = allocate(bytes, call.a), b = allocate(bytes, call.b),
           c = allocate(bytes)] {
            const auto n = static_cast<int>(call.n);
            const double one = 1;
            const double zero = 0;
            check(cublasDgemm(handle.get(), call.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N,
                              call.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, n, n, n, &one, b.get(),
                              n, a.get(), n, &zero, c.get(), n));
          },
          wait};
}

} // namespace
} // namespace bench

extern "C" bench::Machine* afx_bench_cuda(int device) {
  static bench::Machine machine{bench::copy, bench::gemm};
  bench::check(cudaSetDevice(device));
  return &machine;
}
