#include "backends/cuda/cublas.hpp"

#include "runtime/lock.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <bit>

#define AFX_IMPORT_BLAS(name)                                                                      \
  AFX_IMPORT(cublasS##name);                                                                       \
  AFX_IMPORT(cublasD##name);                                                                       \
  AFX_IMPORT(cublasC##name);                                                                       \
  AFX_IMPORT(cublasZ##name)

#define AFX_BLAS(real, complex)                                                                    \
  ir::form_for<T>(blas().cublasS##real, blas().cublasD##real, blas().cublasC##complex,             \
                  blas().cublasZ##complex)

namespace afx::cuda {
namespace {

struct BlasApi {
  SharedLibrary library{toolkit_library("cublas", {12, 13})};

  AFX_IMPORT(cublasCreate);
  AFX_IMPORT(cublasDestroy);
  AFX_IMPORT(cublasSetStream);
  AFX_IMPORT(cublasSetWorkspace);
  AFX_IMPORT(cublasGetStatusString);
  AFX_IMPORT_BLAS(gemm);
  AFX_IMPORT_BLAS(gemmStridedBatched);
  AFX_IMPORT_BLAS(gemv);
  AFX_IMPORT_BLAS(syrk);
  AFX_IMPORT_BLAS(trsm);
  AFX_IMPORT_BLAS(trsmBatched);
  AFX_IMPORT_BLAS(getrfBatched);
  AFX_IMPORT_BLAS(getrsBatched);
  AFX_IMPORT(cublasCherk);
  AFX_IMPORT(cublasZherk);
};

const BlasApi& blas() { return runtime::immortal<BlasApi>(); }

template <class T, class V = VendorType<T>>
cublasStatus_t multiply(cublasHandle_t handle, const ir::Gemm& call, T alpha, const V* a,
                        const V* b, T beta, V* c) {
  const auto [m, n, k, lda, ldb, ldc] =
      std::array{call.m, call.n, call.k, call.a.leading, call.b.leading, call.c.leading};
  const cublasOperation_t op = flag(call.a.op);
  const V left = std::bit_cast<V>(alpha);
  const V right = std::bit_cast<V>(beta);
  switch (call.routine) {
  case ir::Blas::gemv:
    return AFX_BLAS(gemv, gemv)(handle, op, op == CUBLAS_OP_N ? m : k, op == CUBLAS_OP_N ? k : m,
                                &left, a, lda, b, ldb, &right, c, ldc);
  case ir::Blas::syrk:
    return AFX_BLAS(syrk, syrk)(handle, CUBLAS_FILL_MODE_LOWER, op, n, k, &left, a, lda, &right, c,
                                ldc);
  case ir::Blas::herk: {
    const std::array reals{std::real(alpha), std::real(beta)};
    return AFX_BLAS(syrk, herk)(handle, CUBLAS_FILL_MODE_LOWER, op, n, k, &reals.front(), a, lda,
                                &reals.back(), c, ldc);
  }
  default:
    if (call.batch == 1)
      return AFX_BLAS(gemm, gemm)(handle, op, flag(call.b.op), m, n, k, &left, a, lda, b, ldb,
                                  &right, c, ldc);
    return AFX_BLAS(gemmStridedBatched, gemmStridedBatched)(
        handle, op, flag(call.b.op), m, n, k, &left, a, lda, call.a.stride, b, ldb, call.b.stride,
        &right, c, ldc, call.c.stride, call.batch);
  }
}

template <class T, class V = VendorType<T>>
cublasStatus_t run(cublasHandle_t handle, const ir::Solver& call, std::span<void* const> arrays) {
  const auto [m, n, batch] = std::array{call.m, call.n, call.batch};
  const auto list = [&](int i) { return static_cast<V* const*>(arrays[i]); };
  const auto integers = [&](int i) { return static_cast<int*>(arrays[i]); };
  int bad_argument = 0; // The status says so too.
  switch (call.routine) {
  case ir::Routine::getrf:
    return AFX_BLAS(getrfBatched, getrfBatched)(handle, n, list(0), n, integers(1), integers(2),
                                                batch);
  case ir::Routine::getrs:
    return AFX_BLAS(getrsBatched, getrsBatched)(handle, flag(call.op), m, n, list(1), m,
                                                integers(2), list(0), m, &bad_argument, batch);
  default: break;
  }

  const V one = std::bit_cast<V>(T{1});
  const auto divide = [&](auto routine, auto... matrices) {
    return routine(handle, CUBLAS_SIDE_LEFT,
                   call.routine == ir::Routine::trsm_lower ? CUBLAS_FILL_MODE_LOWER
                                                           : CUBLAS_FILL_MODE_UPPER,
                   flag(call.op), CUBLAS_DIAG_NON_UNIT, m, n, &one, matrices...);
  };
  if (call.at_once > 1)
    return divide(AFX_BLAS(trsmBatched, trsmBatched), list(1), m, list(0), m, batch);
  return divide(AFX_BLAS(trsm, trsm), static_cast<V*>(arrays[1]), m, static_cast<V*>(arrays[0]), m);
}

} // namespace

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail_in_library("cuBLAS", blas().cublasGetStatusString(status),
                    status == CUBLAS_STATUS_ALLOC_FAILED);
}

cublasOperation_t flag(ir::Transpose op) {
  if (op == ir::Transpose::none) return CUBLAS_OP_N;
  return op == ir::Transpose::plain ? CUBLAS_OP_T : CUBLAS_OP_C;
}

cudaDataType data_type(DType type) {
  constexpr std::array types{CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F,
                             CUDA_R_64F, CUDA_C_32F,  CUDA_C_64F};
  return types[static_cast<int>(type) - static_cast<int>(DType::float16)];
}

Cublas::Cublas(const Queue& queue) : queue_(queue) {
  const Queue::Entered entered(queue_);
  check(blas().cublasCreate(&handle_));
}

Cublas::~Cublas() { blas().cublasDestroy(handle_); }

void Cublas::use_workspace(std::span<std::byte> memory) {
  if (memory.data() != workspace_.data() || memory.size() != workspace_.size()) stream_ = nullptr;
  workspace_ = memory;
}

cublasHandle_t Cublas::aimed() {
  if (stream_ != queue_.stream()) {
    check(blas().cublasSetStream(handle_, queue_.stream())); // This drops the workspace.
    check(blas().cublasSetWorkspace(handle_, workspace_.data(), workspace_.size()));
    stream_ = queue_.stream();
  }
  return handle_;
}

void Cublas::gemm(const ir::Gemm& call, const runtime::GemmArguments& x) {
  const Queue::Entered entered(queue_);
  ir::visit_blas_type(call.type, [&]<class T>(T /*type*/) {
    using V = VendorType<T>;
    check(multiply(aimed(), call, number_as<T>(x.alpha), reinterpret_cast<const V*>(x.a),
                   reinterpret_cast<const V*>(x.b), number_as<T>(x.beta),
                   reinterpret_cast<V*>(x.c)));
  });
}

bool Cublas::has(const ir::Solver& call) {
  using enum ir::Routine;
  const ir::Routine routine = call.routine;
  return routine == trsm_lower || routine == trsm_upper ||
         (call.at_once > 1 && (routine == getrf || routine == getrs));
}

void Cublas::solve(const ir::Solver& call, std::span<void* const> arrays) {
  const Queue::Entered entered(queue_);
  ir::visit_blas_type(call.type,
                      [&]<class T>(T /*type*/) { check(run<T>(aimed(), call, arrays)); });
}

} // namespace afx::cuda
