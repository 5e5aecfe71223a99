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

struct Kernel {
  std::shared_ptr<CUlib_st> library;
  cudaKernel_t entry;
};

/// `text` is the PTX of an entry named `bare`.
Kernel load(const std::string& text) {
  const std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n" + text;
  cudaLibrary_t loaded = nullptr;
  check(cudaLibraryLoadData(&loaded, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  Kernel kernel{{loaded, cudaLibraryUnload}, nullptr};
  check(cudaLibraryGetKernel(&kernel.entry, loaded, "bare"));
  return kernel;
}

Bare launch() {
  return {[kernel = load(".visible .entry bare() { ret; }\n")] {
            check(cudaLaunchKernel(kernel.entry, 1, 256, nullptr, 0, nullptr));
          },
          wait};
}

constexpr int fmas_per_round = 256;
constexpr int rounds = 32;

/// Four chains of fused multiplies and adds. Their sum is stored, so that they stay.
std::string arithmetic_ptx(bool is_double) {
  std::string text = R"(.visible .entry bare(.param .u64 result) {
  .reg .TYPE a, b, c, d, factor;
  .reg .u32 thread, left;
  .reg .pred more;
  .reg .u64 address;
  mov.u32 thread, %tid.x;
  cvt.rn.TYPE.u32 factor, thread;
  add.TYPE a, factor, 1.0; add.TYPE b, factor, 2.0; add.TYPE c, factor, 3.0; add.TYPE d, factor, 4.0;
  mul.TYPE factor, factor, 0.001;
)";
  text += "  mov.u32 left, " + std::to_string(rounds) + ";\nagain:\n  .pragma \"nounroll\";\n";
  for (int i = 0; i < fmas_per_round; i += 4)
    text += R"(  fma.rn.TYPE a, a, factor, 1.0; fma.rn.TYPE b, b, factor, 1.0;
  fma.rn.TYPE c, c, factor, 1.0; fma.rn.TYPE d, d, factor, 1.0;
)";
  text += R"(  sub.u32 left, left, 1;
  setp.ne.u32 more, left, 0;
  @more bra again;
  add.TYPE a, a, b; add.TYPE c, c, d; add.TYPE a, a, c;
  ld.param.u64 address, [result];
  st.TYPE [address], a;
  ret;
}
)";
  for (std::size_t at = 0; (at = text.find("TYPE", at)) != std::string::npos;)
    text.replace(at, 4, is_double ? "f64" : "f32");
  return text;
}

Bare arithmetic(std::int64_t operations, bool is_double) {
  constexpr int threads = 256;
  const auto blocks = static_cast<unsigned>(operations / (2 * fmas_per_round * rounds * threads));
  return {[blocks, kernel = load(arithmetic_ptx(is_double)), result = allocate(8)] {
            double* address = result.get();
            void* argument = static_cast<void*>(&address);
            check(cudaLaunchKernel(kernel.entry, blocks, threads, &argument, 0, nullptr));
          },
          wait};
}

} // namespace
} // namespace bench

extern "C" bench::Machine* afx_bench_cuda(int device) {
  static bench::Machine machine{bench::copy, bench::arithmetic, bench::gemm, bench::launch,
                                bench::transfer};
  bench::check(cudaSetDevice(device));
  return &machine;
}
