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
template <class T> auto scalar(const Number& number) {
  if constexpr (std::is_floating_point_v<T>) return number_as<T>(number);
  else return static_cast<const void*>(number.bits.data());
}

template <class T>
void multiply(const ir::Gemm& call, const Number& alpha, const T* a, const T* b, const Number& beta,
              T* c) {
  const auto [m, n, k, lda, ldb, ldc] =
      std::array{call.m, call.n, call.k, call.a.leading, call.b.leading, call.c_leading};
  if (!call.is_matvec)
    return AFX_CBLAS(gemm)(CblasColMajor, flag(call.a.op), flag(call.b.op), m, n, k,
                           scalar<T>(alpha), a, lda, b, ldb, scalar<T>(beta), c, ldc);

  // Some OpenBLAS kernels scale y by a zero beta, which would keep a NaN left in a fresh buffer.
  const bool overwrites = number_as<T>(beta) == T{};
  for (int64_t i = 0; overwrites && i < m; ++i) c[i * ldc] = T{};
  const bool as_stored = call.a.op == ir::Transpose::none;
  AFX_CBLAS(gemv)(CblasColMajor, flag(call.a.op), as_stored ? m : k, as_stored ? k : m,
                  scalar<T>(alpha), a, lda, b, ldb, scalar<T>(beta), c, ldc);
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
    return AFX_LAPACK(getrs_work)(order, 'N', m, n, array(1), m, pivots(2), a, m);
  case ir::Routine::laswp: return AFX_LAPACK(laswp_work)(order, n, a, m, 1, call.k, pivots(1), 1);
  case ir::Routine::potrf: return AFX_LAPACK(potrf_work)(order, 'L', m, a, m);
  case ir::Routine::geqrf: return AFX_LAPACK(geqrf)(order, m, n, a, m, array(1));
  case ir::Routine::orgqr: return AFX_FORMS(LAPACKE_, orgqr, ungqr)(order, m, n, n, a, m, array(1));
  case ir::Routine::gesvd:
    return AFX_LAPACK(gesdd)(order, 'S', m, n, a, m, reals(1), array(2), m, array(3), n);
  default: return AFX_FORMS(LAPACKE_, syevd, heevd)(order, 'V', 'L', m, a, m, reals(1));
  }
}

class Lapack : public runtime::Library {
public:
  void gemm(const ir::Gemm& call, const Number& alpha, const void* a, const void* b,
            const Number& beta, void* c) override {
    ir::visit_blas_type(call.type, [&]<class T>(T /*type*/) {
      multiply(call, alpha, static_cast<const T*>(a), static_cast<const T*>(b), beta,
               static_cast<T*>(c));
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
