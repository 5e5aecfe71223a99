// Regression and principal components on rows that several ranks share.
//
//   mpirun -n 3 15_distributed_regression

#include "tutorial.hpp"

#include <afx/mpi.hpp>

using namespace afx;
using tutorial::expect;

namespace {

// These two know nothing of ranks. The sums over rows insert their own collectives.

Vector<double> logistic_regression(const Matrix<double>& X, const Vector<double>& y) {
  Vector<double> w = zeros<double>({X.shape(1)});
  for (int step = 0; step < 200; ++step)
    w -= 4 * (X.t() * (1 / (1 + exp(-(X * w))) - y)) / X.shape(0);
  return w;
}

Vector<double> variances_of_components(const Matrix<double>& X) {
  return square(svdvals(X - mean(X, 0))) / (X.shape(0) - 1);
}

} // namespace

int main() try {
  const mpi::World world;
  // Every rank must write the same statements, though only one need show their results.
  if (mpi::rank() != 0) std::cout.setstate(std::ios::failbit);

  // Each rank makes its own rows, as it might load its own file. Their numbers need not be equal.
  Rng rng(mpi::rank());
  const Matrix<double> X = mpi::from_local(randn<double>({20000 + 3000 * mpi::rank(), 3}, rng));
  std::cout << mpi::size() << " ranks share " << X.shape() << '\n';

  // Of a lazy array that all ranks describe alike, each computes only the rows that it needs.
  const Vector<double> truth{1, -2, 0.5};
  const Vector<double> noise = randu<double>({X.shape(0)});
  const Vector<double> y = X * truth + (noise - 0.5) / 10;
  const Vector<double> labels = cast<double>(noise < 1 / (1 + exp(-(X * truth))));
  eval(X, y, labels);
  std::cout << explain(X.t() * y);

  expect(allclose(lstsq(X, y), truth, 0, 0.01).item(), "least squares finds the weights");
  const Vector<double> w = logistic_regression(X, labels);
  expect(allclose(w, truth, 0, 0.1).item(), "logistic regression finds them too");
  expect(allclose(w, logistic_regression(mpi::all_gather(X), mpi::all_gather(labels))).item(),
         "one rank with all the rows would find the same");
  expect(allclose(variances_of_components(X), ones<double>({3}), 0, 0.05).item(),
         "no direction stands out");
} catch (const Error& error) { // A failure on any rank arrives here, on all.
  std::cerr << error.what() << '\n';
  return 1;
}
