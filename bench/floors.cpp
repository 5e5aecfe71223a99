#include "floors.hpp"

#include "floors_host.hpp"

#include <afx/afx.hpp>

#include <cblas.h>
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <memory>

namespace bench {
namespace {

Bare host_gemm(const BareGemm& call) {
  return {[call, c = std::make_shared<std::vector<double>>(std::int64_t{call.m} * call.n)] {
            cblas_dgemm(CblasRowMajor, call.transpose_a ? CblasTrans : CblasNoTrans,
                        call.transpose_b ? CblasTrans : CblasNoTrans, call.m, call.n, call.k,
                        call.alpha, call.a, call.leading_a(), call.b, call.leading_b(), call.beta,
                        c->data(), call.n);
          },
          [] {}};
}

Machine machine() {
  if (afx::default_device().is_cpu())
    return {host_copy, host_arithmetic, host_gemm, nullptr, nullptr};
#ifdef AFX_BENCH_CUDA_MODULE
  if (void* module = dlopen(AFX_BENCH_CUDA_MODULE, RTLD_NOW))
    return *reinterpret_cast<Machine* (*)(int)>(dlsym(module, "afx_bench_cuda"))(
        afx::default_device().index());
  throw std::runtime_error(dlerror());
#else
  throw std::runtime_error("afx-bench was built without cuBLAS, so it has no floors for a GPU");
#endif
}

/// As afx::timeit does it, but waiting for work that afx knows nothing of.
double seconds_for(const Bare& bare) {
  const auto time_batch = [&](int calls) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) bare.start();
    bare.wait();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / calls;
  };
  time_batch(2);
  const int calls = 1 + static_cast<int>(0.01 / time_batch(1));
  std::array<double, 7> batches{};
  for (double& seconds : batches) seconds = time_batch(calls);
  std::sort(batches.begin(), batches.end());
  return batches[batches.size() / 2];
}

} // namespace

double memory_floor(std::int64_t bytes) {
  static const double seconds_per_byte = [] {
    const std::int64_t size = std::int64_t{afx::default_device().is_cpu() ? 128 : 512} << 20;
    return seconds_for(machine().copy(size)) / static_cast<double>(2 * size);
  }();
  return seconds_per_byte * static_cast<double>(bytes);
}

double arithmetic_floor(double float_operations, double double_operations) {
  const auto seconds_per_operation = [](bool is_double) {
    const std::int64_t operations = std::int64_t{1} << (afx::default_device().is_cpu() ? 32 : 36);
    return seconds_for(machine().arithmetic(operations, is_double)) /
           static_cast<double>(operations);
  };
  static const double per_float = seconds_per_operation(false);
  static const double per_double = seconds_per_operation(true);
  return per_float * float_operations + per_double * double_operations;
}

double gemm_floor(const BareGemm& call) { return seconds_for(machine().gemm(call)); }

double transfer_floor(void* host, std::int64_t bytes, bool is_upload) {
  return seconds_for(machine().transfer(host, bytes, is_upload));
}

double launch_floor() { return seconds_for(machine().launch()); }

} // namespace bench
