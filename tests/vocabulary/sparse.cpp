#include "vocabulary/reference.hpp"

#include <numbers>

namespace afx::test::vocabulary {
namespace {

template <class T> Matrix<T> with_gaps(int64_t rows, int64_t columns, unsigned seed) {
  return where(sample({rows, columns}, seed + 9) > 0.6, sample<T>({rows, columns}, seed), 0);
}

TEMPLATE_TEST_CASE("sparse products, triangles and systems agree with dense ones", "[vocabulary]",
                   float, c128) {
  using T = TestType;
  const Matrix<T> a = with_gaps<T>(12, 9, 1);
  const Matrix<T> b = with_gaps<T>(9, 12, 2);
  const Matrix<T> c = with_gaps<T>(12, 12, 3) + 3 * eye<T>(12);
  const Matrix<T> y = sample<T>({12, 3});
  const Sparse<T> s = sparse(a);
  const Sparse<T> t = sparse(b);
  const Sparse<T> u = sparse(c);
  const Sparse<T> nothing = sparse(Matrix<T>(zeros<T>({9, 4})));
  compare(
      {{"a", a}, {"b", b}, {"c", c}, {"y", y}},
      {AS_IN("a @ b", (s * t).to_dense()), AS_IN("a.T @ b.conj().T", (s.t() * t.h()).to_dense()),
       AS_IN("a[:, :4] * 0", (s * nothing).to_dense()),
       AS_IN("a * b.T", multiply(s, t.t()).to_dense()),
       AS_IN("a * b[:, 0]", multiply(s, Array<T>(b(slice(), 0))).to_dense()),
       AS_IN("np.tril(a, -1)", tril(s, -1).to_dense()),
       AS_IN("np.triu(a.T, 2)", triu(s.t(), 2).to_dense()),
       AS_IN("linalg.solve_triangular(c, y, lower=True)", solve_triangular(u, y, Triangle::lower)),
       AS_IN("linalg.solve_triangular(c, y[:, 1])",
             solve_triangular(u, y(slice(), 1), Triangle::upper)),
       AS_IN("linalg.solve_triangular(c.conj().T, y)",
             solve_triangular(tril(u).h(), y, Triangle::upper))});
  CHECK_FAILS(ShapeError, s * s, "(12, 9)");
  CHECK_FAILS(LinalgError, solve_triangular(tril(u, -1), y, Triangle::lower).to_vector(),
              "singular");
}

TEMPLATE_TEST_CASE("iterative solvers agree with direct ones, or say that they failed",
                   "[vocabulary]", double, c128) {
  using T = TestType;
  constexpr int64_t n = 60;
  const Matrix<T> general =
      with_gaps<T>(n, n, 1) + diag(Vector<T>(cast<T>(linspace<double>(4, 40, n))));
  const Matrix<T> hermitian = general + general.h();
  const Vector<T> b = sample<T>({n}, 2);
  const Sparse<T> s = sparse(hermitian);
  const Vector<T> scales = diagonal(general);
  const auto jacobi = [&](const Vector<T>& v) { return divide(v, scales); };
  const auto product = [&](const Vector<T>& v) { return hermitian * v; };
  compare(
      {{"g", general}, {"h", hermitian}, {"b", b}},
      {AS_IN("linalg.solve(h, b)", cg(s, b, {.rtol = 1e-12})),
       AS_IN("linalg.solve(h, b)",
             cg(product, b, {.rtol = 1e-12, .x0 = b, .preconditioner = jacobi})),
       AS_IN("b * 0", cg(s, b * 0)),
       AS_IN("linalg.solve(h, b)", cg(s, b * 1e200, {.rtol = 1e-12}) / 1e200),
       AS_IN("linalg.solve(g, b)", gmres(sparse(general), b, {.rtol = 1e-12, .restart = 7})),
       AS_IN("linalg.solve(g, b)", gmres(general, b, {.rtol = 1e-12, .preconditioner = jacobi})),
       AS_IN("b", gmres(eye<T>(n), b)), AS_IN("linalg.eigvalsh(-h)[:4]", std::get<0>(eigsh(-s, 4))),
       AS_IN("linalg.eigvalsh(h)[:3]",
             std::get<0>(eigsh<T>(product, n, 3, {.which = Eigenvalues::smallest}))),
       AS_IN("np.ones(3)", std::get<0>(eigsh(eye<T>(n), 3)))},
      1e5);
  const auto [values, vectors] = eigsh(s, 2);
  CHECK_VALUES(hermitian * vectors, vectors * diag(values), 1e-9);

  CHECK_FAILS(LinalgError, cg(s, b, {.maxiter = 2}), "cg", "converge");
  CHECK_FAILS(LinalgError, cg(s, b * nan), "cg");
  CHECK_FAILS(LinalgError, gmres(Matrix<T>(zeros<T>({n, n})), b), "gmres");
  CHECK_FAILS(LinalgError, eigsh(s, 4, {.maxiter = 5}), "eigsh", "converge");
  const auto [x, report] = gmres(s, b, {.maxiter = 3}, with_status);
  CHECK((!report.converged && report.iterations == 3));
  CHECK_VALUES(norm(b - hermitian * x) / norm(b), {report.residual}, 1e-9);
}

TEST_CASE("eigsh finds every copy of a repeated eigenvalue", "[vocabulary]") {
  const Matrix<double> shift = roll(eye<double>(40), 1, 0);
  const Matrix<double> rings = kron(eye<double>(3), 2 * eye<double>(40) - shift - shift.t());
  const double next = 2 - 2 * std::cos(std::numbers::pi / 20);
  CHECK_VALUES(std::get<0>(eigsh(sparse(rings), 5, {.which = Eigenvalues::smallest})),
               {0, 0, 0, next, next}, 1e-12);
  CHECK_VALUES(std::get<0>(eigsh(sparse(cast<float>(rings)), 3)), {4, 4, 4}, 1e-5);
}

} // namespace
} // namespace afx::test::vocabulary
