#include "backends/cuda/cusparse.hpp"

#include "backends/cuda/cublas.hpp"
#include "runtime/lock.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <climits>

namespace afx::cuda {
namespace {

/// SpMM lays its columns along a grid axis of 65535 blocks. Past that it computes nothing, and
/// reports success. How many columns a block takes depends on the algorithm, so this allows for
/// one.
constexpr int64_t most_columns = 65535 / 128 * 128;

struct SparseApi {
  SharedLibrary library{toolkit_library("cusparse", {12, 12})};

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
  AFX_IMPORT(cusparseCreateCsr);
  AFX_IMPORT(cusparseSpMatSetAttribute);
  AFX_IMPORT(cusparseSpMatGetSize);
  AFX_IMPORT(cusparseCsrSetPointers);
  AFX_IMPORT(cusparseSpSV_createDescr);
  AFX_IMPORT(cusparseSpSV_destroyDescr);
  AFX_IMPORT(cusparseSpSV_bufferSize);
  AFX_IMPORT(cusparseSpSV_analysis);
  AFX_IMPORT(cusparseSpSV_solve);
  AFX_IMPORT(cusparseSpSM_createDescr);
  AFX_IMPORT(cusparseSpSM_destroyDescr);
  AFX_IMPORT(cusparseSpSM_bufferSize);
  AFX_IMPORT(cusparseSpSM_analysis);
  AFX_IMPORT(cusparseSpSM_solve);
  AFX_IMPORT(cusparseSpGEMM_createDescr);
  AFX_IMPORT(cusparseSpGEMM_destroyDescr);
  AFX_IMPORT(cusparseSpGEMM_workEstimation);
  AFX_IMPORT(cusparseSpGEMM_compute);
  AFX_IMPORT(cusparseSpGEMM_copy);
};

const SparseApi& sparse() { return runtime::immortal<SparseApi>(); }

void check_sparse(cusparseStatus_t status) {
  if (status != CUSPARSE_STATUS_SUCCESS)
    fail_in_library("cuSPARSE", sparse().cusparseGetErrorString(status),
                    status == CUSPARSE_STATUS_ALLOC_FAILED ||
                        status == CUSPARSE_STATUS_INSUFFICIENT_RESOURCES);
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

auto matrix_of(int rows, int columns, int entries, const runtime::SparseArrays& x, DType type) {
  return described(sparse().cusparseCreateCsr, sparse().cusparseDestroySpMat, rows, columns,
                   entries, const_cast<void*>(x.offsets), const_cast<void*>(x.columns),
                   const_cast<void*>(x.values), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                   CUSPARSE_INDEX_BASE_ZERO, data_type(type));
}

void* reserved(runtime::Workspace& workspace, std::size_t bytes) {
  return workspace.reserve(std::max<int64_t>(static_cast<int64_t>(bytes), 1));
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

void Cusparse::multiply(const ir::SparseGemm& call, const runtime::SparseFactors& factors,
                        runtime::Workspace& workspace) const {
  using enum ir::SparseGemm::Gives;
  const Queue::Entered entered(queue_);
  const SparseApi& api = sparse();
  const auto place_for = [&](ir::SparseGemm::Gives part, int64_t bytes) {
    return call.gives == part ? factors.result : reserved(workspace, bytes);
  };
  void* const starts = place_for(offsets, 4 * (int64_t{call.rows} + 1));
  const auto a = matrix_of(call.rows, call.inner, call.left_entries, factors.left, call.type);
  const auto b = matrix_of(call.inner, call.columns, call.right_entries, factors.right, call.type);
  const auto c = matrix_of(call.rows, call.columns, 0, {starts, nullptr, nullptr}, call.type);
  const auto progress = described(api.cusparseSpGEMM_createDescr, api.cusparseSpGEMM_destroyDescr);
  alignas(16) const auto one = cast_number(1, call.type).bits;
  alignas(16) const decltype(one) zero{};
  const auto run = [&](auto stage, auto... memory) {
    check_sparse(stage(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE,
                       one.data(), a.get(), b.get(), zero.data(), c.get(), data_type(call.type),
                       CUSPARSE_SPGEMM_DEFAULT, progress.get(), memory...));
  };
  for (const auto stage : {api.cusparseSpGEMM_workEstimation, api.cusparseSpGEMM_compute}) {
    std::size_t bytes = 0;
    run(stage, &bytes, nullptr);
    run(stage, &bytes, reserved(workspace, bytes));
  }
  int64_t rows = 0;
  int64_t width = 0;
  int64_t entries = 0;
  check_sparse(api.cusparseSpMatGetSize(c.get(), &rows, &width, &entries));
  if (entries >= INT_MAX) fail<ShapeError>("matmul: {} entries are more than 2^31 - 2", entries);
  check_sparse(api.cusparseCsrSetPointers(c.get(), starts, place_for(columns, 4 * entries),
                                          place_for(values, size_of(call.type) * entries)));
  run(api.cusparseSpGEMM_copy);
}

void Cusparse::solve(const ir::SparseSolve& call, const runtime::SparseArrays& matrix,
                     const void* b, void* x, runtime::Workspace& workspace) const {
  const Queue::Entered entered(queue_);
  const SparseApi& api = sparse();
  const cudaDataType type = data_type(call.type);
  const auto s = matrix_of(call.rows, call.rows, call.entries, matrix, call.type);
  cusparseFillMode_t triangle = call.is_lower ? CUSPARSE_FILL_MODE_LOWER : CUSPARSE_FILL_MODE_UPPER;
  check_sparse(
      api.cusparseSpMatSetAttribute(s.get(), CUSPARSE_SPMAT_FILL_MODE, &triangle, sizeof triangle));
  alignas(16) const auto one = cast_number(1, call.type).bits;
  const cusparseOperation_t op =
      operation_of(call.is_transposed ? ir::Transpose::plain : ir::Transpose::none);
  const auto run = [&](auto measure, auto analyse, auto substitute, auto... arguments) {
    std::size_t bytes = 0;
    check_sparse(measure(handle_, op, arguments..., &bytes));
    check_sparse(analyse(handle_, op, arguments..., reserved(workspace, bytes)));
    check_sparse(substitute(handle_, op, arguments...));
  };

  if (call.width == 1) {
    const auto vector = [&](const void* data) {
      return described(api.cusparseCreateDnVec, api.cusparseDestroyDnVec, call.rows,
                       const_cast<void*>(data), type);
    };
    return run(api.cusparseSpSV_bufferSize, api.cusparseSpSV_analysis, api.cusparseSpSV_solve,
               one.data(), s.get(), vector(b).get(), vector(x).get(), type,
               CUSPARSE_SPSV_ALG_DEFAULT,
               described(api.cusparseSpSV_createDescr, api.cusparseSpSV_destroyDescr).get());
  }
  for (int64_t first = 0; first < call.width; first += most_columns) {
    const auto table = [&](const void* data) {
      return described(api.cusparseCreateDnMat, api.cusparseDestroyDnMat, call.rows,
                       std::min(most_columns, call.width - first), call.width,
                       static_cast<std::byte*>(const_cast<void*>(data)) +
                           first * size_of(call.type),
                       type, CUSPARSE_ORDER_ROW);
    };
    run(api.cusparseSpSM_bufferSize, api.cusparseSpSM_analysis, api.cusparseSpSM_solve,
        CUSPARSE_OPERATION_NON_TRANSPOSE, one.data(), s.get(), table(b).get(), table(x).get(), type,
        CUSPARSE_SPSM_ALG_DEFAULT,
        described(api.cusparseSpSM_createDescr, api.cusparseSpSM_destroyDescr).get());
  }
}

} // namespace afx::cuda
