#include "backends/cpu/lapack.hpp"

#include "support/number.hpp"
#include "support/text.hpp"

#include <complex>
#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>

#include <cblas.h>
#include <lapacke.h>

#include <algorithm>

namespace afx::cpu {
namespace {

using Arrays = std::span<void* const>;

#define AFX_FORMS(prefix, real, complex)                                                           \
  ir::form_for<T>(prefix##s##real, prefix##d##real, prefix##c##complex, prefix##z##complex)
#define AFX_CBLAS(name) AFX_FORMS(cblas_, name, name)
#define AFX_LAPACK(name) AFX_FORMS(LAPACKE_, name, name)

CBLAS_TRANSPOSE flag(ir::Transpose op) {
  if (op == ir::Transpose::none) return CblasNoTrans;
  return op == ir::Transpose::plain ? CblasTrans : CblasConjTrans;
}

/// CBLAS takes real scalars by value and complex ones by address.
template <class T> auto scalar(const T& number) {
  if constexpr (std::is_floating_point_v<T>) return number;
  else return static_cast<const void*>(&number);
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
  case ir::Blas::gemv:
    // Some OpenBLAS kernels scale y by a zero beta, which would keep a NaN left in a fresh buffer.
    for (int64_t i = 0; beta == T{} && i < m; ++i) c[i * ldc] = T{};
    return AFX_CBLAS(gemv)(CblasColMajor, op, op == CblasNoTrans ? m : k,
                           op == CblasNoTrans ? k : m, scalar(alpha), a, lda, b, ldb, scalar(beta),
                           c, ldc);
  case ir::Blas::syrk:
    return AFX_CBLAS(syrk)(CblasColMajor, CblasLower, op, n, k, scalar(alpha), a, lda, scalar(beta),
                           c, ldc);
  case ir::Blas::herk:
    return AFX_FORMS(cblas_, syrk, herk)(CblasColMajor, CblasLower, op, n, k, std::real(alpha), a,
                                         lda, std::real(beta), c, ldc);
  }
}

template <class T, class Real>
lapack_int geev(int n, T* a, std::complex<Real>* values, T* vectors) {
  const auto solve = [&](auto*... parts) {
    return AFX_LAPACK(geev)(LAPACK_COL_MAJOR, 'N', vectors == nullptr ? 'N' : 'V', n, a, n,
                            parts..., nullptr, n, vectors, n);
  };
  if constexpr (std::is_floating_point_v<T>) {
    std::vector<T> real(n);
    std::vector<T> imag(n);
    const lapack_int info = solve(real.data(), imag.data());
    for (int i = 0; i < n; ++i) values[i] = {real[i], imag[i]};
    return info;
  } else {
    return solve(values);
  }
}

/// Without vectors, `u` and `v` are null.
template <class T, class Real> lapack_int gesvj(int m, int n, T* a, Real* s, T* u, T* v) {
  std::array<Real, 6> report{};
  const bool vectors = u != nullptr;
  const lapack_int info =
      AFX_LAPACK(gesvj)(LAPACK_COL_MAJOR, 'G', vectors ? 'U' : 'N', vectors ? 'V' : 'N', m, n, a, m,
                        s, n, v, n, report.data());
  for (int i = 0; i < n; ++i) s[i] *= report[0];
  if (vectors) std::copy_n(a, int64_t{m} * n, u);
  return info;
}

template <class T> lapack_int run(const ir::Solver& call, Arrays arrays) {
  using Real = decltype(std::real(T{}));
  constexpr int order = LAPACK_COL_MAJOR;
  const int m = call.m;
  const int n = call.n;
  const auto array = [&](int i) { return static_cast<T*>(arrays[i]); };
  const auto reals = [&](int i) { return static_cast<Real*>(arrays[i]); };
  const auto pivots = [&](int i) { return static_cast<lapack_int*>(arrays[i]); };
  T* const a = array(0);

  // The _work forms skip LAPACKE's scan for NaN, which the caller has made.
  switch (call.routine) {
  case ir::Routine::getrf: return AFX_LAPACK(getrf_work)(order, m, n, a, m, pivots(1));
  case ir::Routine::getrs:
    return AFX_LAPACK(getrs_work)(order, static_cast<char>(call.op), m, n, array(1), m, pivots(2),
                                  a, m);
  case ir::Routine::trsm_lower:
  case ir::Routine::trsm_upper:
    AFX_CBLAS(trsm)(CblasColMajor, CblasLeft,
                    call.routine == ir::Routine::trsm_lower ? CblasLower : CblasUpper,
                    flag(call.op), CblasNonUnit, m, n, scalar(T{1}), array(1), m, a, m);
    return 0;
  case ir::Routine::laswp: return AFX_LAPACK(laswp_work)(order, n, a, m, 1, call.k, pivots(1), 1);
  case ir::Routine::potrf: return AFX_LAPACK(potrf_work)(order, 'L', m, a, m);
  case ir::Routine::geqrf: return AFX_LAPACK(geqrf)(order, m, n, a, m, array(1));
  case ir::Routine::orgqr: return AFX_FORMS(LAPACKE_, orgqr, ungqr)(order, m, n, n, a, m, array(1));
  case ir::Routine::gesvd:
    if (!call.vectors)
      return AFX_LAPACK(gesdd)(order, 'N', m, n, a, m, reals(1), nullptr, m, nullptr, n);
    return AFX_LAPACK(gesdd)(order, 'S', m, n, a, m, reals(1), array(2), m, array(3), n);
  case ir::Routine::gesvj:
    return gesvj(m, n, a, reals(1), call.vectors ? array(2) : nullptr,
                 call.vectors ? array(3) : nullptr);
  case ir::Routine::geev:
    return geev(m, a, static_cast<std::complex<Real>*>(arrays[1]),
                call.vectors ? array(2) : nullptr);
  default:
    return AFX_FORMS(LAPACKE_, syevd, heevd)(order, call.vectors ? 'V' : 'N', 'L', m, a, m,
                                             reals(1));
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

  void solve(const ir::Solver& call, Arrays arrays, runtime::Workspace& /*workspace*/) override {
    ir::visit_blas_type(call.type, [&]<class T>(T /*type*/) {
      const lapack_int info = run<T>(call, arrays);
      if (info == LAPACK_WORK_MEMORY_ERROR)
        fail<OutOfMemory>("there is no room for the workspace of {} on a {} by {} matrix",
                          name_of(call.routine), call.m, call.n);
      *static_cast<lapack_int*>(arrays.back()) = info;
    });
  }
};

} // namespace

std::unique_ptr<runtime::Library> open_library() { return std::make_unique<Lapack>(); }

} // namespace afx::cpu
