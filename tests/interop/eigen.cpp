#include "support/testing.hpp"

#include <afx/interop/eigen.hpp>

namespace afx::test {
namespace {

using ByRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

TEMPLATE_TEST_CASE("Eigen's matrices go both ways in either order", "[interop]", Eigen::MatrixXd,
                   ByRows) {
  const TestType m{{1, 2, 3}, {4, 5, 6}};
  const Matrix<double> x = from_eigen(m);
  CHECK(x.device() == default_device());
  CHECK_VALUES(x, {1, 2, 3, 4, 5, 6});
  CHECK_VALUES(from_eigen(m.rightCols(2).transpose()), {2, 5, 3, 6});
  CHECK((to_eigen<TestType>(x) == m));

  const Stats cost = cost_of([&] {
    CHECK_VALUES(borrow_eigen(m.rightCols(2)) * borrow_eigen(m.col(0)), {14, 29});
    CHECK_VALUES(borrow_eigen(m.row(1)) * borrow_eigen(m).t(), {32, 77});
  });
  CHECK(cost.copies == 0);
}

TEST_CASE("Eigen's kinds and fixed sizes carry over", "[interop]") {
  STATIC_REQUIRE(std::same_as<decltype(from_eigen(Eigen::ArrayXXf())), Array<float>>);
  STATIC_REQUIRE(std::same_as<decltype(from_eigen(Eigen::Vector3d())), Vector<double>>);
  STATIC_REQUIRE(std::same_as<decltype(to_eigen(Vector<double>())), Eigen::VectorXd>);
  const Vector<double> v{1, 2, 3};
  CHECK((to_eigen<Eigen::Vector3d>(v) == Eigen::Vector3d(1, 2, 3)));
  CHECK(to_eigen(v.t()).cols() == 3);
  CHECK_FAILS(ShapeError, to_eigen<Eigen::Vector2d>(v), "(3,)", "2 by 1");
  CHECK_FAILS(ShapeError, to_eigen(zeros<double>({1, 2, 3})), "(1, 2, 3)");
}

TEST_CASE("Eigen reads and writes an array in place", "[interop]") {
  Matrix<double> x = counting({2, 3}).to(Device::cpu());
  {
    const auto pointer = write_pointer(x);
    eigen_map(pointer)(1, 0) = 9;
  }
  const auto turned = strided_pointer(x.t());
  CHECK(eigen_map(turned).rows() == 3);
  CHECK(eigen_map(turned)(0, 1) == 9);
}

} // namespace
} // namespace afx::test
