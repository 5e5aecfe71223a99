#include "linalg/reference.hpp"

namespace afx::test {
namespace {

TEST_CASE("matrix norms and condition numbers", "[linalg]") {
  const Matrix<int> a{{3, 0}, {-4, 5}}; // Its singular values are the roots of 45 and 5.
  CHECK_VALUES(matrix_norm(a), {std::sqrt(50)}, 1e-14);
  CHECK_VALUES(matrix_norm(a, Norm::one), {7});
  CHECK_VALUES(matrix_norm(a, Norm::infinity), {9});
  CHECK_VALUES(matrix_norm(a, Norm::two), {std::sqrt(45)}, 1e-14);
  CHECK_VALUES(matrix_norm(a, Norm::nuclear), {std::sqrt(80)}, 1e-14);
  CHECK_VALUES(cond(a), {3}, 1e-14);
  CHECK_VALUES(cond(a, Norm::one), {7 * 9 / 15.0}, 1e-14);
  CHECK_VALUES(cond(a, Norm::frobenius), {50 / 15.0}, 1e-14);
  CHECK_VALUES(cond(a, Norm::nuclear), {80 / 15.0}, 1e-14);

  for (const Norm norm : {Norm::frobenius, Norm::one, Norm::infinity, Norm::two, Norm::nuclear}) {
    CHECK_VALUES(cond(Matrix<double>{{1, 0}, {0, 0}}, norm), {inf});
    CHECK_VALUES(cond(Matrix<double>{{0, 0}, {0, 0}}, norm), {inf});
    CHECK_VALUES(matrix_norm(zeros<double>({0, 3}), norm), {0});
  }
  CHECK_FAILS(ShapeError, cond(counting({2, 3}), Norm::one), "cond", "square");
  CHECK_FAILS(ShapeError, cond(Matrix<double>()), "cond", "no elements");
}

TEST_CASE("matrix powers", "[linalg]") {
  const Matrix<int64_t> step{{1, 1}, {1, 0}};
  CHECK(matrix_power(step, 90)(0, 1).item() == 2880067194370816120); // Fibonacci's 90th.
  CHECK_VALUES(matrix_power(step, 0), {1, 0, 0, 1});
  CHECK_VALUES(matrix_power(step, 1), step);
  CHECK_VALUES(matrix_power(cast<double>(step), -3), {-1, 2, 2, -3}, 1e-14);
  CHECK_VALUES(matrix_power(Matrix<double>{{0, 1}, {1, 0}}, INT64_MIN), {1, 0, 0, 1}, 1e-14);
  CHECK_FAILS(ValueError, matrix_power(step, -1), "matrix_power", "int64", "cast");
  CHECK_FAILS(LinalgError, check(matrix_power(ones<double>({2, 2}), -2)), "matrix_power",
              "singular");
}

TEMPLATE_TEST_CASE("the exponential of a rotation's generator", "[linalg]", float, double) {
  using T = TestType;
  const Array<T> angles{0, 1e-3, 1, 5, 100};
  const Array<T> turns = expm(reshape(angles, {5, 1, 1}) * Array<T>{{0, -1}, {1, 0}});
  std::vector<double> expected;
  for (const double t : angles.to_vector())
    expected.insert(expected.end(), {std::cos(t), -std::sin(t), std::sin(t), std::cos(t)});
  CHECK_VALUES(turns, expected, 200 * epsilon<T>);
}

TEST_CASE("exponentials that defeat the series and the eigenvectors", "[linalg]") {
  // It is V diag(-1, -17) inv(V), with V = {{1, 3}, {2, 4}}.
  const double slow = std::exp(-1);
  const double fast = std::exp(-17);
  CHECK_VALUES(expm(Matrix<int>{{-49, 24}, {-64, 31}}),
               {3 * fast - 2 * slow, 1.5 * (slow - fast), 4 * (fast - slow), 3 * slow - 2 * fast},
               1e-13);
  const c128 unit = std::exp(c128(0, 2));
  CHECK_VALUES(expm(Matrix<c128>{{c128(0, 2), 3}, {0, c128(0, 2)}}), {unit, 3.0 * unit, 0, unit},
               1e-14);
  CHECK_VALUES(expm(Matrix<double>{{-1e300}}), {0}, 1e-300);
  CHECK(expm(Matrix<double>()).shape() == Shape{0, 0});
}

} // namespace
} // namespace afx::test
