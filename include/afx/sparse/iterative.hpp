#pragma once

// Solvers that only multiply by their matrix. A failure to converge is a LinalgError, unless
// with_status asks for a report.

#include <afx/ops/rearrange.hpp>
#include <afx/sparse/arithmetic.hpp>

#include <memory>

namespace afx {

namespace detail {

class Operator {
public:
  virtual ~Operator() = default;
  virtual Value operator()(Value x) const = 0;
};

template <class A, class T>
concept OperatorOn =
    MatrixLike<A> || std::same_as<A, Sparse<T>> || std::invocable<A&, const Vector<T>&>;

template <class T, class A> class OperatorOf final : public Operator {
public:
  explicit OperatorOf(const A& a) : a_(a) {}

  Value operator()(Value x) const override {
    const auto v = detail::like<Vector<T>>(std::move(x));
    if constexpr (ArrayLike<A> || std::same_as<A, Sparse<T>>)
      return detail::value_of(Array<T>(afx::matmul(a_, v)));
    else return detail::value_of(Array<T>(a_(v)));
  }

private:
  mutable A a_;
};

/// A matrix, dense or sparse, or a function from a Vector to a Vector; or nothing.
template <class T> struct AnyOperator {
  AnyOperator() = default;
  template <OperatorOn<T> A> AnyOperator(const A& a) : own(new OperatorOf<T, std::decay_t<A>>(a)) {}

  std::shared_ptr<const Operator> own;
};

} // namespace detail

/// It stops once `norm(b - A * x) <= max(rtol * norm(b), atol)`.
template <Element T> struct Krylov {
  double rtol = 1e-5;
  double atol = 0;
  std::int64_t maxiter = 0;  ///< Products with A; by default 10 n.
  std::int64_t restart = 20; ///< For gmres: the vectors that it keeps.
  detail::AnyArray x0 = {};
  detail::AnyOperator<T> preconditioner = {}; ///< About the inverse of A.
};

enum class Eigenvalues : std::uint8_t { largest_magnitude, largest, smallest };

struct Lanczos {
  Eigenvalues which = Eigenvalues::largest_magnitude;
  /// Of each residual, relative to the greatest magnitude; by default 64 times the type's epsilon.
  double tol = 0;
  std::int64_t maxiter = 0; ///< Products with A; by default 100 n.
  std::int64_t ncv = 0;     ///< The vectors that it keeps; by default 2 k + 1, and at least 20.
};

struct Convergence {
  bool converged;
  std::int64_t iterations;
  double residual; ///< Relative, and of the result itself.
};

namespace detail {

struct System {
  const Operator& a;
  const Operator* preconditioner;
  Value b;
  Value x0;
  double rtol;
  double atol;
  std::int64_t maxiter;
  std::int64_t restart;
  bool reports;
};

struct Iterated {
  Outcome results;
  Convergence report;
};

Iterated by_conjugate_gradients(const System& system);
Iterated by_minimal_residuals(const System& system);
Iterated by_lanczos(const Operator& a, DType type, const Shape& shape, Device device,
                    std::int64_t k, const Lanczos& how, bool reports);

template <class T>
concept Solvable = Element<T> && solver_type(dtype_of<T>) == dtype_of<T>;

template <auto Solver, bool Reports, class A, class T, Kind K>
auto iterated(const A& a, const BasicArray<T, K>& b, const Krylov<T>& how) {
  const OperatorOf<T, std::decay_t<A>> own(a);
  const auto [results, report] =
      Solver({own, how.preconditioner.own.get(), detail::value_of(b), how.x0.value, how.rtol,
              how.atol, how.maxiter, how.restart, Reports});
  if constexpr (Reports) return std::pair(detail::like<T, K>(results[0]), report);
  else return detail::like<T, K>(results[0]);
}

template <class T, bool Reports, class A>
auto eigenpairs(const A& a, const Shape& shape, Device device, std::int64_t k, const Lanczos& how) {
  const auto [results, report] =
      by_lanczos(OperatorOf<T, std::decay_t<A>>(a), dtype_of<T>, shape, device, k, how, Reports);
  const auto values = detail::wrap<real_type(dtype_of<T>), Kind::vector>(results[0]);
  if constexpr (Reports) return std::tuple(values, detail::like<Matrix<T>>(results[1]), report);
  else return std::tuple(values, detail::like<Matrix<T>>(results[1]));
}

} // namespace detail

// A is a matrix, dense or sparse, or a function from a Vector to a Vector.
#define AFX_ITERATIVE(name, solver)                                                                \
  template <detail::Solvable T, detail::Kind K, detail::OperatorOn<T> A, detail::StatusOr... Os>   \
  auto name(const A& a, const BasicArray<T, K>& b,                                                 \
            const Krylov<std::type_identity_t<T>>& how = {}, Os... /*with_status*/) {              \
    return detail::iterated<detail::solver, (sizeof...(Os) > 0)>(a, b, how);                       \
  }

/// Conjugate gradients, for a Hermitian, positive definite A.
AFX_ITERATIVE(cg, by_conjugate_gradients)
/// Restarted GMRES, for any square A.
AFX_ITERATIVE(gmres, by_minimal_residuals)

#undef AFX_ITERATIVE

/// `auto [values, vectors] = eigsh(A, k)`: k eigenvalues of a Hermitian matrix, rising, and their
/// vectors as columns.
template <class A, detail::StatusOr... Os>
  requires detail::Solvable<typename A::value_type> && detail::OperatorOn<A, typename A::value_type>
auto eigsh(const A& a, std::int64_t k = 6, const Lanczos& how = {}, Os... /*with_status*/) {
  return detail::eigenpairs<typename A::value_type, (sizeof...(Os) > 0)>(a, a.shape(), a.device(),
                                                                         k, how);
}
/// Of a function on vectors of length n, on the default device.
template <detail::Solvable T, std::invocable<const Vector<T>&> F, detail::StatusOr... Os>
auto eigsh(const F& f, std::int64_t n, std::int64_t k, const Lanczos& how = {},
           Os... /*with_status*/) {
  return detail::eigenpairs<T, (sizeof...(Os) > 0)>(f, {n, n}, default_device(), k, how);
}

} // namespace afx
