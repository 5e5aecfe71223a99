// First arrays: the four kinds, broadcasting, slices and reading results.

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

int main() {
  // Arrays are made on a GPU if there is one, and otherwise on the CPU. Every brace is an axis.
  const Matrix<double> A{{1, 2, 3}, {4, 5, 6}};
  const Vector<double> v{1, 0, -1};
  std::cout << "A, of shape " << A.shape() << " on " << A.device() << ":\n" << A << '\n';

  // The kind says what `*` means: the matrix product here, and elementwise on an Array.
  expect((A * v).to_vector() == std::vector<double>{-2, -2}, "A * v is a product");
  expect((A.array() * A.array())(1, 2).item() == 36, "an Array's * is elementwise");

  // Everything else is elementwise, and broadcasts as in NumPy.
  const Matrix<double> centred = A - mean(A, 0);
  expect(centred(0).to_vector() == std::vector(3, -1.5), "a vector is taken from each row");

  // Arrays are values. A copy costs nothing, and a write never shows through it.
  Matrix<double> B = A;
  B(slice(), -1) = 0;
  B(B > 4) += 10;
  std::cout << "B:\n" << B << '\n';
  expect(sum(A).item() == 21 && sum(B).item() == 22, "writing to B left A alone");

  // A mistake is an exception on its own line, and names the shapes.
  try {
    eval(A * B);
    expect(false, "A * B has no meaning");
  } catch (const ShapeError& error) {
    std::cout << "as expected, " << error.what() << '\n';
  }
}
