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

Bare transfer(void* host, std::int64_t bytes, bool is_upload) {
  return {[=, device = allocate(bytes)] {
            check(is_upload ? cudaMemcpy(device.get(), host, bytes, cudaMemcpyHostToDevice)
                            : cudaMemcpy(host, device.get(), bytes, cudaMemcpyDeviceToHost));
          },
          wait};
}

Bare gemm(const BareGemm& call) {
  cublasHandle_t created = nullptr;
  check(cublasCreate(&created));
  const std::shared_ptr<cublasContext> handle(created, cublasDestroy);
  const auto bytes = [](std::int64_t rows, std::int64_t columns) { return 8 * rows * columns; };
  return {[call, handle, a = allocate(bytes(call.m, call.k), call.a),
           b = allocate(bytes(call.k, call.n), call.b), c = allocate(bytes(call.m, call.n))] {
            check(cublasDgemm(handle.get(), call.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N,
                              call.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N, call.n, call.m, call.k,
                              &call.alpha, b.get(), call.leading_b(), a.get(), call.leading_a(),
                              &call.beta, c.get(), call.n));
          },
          wait};
}

Bare launch() {
  constexpr const char* ptx =
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry nothing() { ret; }\n";
  cudaLibrary_t loaded = nullptr;
  check(cudaLibraryLoadData(&loaded, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  const std::shared_ptr<CUlib_st> library(loaded, cudaLibraryUnload);
  cudaKernel_t kernel = nullptr;
  check(cudaLibraryGetKernel(&kernel, loaded, "nothing"));
  return {[library, kernel] { check(cudaLaunchKernel(kernel, 1, 256, nullptr, 0, nullptr)); },
          wait};
}

} // namespace
} // namespace bench

extern "C" bench::Machine* afx_bench_cuda(int device) {
  static bench::Machine machine{bench::copy, bench::gemm, bench::launch, bench::transfer};
  bench::check(cudaSetDevice(device));
  return &machine;
}
