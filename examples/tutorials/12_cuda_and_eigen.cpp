// afx inside a program that has Eigen, CUDA kernels and a stream of its own.
//
// Only the program's own kernel needs nvcc. Without that or a GPU, the part with Eigen runs alone.

#include "tutorial.hpp"

#include <afx/interop/eigen.hpp>

using namespace afx;
using tutorial::expect;

/// See 12_own_kernel.cu.
void with_own_kernel();

namespace {

/// One function of an Eigen program, moved to afx. Its callers need not know.
Eigen::MatrixXd softmax_of_rows(const Eigen::MatrixXd& scores) {
  const Matrix<double> x = from_eigen(scores); // to the GPU, if there is one
  const Matrix<double> e = exp(x - max(x, axis(1), keepdims));
  return to_eigen(divide(e, sum(e, 1, keepdims)));
}

} // namespace

int main() {
  const Eigen::MatrixXd scores = Eigen::MatrixXd::Random(200, 50);
  const Eigen::ArrayXXd e = scores.array().exp();
  expect(softmax_of_rows(scores).isApprox((e.colwise() / e.rowwise().sum()).matrix()),
         "Eigen agrees");

  // On the CPU nothing need be copied. afx reads a block of the matrix where it lies...
  const auto block = borrow_eigen(scores.leftCols(10));
  const auto gram = read_pointer(block.t() * block);
  // ...and Eigen reads the result where afx left it.
  expect(eigen_map(gram).isApprox(scores.leftCols(10).transpose() * scores.leftCols(10)),
         "both used the other's memory");

#ifdef HAS_NVCC
  if (default_device().is_cuda()) with_own_kernel();
#endif
}
