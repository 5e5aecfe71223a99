#include "backends/cuda/cublas.hpp"

#include "runtime/lock.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <bit>

#define AFX_IMPORT_FORMS(name)                                                                     \
  AFX_IMPORT(cublasS##name);                                                                       \
  AFX_IMPORT(cublasD##name);                                                                       \
  AFX_IMPORT(cublasC##name);                                                                       \
  AFX_IMPORT(cublasZ##name)

#define AFX_FORM(real, complex)                                                                    \
  ir::form_for<T>(api().cublasS##real, api().cublasD##real, api().cublasC##complex,                \
                  api().cublasZ##complex)

namespace afx::cuda {
namespace {

struct Api {
  SharedLibrary library{toolkit_library("cublas", CUBLAS_VER_MAJOR)};

  AFX_IMPORT(cublasCreate);
  AFX_IMPORT(cublasDestroy);
  AFX_IMPORT(cublasSetStream);
  AFX_IMPORT(cublasGetStatusString);
  AFX_IMPORT_FORMS(gemm);
  AFX_IMPORT_FORMS(gemmStridedBatched);
  AFX_IMPORT_FORMS(gemv);
  AFX_IMPORT_FORMS(syrk);
  AFX_IMPORT_FORMS(trsm);
  AFX_IMPORT(cublasCherk);
  AFX_IMPORT(cublasZherk);
};

const Api& api() { return runtime::immortal<Api>(); }

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED)
    throw OutOfMemory("there is no room on the GPU for cuBLAS");
  if (status != CUBLAS_STATUS_SUCCESS)
    fail<DeviceError>("cuBLAS failed: {}", api().cublasGetStatusString(status));
}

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
    return AFX_FORM(gemv, gemv)(handle, op, op == CUBLAS_OP_N ? m : k, op == CUBLAS_OP_N ? k : m,
                                &left, a, lda, b, ldb, &right, c, ldc);
  case ir::Blas::syrk:
    return AFX_FORM(syrk, syrk)(handle, CUBLAS_FILL_MODE_LOWER, op, n, k, &left, a, lda, &right, c,
                                ldc);
  case ir::Blas::herk: {
    const std::array reals{std::real(alpha), std::real(beta)};
    return AFX_FORM(syrk, herk)(handle, CUBLAS_FILL_MODE_LOWER, op, n, k, &reals.front(), a, lda,
                                &reals.back(), c, ldc);
  }
  default:
    if (call.batch == 1)
      return AFX_FORM(gemm, gemm)(handle, op, flag(call.b.op), m, n, k, &left, a, lda, b, ldb,
                                  &right, c, ldc);
    return AFX_FORM(gemmStridedBatched, gemmStridedBatched)(
        handle, op, flag(call.b.op), m, n, k, &left, a, lda, call.a.stride, b, ldb, call.b.stride,
        &right, c, ldc, call.c.stride, call.batch);
  }
}

} // namespace

cublasOperation_t flag(ir::Transpose op) {
  if (op == ir::Transpose::none) return CUBLAS_OP_N;
  return op == ir::Transpose::plain ? CUBLAS_OP_T : CUBLAS_OP_C;
}

Cublas::Cublas(const Queue& queue) : queue_(queue) {
  const Queue::Entered entered(queue_);
  check(api().cublasCreate(&handle_));
  check(api().cublasSetStream(handle_, queue_.stream()));
}

Cublas::~Cublas() { api().cublasDestroy(handle_); }

void Cublas::gemm(const ir::Gemm& call, const Number& alpha, const void* a, const void* b,
                  const Number& beta, void* c) const {
  const Queue::Entered entered(queue_);
  ir::visit_blas_type(call.type, [&]<class T>(T /*type*/) {
    using V = VendorType<T>;
    check(multiply(handle_, call, number_as<T>(alpha), static_cast<const V*>(a),
                   static_cast<const V*>(b), number_as<T>(beta), static_cast<V*>(c)));
  });
}

void Cublas::trsm(const ir::Solver& call, const void* a, void* b) const {
  const Queue::Entered entered(queue_);
  ir::visit_blas_type(call.type, [&]<class T>(T /*type*/) {
    using V = VendorType<T>;
    const auto side =
        call.routine == ir::Routine::trsm_lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER;
    const V one = std::bit_cast<V>(T{1});
    check(AFX_FORM(trsm, trsm)(handle_, CUBLAS_SIDE_LEFT, side, flag(call.op), CUBLAS_DIAG_NON_UNIT,
                               call.m, call.n, &one, static_cast<const V*>(a), call.m,
                               static_cast<V*>(b), call.m));
  });
}

} // namespace afx::cuda
