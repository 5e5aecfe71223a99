#include "backends/cuda/cusparse.hpp"

#include "backends/cuda/cublas.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

namespace afx::cuda {
namespace {

/// SpMM lays its columns along a grid axis of 65535 blocks. Past that it computes nothing, and
/// reports success. How many columns a block takes depends on the algorithm, so this allows for
/// one.
constexpr int64_t most_columns = 65535 / 128 * 128;

struct SparseApi {
  SharedLibrary library{toolkit_library("cusparse", CUSPARSE_VER_MAJOR)};

  AFX_IMPORT(cusparseCreate);
  AFX_IMPORT(cusparseDestroy);
  AFX_IMPORT(cusparseSetStream);
  AFX_IMPORT(cusparseGetErrorString);
  AFX_IMPORT(cusparseCreateConstCsr);
  AFX_IMPORT(cusparseCreateDnVec);
  AFX_IMPORT(cusparseCreateDnMat);
  AFX_IMPORT(cusparseDestroySpMat);
  AFX_IMPORT(cusparseDestroyDnVec);
  AFX_IMPORT(cusparseDestroyDnMat);
  AFX_IMPORT(cusparseSpMV_bufferSize);
  AFX_IMPORT(cusparseSpMV);
  AFX_IMPORT(cusparseSpMM_bufferSize);
  AFX_IMPORT(cusparseSpMM);
};

const SparseApi& sparse() { return runtime::immortal<SparseApi>(); }

void check_sparse(cusparseStatus_t status) {
  if (status == CUSPARSE_STATUS_ALLOC_FAILED)
    throw OutOfMemory("there is no room on the GPU for cuSPARSE");
  if (status != CUSPARSE_STATUS_SUCCESS)
    fail<DeviceError>("cuSPARSE failed: {}", sparse().cusparseGetErrorString(status));
}

/// A descriptor that destroys itself.
template <class T, class Destroy, class... Parameters, class... Arguments>
auto described(cusparseStatus_t (*create)(T**, Parameters...), Destroy destroy,
               Arguments... arguments) {
  T* made = nullptr;
  check_sparse(create(&made, arguments...));
  return std::unique_ptr<T, Destroy>(made, destroy);
}

cusparseOperation_t operation_of(ir::Transpose op) {
  if (op == ir::Transpose::none) return CUSPARSE_OPERATION_NON_TRANSPOSE;
  return op == ir::Transpose::plain ? CUSPARSE_OPERATION_TRANSPOSE
                                    : CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE;
}

} // namespace

Cusparse::Cusparse(const Queue& queue) : queue_(queue) {
  const Queue::Entered entered(queue_);
  check_sparse(sparse().cusparseCreate(&handle_));
  check_sparse(sparse().cusparseSetStream(handle_, queue_.stream()));
}

Cusparse::~Cusparse() { sparse().cusparseDestroy(handle_); }

void Cusparse::multiply(const ir::SparseProduct& call, const runtime::SparseArguments& x,
                        runtime::Workspace& workspace) const {
  const Queue::Entered entered(queue_);
  const SparseApi& api = sparse();
  const cudaDataType type = data_type(call.type);
  alignas(16) const auto alpha = x.alpha.bits;
  alignas(16) const decltype(alpha) beta{};
  void* const dense = const_cast<void*>(x.dense);
  const auto matrix =
      described(api.cusparseCreateConstCsr, api.cusparseDestroySpMat, call.rows, call.columns,
                call.entries, x.offsets, x.columns, x.values, CUSPARSE_INDEX_32I,
                CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type);
  const auto run = [&](auto measure, auto routine, auto... arguments) {
    std::size_t bytes = 0;
    check_sparse(measure(handle_, operation_of(call.op), arguments..., &bytes));
    void* const memory = bytes > 0 ? workspace.reserve(static_cast<int64_t>(bytes)) : nullptr;
    check_sparse(routine(handle_, operation_of(call.op), arguments..., memory));
  };

  if (call.width == 1) {
    const auto vector = [&](int length, void* data) {
      return described(api.cusparseCreateDnVec, api.cusparseDestroyDnVec, length, data, type);
    };
    return run(api.cusparseSpMV_bufferSize, api.cusparseSpMV, alpha.data(), matrix.get(),
               vector(call.inner(), dense).get(), beta.data(),
               vector(call.height(), x.result).get(), type, CUSPARSE_SPMV_ALG_DEFAULT);
  }
  const auto table = [&](int rows, int columns, int pitch, void* data, int64_t start) {
    return described(api.cusparseCreateDnMat, api.cusparseDestroyDnMat, rows, columns, pitch,
                     static_cast<std::byte*>(data) + start * size_of(call.type), type,
                     CUSPARSE_ORDER_ROW);
  };
  const bool is_flipped = call.order == ir::SparseProduct::Order::by_columns;
  const int inner = call.inner();
  for (int64_t first = 0; first < call.width; first += most_columns) {
    const auto width = static_cast<int>(std::min(most_columns, call.width - first));
    const auto b = is_flipped ? table(width, inner, inner, dense, first * inner)
                              : table(inner, width, call.width, dense, first);
    run(api.cusparseSpMM_bufferSize, api.cusparseSpMM,
        operation_of(is_flipped ? ir::Transpose::plain : ir::Transpose::none), alpha.data(),
        matrix.get(), b.get(), beta.data(),
        table(call.height(), width, call.width, x.result, first).get(), type,
        CUSPARSE_SPMM_ALG_DEFAULT);
  }
}

} // namespace afx::cuda
