// Conjugate gradient on a sparse matrix that is assembled from triplets.

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

namespace {

/// A square grid of resistors, with each node also tied to the ground. A resistor adds four
/// entries, and those that meet on the diagonal are summed.
Sparse<double> network(int side) {
  const int n = side * side;
  const Array<int> nodes = arange<int>(n);
  const Array<int> grid = reshape(nodes, {side, side});
  const Array<int> a = concatenate({ravel(grid(slice(0, -1))), ravel(grid(slice(), slice(0, -1)))});
  const Array<int> b = concatenate({ravel(grid(slice(1, {}))), ravel(grid(slice(), slice(1, {})))});
  const Array<double> g = 0.1 + randu<double>(a.shape()); // the conductances
  const Sparse<double> ground = sparse(nodes, nodes, full<double>({n}, 0.01), {n, n});
  return ground + sparse(concatenate({a, b, a, b}), concatenate({a, b, b, a}),
                         concatenate<double>({g, g, -g, -g}), {n, n});
}

} // namespace

int main() {
  const Sparse<double> A = network(200);
  std::cout << A.shape() << " with " << A.nnz() << " entries\n";
  expect(A.nnz() == 5 * 200 * 200 - 4 * 200, "a row has at most five entries");

  const Vector<double> truth = sin(arange<double>(A.shape(0)));
  const Vector<double> b = A * truth;
  const Vector<double> scale = 1 / diagonal(A); // Jacobi's preconditioner

  // But for that, it is the loop for a dense matrix.
  Vector<double> x = zeros_like(b);
  Vector<double> r = b;
  Vector<double> p = multiply(scale, r);
  Scalar<double> size = dot(r, p);
  int steps = 0;
  for (; size > 1e-20 && steps < 2000; ++steps) {
    const Vector<double> q = A * p;
    const Scalar<double> length = size / dot(p, q);
    x += length * p;
    r -= length * q;
    const Vector<double> z = multiply(scale, r);
    const Scalar<double> next = dot(r, z);
    p = z + next / size * p;
    size = next;
  }
  std::cout << steps << " steps, each with this product:\n" << explain(A * b);
  expect(max(abs(x - truth)).item() < 1e-8, "x solves the system");
}
