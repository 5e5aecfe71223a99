#include "backends/cuda/cublas.hpp"

#include "runtime/lock.hpp"
#include "support/text.hpp"

namespace afx::cuda {
namespace {

struct Api {
  SharedLibrary library{toolkit_library("cublas", CUBLAS_VER_MAJOR)};

  AFX_IMPORT(cublasCreate);
  AFX_IMPORT(cublasDestroy);
  AFX_IMPORT(cublasSetStream);
  AFX_IMPORT(cublasGetStatusString);
  AFX_IMPORT(cublasSgemm);
  AFX_IMPORT(cublasDgemm);
  AFX_IMPORT(cublasCgemm);
  AFX_IMPORT(cublasZgemm);
  AFX_IMPORT(cublasSgemv);
  AFX_IMPORT(cublasDgemv);
  AFX_IMPORT(cublasCgemv);
  AFX_IMPORT(cublasZgemv);
};

const Api& api() { return runtime::immortal<Api>(); }

#define AFX_CUBLAS(name)                                                                           \
  ir::form_for<T>(api().cublasS##name, api().cublasD##name, api().cublasC##name,                   \
                  api().cublasZ##name)

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED)
    throw OutOfMemory("there is no room on the GPU for cuBLAS");
  if (status != CUBLAS_STATUS_SUCCESS)
    fail<DeviceError>("cuBLAS failed: {}", api().cublasGetStatusString(status));
}

cublasOperation_t flag(ir::Transpose op) {
  if (op == ir::Transpose::none) return CUBLAS_OP_N;
  return op == ir::Transpose::plain ? CUBLAS_OP_T : CUBLAS_OP_C;
}

} // namespace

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
    std::array<V, 2> scalars{};
    std::memcpy(&scalars.front(), alpha.bits.data(), sizeof(V));
    std::memcpy(&scalars.back(), beta.bits.data(), sizeof(V));
    const auto* left = static_cast<const V*>(a);
    const auto* right = static_cast<const V*>(b);
    const bool as_stored = call.a.op == ir::Transpose::none;
    if (call.is_matvec)
      check(AFX_CUBLAS(gemv)(handle_, flag(call.a.op), as_stored ? call.m : call.k,
                             as_stored ? call.k : call.m, &scalars.front(), left, call.a.leading,
                             right, call.b.leading, &scalars.back(), static_cast<V*>(c),
                             call.c_leading));
    else
      check(AFX_CUBLAS(gemm)(handle_, flag(call.a.op), flag(call.b.op), call.m, call.n, call.k,
                             &scalars.front(), left, call.a.leading, right, call.b.leading,
                             &scalars.back(), static_cast<V*>(c), call.c_leading));
  });
}

} // namespace afx::cuda
