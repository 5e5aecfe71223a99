// LAPACKE's plain forms would scan for NaN, which the caller has done, and would trust a query for
// the workspace that can be too small. So these are the _work forms.

#include "backends/cpu/solvers.hpp"

#include "backends/cpu/openblas.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

namespace afx::cpu {
namespace {

/// One call, on arrays of T.
template <class T> class SolverCall {
public:
  SolverCall(const ir::Solver& call, std::span<void* const> arrays, runtime::Workspace& workspace)
      : call_(call), m_(call.m), n_(call.n), arrays_(arrays), workspace_(workspace), a_(array(0)) {}

  lapack_int run() const {
    switch (call_.routine) {
    case ir::Routine::getrf: return AFX_LAPACK(getrf)(order, m_, n_, a_, m_, pivots(1));
    case ir::Routine::getrs:
      return AFX_LAPACK(getrs)(order, static_cast<char>(call_.op), m_, n_, array(1), m_, pivots(2),
                               a_, m_);
    case ir::Routine::trsm_lower:
    case ir::Routine::trsm_upper:
      AFX_CBLAS(trsm)(CblasColMajor, CblasLeft,
                      call_.routine == ir::Routine::trsm_lower ? CblasLower : CblasUpper,
                      flag(call_.op), CblasNonUnit, m_, n_, scalar(T{1}), array(1), m_, a_, m_);
      return 0;
    case ir::Routine::laswp: return AFX_LAPACK(laswp)(order, n_, a_, m_, 1, call_.k, pivots(1), 1);
    case ir::Routine::potrf: return AFX_LAPACK(potrf)(order, 'L', m_, a_, m_);
    case ir::Routine::geqrf:
      return with_workspace([&](T* work, lapack_int size) {
        return AFX_LAPACK(geqrf)(order, m_, n_, a_, m_, array(1), work, size);
      });
    case ir::Routine::orgqr:
      return with_workspace([&](T* work, lapack_int size) {
        return AFX_FORMS(LAPACKE_, orgqr_work, ungqr_work)(order, m_, n_, n_, a_, m_, array(1),
                                                           work, size);
      });
    case ir::Routine::gesvd: return gesdd();
    case ir::Routine::gesvj: return gesvj();
    case ir::Routine::geev: return geev();
    default: return syevd();
    }
  }

private:
  using Real = decltype(std::real(T{}));
  static constexpr bool is_real = std::same_as<T, Real>;
  static constexpr int order = LAPACK_COL_MAJOR;

  T* array(int i) const { return static_cast<T*>(arrays_[i]); }
  T* vectors(int i) const { return call_.vectors ? array(i) : nullptr; }
  Real* reals(int i) const { return static_cast<Real*>(arrays_[i]); }
  lapack_int* pivots(int i) const { return static_cast<lapack_int*>(arrays_[i]); }

  template <class U> U* scratch(int64_t count) const {
    return static_cast<U*>(workspace_.reserve(std::max<int64_t>(count, 1) * int64_t{sizeof(U)}));
  }

  /// A query answers in the element type, and a float may have been rounded down.
  static lapack_int size_from(T answer) {
    const double size = std::ceil(std::nextafter(std::real(answer), Real{INFINITY}));
    return static_cast<lapack_int>(std::min<double>(size, INT_MAX));
  }

  template <class Routine> lapack_int with_workspace(const Routine& routine) const {
    T answer{};
    if (const lapack_int info = routine(&answer, -1); info != 0) return info;
    return routine(scratch<T>(size_from(answer)), size_from(answer));
  }

  lapack_int gesdd() const {
    const int64_t n = n_;
    auto* const integers = scratch<lapack_int>(8 * n);
    const auto solve = [&](auto... more) {
      return with_workspace([&](T* work, lapack_int size) {
        return AFX_LAPACK(gesdd)(order, call_.vectors ? 'S' : 'N', m_, n_, a_, m_, reals(1),
                                 vectors(2), m_, vectors(3), n_, work, size, more..., integers);
      });
    };
    if constexpr (is_real) return solve();
    else // A matrix more than twice as tall as wide is reduced to a square first.
      return solve(scratch<Real>(call_.vectors ? 7 * n * (n + 1) : 7 * n));
  }

  lapack_int gesvj() const {
    const auto size = static_cast<lapack_int>(std::max<int64_t>(int64_t{m_} + n_, 6));
    T* const work = scratch<T>(size);
    const auto solve = [&](auto... more) {
      return AFX_LAPACK(gesvj)(order, 'G', call_.vectors ? 'U' : 'N', call_.vectors ? 'V' : 'N', m_,
                               n_, a_, m_, reals(1), n_, vectors(3), n_, work, size, more...);
    };
    Real* report = nullptr;
    lapack_int info = 0;
    if constexpr (is_real) {
      report = work;
      info = solve();
    } else {
      report = scratch<Real>(size);
      info = solve(report, size);
    }
    for (Real& value : std::span(reals(1), n_)) value *= report[0];
    if (call_.vectors) std::copy_n(a_, int64_t{m_} * n_, array(2));
    return info;
  }

  lapack_int geev() const {
    auto* const values = static_cast<std::complex<Real>*>(arrays_[1]);
    Real* const parts = scratch<Real>(2 * int64_t{n_});
    const char job = call_.vectors ? 'V' : 'N';
    const lapack_int info = with_workspace([&](T* work, lapack_int size) {
      if constexpr (is_real)
        return AFX_LAPACK(geev)(order, 'N', job, n_, a_, n_, parts, parts + n_, nullptr, n_,
                                vectors(2), n_, work, size);
      else
        return AFX_LAPACK(geev)(order, 'N', job, n_, a_, n_, values, nullptr, n_, vectors(2), n_,
                                work, size, parts);
    });
    if constexpr (is_real)
      for (int i = 0; i < n_; ++i) values[i] = {parts[i], parts[n_ + i]};
    return info;
  }

  lapack_int syevd() const {
    const int64_t n = n_;
    const auto integer_count = static_cast<lapack_int>(5 * n + 3);
    auto* const integers = scratch<lapack_int>(integer_count);
    const auto solve = [&](auto... more) {
      return with_workspace([&](T* work, lapack_int size) {
        return AFX_FORMS(LAPACKE_, syevd_work, heevd_work)(order, call_.vectors ? 'V' : 'N', 'L',
                                                           n_, a_, n_, reals(1), work, size,
                                                           more..., integers, integer_count);
      });
    };
    const auto real_count = static_cast<lapack_int>(call_.vectors ? 2 * n * n + 5 * n + 1 : n);
    if constexpr (is_real) return solve();
    else return solve(scratch<Real>(real_count), real_count);
  }

  const ir::Solver& call_;
  int m_;
  int n_;
  std::span<void* const> arrays_;
  runtime::Workspace& workspace_;
  T* a_;
};

} // namespace

void run_solver(const ir::Solver& call, std::span<void* const> arrays,
                runtime::Workspace& workspace) {
  ir::visit_blas_type(call.type, [&]<class T>(T /*type*/) {
    const lapack_int info = SolverCall<T>(call, arrays, workspace).run();
    if (info < 0)
      fail<DeviceError>("LAPACK's {} refused its argument {} for a {} by {} matrix",
                        name_of(call.routine), -info, call.m, call.n);
    *static_cast<lapack_int*>(arrays.back()) = info;
  });
}

} // namespace afx::cpu
