#include "linalg/reference.hpp"

namespace afx::test {
namespace {

TEST_CASE("packed factors are SciPy's, and are checked when they come back", "[linalg]") {
  const auto [packed, pivots] = lu_factor(Matrix<double>{{1, 2}, {4, 4}});
  CHECK_VALUES(packed, {4, 4, 0.25, 1});
  CHECK_VALUES(pivots, {1, 1});
  const Vector<double> b{5, 12};
  const Vector<double> x = lu_solve(packed, pivots, b);
  const Stats cost = cost_of([&] { CHECK_VALUES(x, {1, 2}); });
  CHECK((cost.library_calls == 1 && cost.copies == 0));

  CHECK_FAILS(IndexError, check(lu_solve(packed, Vector<int>{1, 7}, b)), "lu_solve", "7");
  CHECK_FAILS(ShapeError, lu_solve(packed, Vector<int>{1}, b), "lu_solve", "(1,)");
  CHECK_FAILS(LinalgError, check(lu_solve(packed / 0, pivots, b)), "lu_solve", "not finite");
  CHECK_FAILS(LinalgError, check(lu_solve(lu_factor(Matrix<double>{{2, 4}, {1, 2}}), b)),
              "lu_solve", "pivot 2");
}

TEST_CASE("a triangular solver reads one triangle", "[linalg]") {
  const Vector<double> b{2, 7};
  CHECK_VALUES(solve_triangular(Matrix<double>{{2, nan}, {1, 3}}, b, Triangle::lower), {1, 2});
  CHECK_VALUES(solve_triangular(Matrix<double>{{2, 4}, {inf, 7}}, b, Triangle::upper), {-1, 1});
  CHECK_VALUES(cho_solve(Matrix<double>{{2, nan}, {1, 1}}, b), {-2.5, 6});
  CHECK_FAILS(LinalgError,
              check(solve_triangular(Matrix<double>{{2, 0}, {1, 0}}, b, Triangle::lower)),
              "solve_triangular", "pivot 2");
  CHECK_FAILS(LinalgError, check(cho_solve(Matrix<double>{{2, 0}, {nan, 1}}, b)), "cho_solve",
              "not finite");
  CHECK_VALUES(b, {2, 7});
}

TEMPLATE_TEST_CASE("the pseudo-inverse meets Penrose's conditions", "[linalg]", float, c128) {
  using T = TestType;
  const Shape shape = GENERATE(Shape{12, 5}, Shape{5, 12}, Shape{0, 3}, Shape{3, 0});
  const Matrix<T> a =
      uploaded<T>(host(sample<T>({shape[0], 3}, 1)) * host(sample<T>({3, shape[1]}, 2)));
  const HostMatrix ha = host(a);
  const HostMatrix p = host(pinv(a));
  const double tolerance = 1000 * epsilon<T>;
  CHECK_VALUES((ha * p * ha).data, ha.data, tolerance);
  CHECK_VALUES((p * ha * p).data, p.data, tolerance);
  CHECK_VALUES((ha * p).h().data, (ha * p).data, tolerance);
  CHECK_VALUES((p * ha).h().data, (p * ha).data, tolerance);
  CHECK(matrix_rank(a).item() == (a.size() == 0 ? 0 : 3));

  const Matrix<T> b = sample<T>({shape[0], 2}, 3);
  CHECK_VALUES(lstsq(a, b), (p * host(b)).data, tolerance);
}

TEST_CASE("least squares", "[linalg]") {
  CHECK_VALUES(lstsq(Matrix<int>{{1, 0}, {1, 1}, {1, 2}}, Vector<int>{6, 0, 0}), {5, -3}, 1e-14);
  CHECK_VALUES(lstsq(Matrix<double>{{1, 1}, {1, 1}}, Vector<double>{1, 3}), {1, 1}, 1e-14);
  CHECK_VALUES(lstsq(zeros<double>({3, 2}), Vector<double>{1, 2, 3}) + 0, {0, 0});

  const Matrix<double> nearly{{1, 0}, {0, 1e-6}};
  CHECK_VALUES(lstsq(nearly, Vector<double>{1, 1}), {1, 1e6}, 1e-14);
  CHECK_VALUES(lstsq(nearly, Vector<double>{1, 1}, 1e-3), {1, 0}, 1e-14);
  CHECK((matrix_rank(nearly).item() == 2 && matrix_rank(nearly, 1e-3).item() == 1));
  CHECK_FAILS(ValueError, pinv(nearly, -1), "pinv", "-1");
  CHECK_FAILS(ShapeError, lstsq(nearly, counting({3})), "lstsq", "(2, 2)", "(3,)");
}

TEST_CASE("a polynomial fit keeps the digits that the normal equations lose", "[linalg]") {
  const int64_t points = GENERATE(21, 100001); // The second is for the route of tall matrices.
  const HostMatrix powers = HostMatrix::of(points, 6, [&](int64_t i, int64_t j) {
    return std::pow(20.0 * static_cast<double>(i) / static_cast<double>(points - 1), j);
  });
  const HostMatrix ones{6, 1, std::vector<c128>(6, 1)};
  CHECK_VALUES(lstsq(uploaded<double>(powers), uploaded<double>(powers * ones)), ones.data, 1e-8);
}

} // namespace
} // namespace afx::test
