// A whole formula as one BLAS call, and how to time it honestly.

#include "tutorial.hpp"

#include <chrono>

using namespace afx;
using tutorial::expect;

int main() {
  const std::int64_t n = default_device().is_cuda() ? 4096 : 512;
  const Matrix<float> A = randn<float>({n, n});
  const Matrix<float> B = randn<float>({n, n});
  Matrix<float> C = ones<float>({n, n});
  eval(A, B, C);

  // The transpose becomes a flag of the call, and the numbers its alpha and beta.
  reset_stats();
  C = 1.5 * A.t() * B + 0.5 * C;
  std::cout << explain(C);
  eval(C);
  expect(stats().library_calls == 1 && stats().kernel_launches == 0, "it was one call");

  const std::vector<float> a = A.to_vector();
  const std::vector<float> b = B.to_vector();
  double corner = 0.5;
  for (std::int64_t k = 0; k < n; ++k) corner += 1.5 * a[k * n] * b[k * n];
  expect(std::abs(C(0, 0).item() - corner) < 0.01, "a plain loop agrees");

  // A clock around a statement times nothing but its recording.
  const auto start = std::chrono::steady_clock::now();
  const Matrix<float> recorded = A.t() * B;
  const std::chrono::duration<double> naive = std::chrono::steady_clock::now() - start;

  // timeit warms up, evaluates the result, waits for it, and takes a median.
  const double resident = timeit([&] { return A.t() * B; });

  // If the data come from the host and go back, that is part of the price.
  std::vector<float> c(a.size());
  const double round_trip = timeit(
      [&] { (from_host(a, {n, n}).matrix().t() * from_host(b, {n, n}).matrix()).copy_to(c); });
  std::cout << "milliseconds: " << naive.count() * 1e3 << " to record, " << resident * 1e3
            << " to compute, " << round_trip * 1e3 << " with the transfers\n";
  expect(allclose(from_host(c, {n, n}), recorded, 1e-3, 1e-2).item(), "both ways agree");
}
