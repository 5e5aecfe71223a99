#include "backends/cuda/cublaslt.hpp"

#include "backends/cuda/cublas.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <bit>

namespace afx::cuda {
namespace {

struct LtApi {
  SharedLibrary library{toolkit_library("cublasLt", {12, 13})};

  AFX_IMPORT(cublasLtCreate);
  AFX_IMPORT(cublasLtDestroy);
  AFX_IMPORT(cublasLtGetVersion);
  AFX_IMPORT(cublasLtMatmul);
  AFX_IMPORT(cublasLtMatmulAlgoCheck);
  AFX_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  AFX_IMPORT(cublasLtMatmulDescInit_internal);
  AFX_IMPORT(cublasLtMatmulDescSetAttribute);
  AFX_IMPORT(cublasLtMatmulPreferenceInit_internal);
  AFX_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  AFX_IMPORT(cublasLtMatrixLayoutInit_internal);
  AFX_IMPORT(cublasLtMatrixLayoutSetAttribute);
};

const LtApi& lt() { return runtime::immortal<LtApi>(); }

template <class T>
void set(cublasLtMatmulDescOpaque_t& operation, cublasLtMatmulDescAttributes_t which, T value) {
  check(lt().cublasLtMatmulDescSetAttribute(&operation, which, static_cast<const void*>(&value),
                                            sizeof(T)));
}

template <class T>
void set(cublasLtMatrixLayoutOpaque_t& layout, cublasLtMatrixLayoutAttribute_t which, T value) {
  check(lt().cublasLtMatrixLayoutSetAttribute(&layout, which, &value, sizeof(T)));
}

template <class T>
void set(cublasLtMatmulPreferenceOpaque_t& wishes, cublasLtMatmulPreferenceAttributes_t which,
         T value) {
  check(lt().cublasLtMatmulPreferenceSetAttribute(&wishes, which, &value, sizeof(T)));
}

std::uint32_t alignment_of(const std::byte* start, const ir::MatrixOperand& x, DType type) {
  return 1U << std::countr_zero(std::bit_cast<std::uint64_t>(start) |
                                static_cast<std::uint64_t>(x.stride * size_of(type)) | 16U);
}

bool is_plain(const ir::Gemm& call) {
  return !call.adds_bias && call.arithmetic == ir::Arithmetic::plain;
}

cublasLtMatrixLayoutOpaque_t layout_of(const ir::MatrixOperand& x, DType type, int rows,
                                       int columns, int batch) {
  if (x.op != ir::Transpose::none) std::swap(rows, columns);
  cublasLtMatrixLayoutOpaque_t layout;
  check(lt().cublasLtMatrixLayoutInit_internal(&layout, sizeof layout, data_type(type), rows,
                                               columns, x.leading));
  set(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
  set(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.stride);
  return layout;
}

cublasComputeType_t compute_type_of(const ir::Gemm& call) {
  if (call.arithmetic == ir::Arithmetic::tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  return real_type(call.type) == DType::float32 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F;
}

} // namespace

CublasLt::CublasLt(const Queue& queue) : queue_(queue) {
  const Queue::Entered entered(queue_);
  check(lt().cublasLtCreate(&handle_));
}

CublasLt::~CublasLt() { lt().cublasLtDestroy(handle_); }

std::string CublasLt::version() {
  const std::size_t number = lt().cublasLtGetVersion();
  return fmt::format("cuBLAS {}.{}.{}", number / 10000, number % 10000 / 100, number % 100);
}

CublasLt::Described CublasLt::describe(const ir::Gemm& call, const void* bias) {
  Described d{{},
              layout_of(call.a, call.factor_type(), call.m, call.k, call.batch),
              layout_of(call.b, call.factor_type(), call.k, call.n, call.batch),
              layout_of(call.c, call.result_type(), call.m, call.n, call.batch),
              {}};
  check(lt().cublasLtMatmulDescInit_internal(&d.operation, sizeof d.operation,
                                             compute_type_of(call), data_type(call.type)));
  set(d.operation, CUBLASLT_MATMUL_DESC_TRANSA, flag(call.a.op));
  set(d.operation, CUBLASLT_MATMUL_DESC_TRANSB, flag(call.b.op));
  if (call.adds_bias) {
    set(d.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set(d.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
  }
  return d;
}

std::vector<ir::Algorithm> CublasLt::suggestions(Described& d, Alignments alignments,
                                                 int most) const {
  cublasLtMatmulPreferenceOpaque_t wishes;
  check(lt().cublasLtMatmulPreferenceInit_internal(&wishes, sizeof wishes));
  const auto [a, b, c] = alignments;
  set(wishes, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{workspace_.size()});
  set(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, a);
  set(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, b);
  set(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, c);
  set(wishes, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, c);
  // The other schemes would round the partial sums of a half product.
  set(wishes, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);

  std::vector<cublasLtMatmulHeuristicResult_t> results(most);
  int found = 0;
  const cublasStatus_t status = lt().cublasLtMatmulAlgoGetHeuristic(
      handle_, &d.operation, &d.a, &d.b, &d.c, &d.c, &wishes, most, results.data(), &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return {};
  check(status);
  std::vector<ir::Algorithm> best;
  for (const auto& result : std::span(results).first(found))
    if (result.state == CUBLAS_STATUS_SUCCESS)
      best.push_back(std::bit_cast<ir::Algorithm>(result.algo));
  return best;
}

std::vector<ir::Algorithm> CublasLt::algorithms(const ir::Gemm& call) const {
  const Queue::Entered entered(queue_);
  Described d = describe(call, nullptr);
  return suggestions(d, {16, 16, 16}, 8);
}

CublasLt::Described CublasLt::prepare(const ir::Gemm& call, const void* bias,
                                      Alignments alignments) const {
  Described d = describe(call, bias);
  const auto named = std::bit_cast<cublasLtMatmulAlgo_t>(call.algorithm);
  cublasLtMatmulHeuristicResult_t needs{};
  if (call.algorithm != ir::Algorithm{} && alignments == Alignments{16, 16, 16} &&
      lt().cublasLtMatmulAlgoCheck(handle_, &d.operation, &d.a, &d.b, &d.c, &d.c, &named, &needs) ==
          CUBLAS_STATUS_SUCCESS &&
      needs.workspaceSize <= workspace_.size()) {
    d.algorithm = named;
  } else if (!is_plain(call)) {
    const std::vector<ir::Algorithm> best = suggestions(d, alignments, 1);
    if (!best.empty()) d.algorithm = std::bit_cast<cublasLtMatmulAlgo_t>(best[0]);
    // TF32 is only a permission, so plain cuBLAS may do without it.
    else if (call.adds_bias || call.arithmetic != ir::Arithmetic::tf32)
      check(CUBLAS_STATUS_NOT_SUPPORTED);
  }
  return d;
}

bool CublasLt::try_gemm(const ir::Gemm& call, const runtime::GemmArguments& x) {
  if (is_plain(call) && call.algorithm == ir::Algorithm{}) return false;
  const Alignments alignments{alignment_of(x.a, call.a, call.factor_type()),
                              alignment_of(x.b, call.b, call.factor_type()),
                              alignment_of(x.c, call.c, call.result_type())};
  const auto words = [](auto... fields) {
    return std::array{static_cast<std::uint64_t>(fields)...};
  };
  const std::pair fields(words(call.type, call.arithmetic, call.adds_bias, call.m, call.n, call.k,
                               call.batch, call.a.op, call.a.leading, call.a.stride, call.b.op,
                               call.b.leading, call.b.stride, call.c.leading, call.c.stride,
                               alignments[0], alignments[1], alignments[2], workspace_.size()),
                         call.algorithm);
  const std::string_view key(reinterpret_cast<const char*>(&fields), sizeof fields);

  const Queue::Entered entered(queue_);
  Described* d = calls_.find(key);
  if (d == nullptr) d = &calls_.insert(key, prepare(call, x.bias, alignments));
  if (!d->algorithm) return false;
  if (call.adds_bias) set(d->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, x.bias);
  check(lt().cublasLtMatmul(handle_, &d->operation, x.alpha.bits.data(), x.a, &d->a, x.b, &d->b,
                            x.beta.bits.data(), x.c, &d->c, x.c, &d->c, &*d->algorithm,
                            workspace_.data(), workspace_.size(), queue_.stream()));
  return true;
}

} // namespace afx::cuda
