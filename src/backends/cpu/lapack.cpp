#include "backends/cpu/lapack.hpp"

#include "backends/cpu/openblas.hpp"
#include "backends/cpu/solvers.hpp"
#include "support/number.hpp"

#include <algorithm>
#include <vector>

namespace afx::cpu {
namespace {

/// OpenBLAS may scale the vector by alpha, and so leave the range where the result does not. So its
/// sums are scaled here, a block of them at a time.
template <class T>
void multiply_by_vector(const ir::Gemm& call, T alpha, const T* a, const T* x, T beta, T* y) {
  const bool is_plain = call.a.op == ir::Transpose::none;
  const int64_t step = call.c.leading;
  const auto add_rows = [&](int64_t first, int count, T* to, int increment) {
    AFX_CBLAS(gemv)(CblasColMajor, flag(call.a.op), is_plain ? count : call.k,
                    is_plain ? call.k : count, scalar(T{1}),
                    a + first * (is_plain ? 1 : call.a.leading), call.a.leading, x, call.b.leading,
                    scalar(T{1}), to, increment);
  };
  if (alpha == T{1} && beta == T{}) {
    for (int64_t i = 0; i < call.m; ++i) y[i * step] = T{};
    return add_rows(0, call.m, y, call.c.leading);
  }
  constexpr int64_t block = mebibyte / sizeof(T);
  thread_local std::vector<T> sums;
  for (int64_t first = 0; first < call.m; first += block) {
    sums.assign(std::min(block, call.m - first), T{});
    add_rows(first, count_of(sums), sums.data(), 1);
    for (T* to = y + first * step; const T sum : sums) {
      *to = beta == T{} ? alpha * sum : alpha * sum + beta * *to;
      to += step;
    }
  }
}

template <class T>
void multiply(const ir::Gemm& call, T alpha, const T* a, const T* b, T beta, T* c) {
  const auto [m, n, k, lda, ldb, ldc] =
      std::array{call.m, call.n, call.k, call.a.leading, call.b.leading, call.c.leading};
  const CBLAS_TRANSPOSE op = flag(call.a.op);
  switch (call.routine) {
  case ir::Blas::gemm:
    for (int i = 0; i < call.batch; ++i)
      AFX_CBLAS(gemm)(CblasColMajor, op, flag(call.b.op), m, n, k, scalar(alpha),
                      a + i * call.a.stride, lda, b + i * call.b.stride, ldb, scalar(beta),
                      c + i * call.c.stride, ldc);
    return;
  case ir::Blas::gemv: return multiply_by_vector(call, alpha, a, b, beta, c);
  case ir::Blas::syrk:
    return AFX_CBLAS(syrk)(CblasColMajor, CblasLower, op, n, k, scalar(alpha), a, lda, scalar(beta),
                           c, ldc);
  case ir::Blas::herk:
    return AFX_FORMS(cblas_, syrk, herk)(CblasColMajor, CblasLower, op, n, k, std::real(alpha), a,
                                         lda, std::real(beta), c, ldc);
  }
}

class Lapack : public runtime::Library {
public:
  std::string version() const override {
    const std::string settings = openblas_get_config(); // "OpenBLAS 0.3.21 DYNAMIC_ARCH ..."
    return settings.substr(0, settings.find(' ', settings.find(' ') + 1));
  }

  void gemm(const ir::Gemm& call, const runtime::GemmArguments& x) override {
    ir::visit_blas_type(call.type, [&]<class T>(T /*type*/) {
      multiply(call, number_as<T>(x.alpha), reinterpret_cast<const T*>(x.a),
               reinterpret_cast<const T*>(x.b), number_as<T>(x.beta), reinterpret_cast<T*>(x.c));
    });
  }

  void solve(const ir::Solver& call, std::span<void* const> arrays,
             runtime::Workspace& workspace) override {
    run_solver(call, arrays, workspace);
  }
};

} // namespace

std::unique_ptr<runtime::Library> open_library() { return std::make_unique<Lapack>(); }

} // namespace afx::cpu
