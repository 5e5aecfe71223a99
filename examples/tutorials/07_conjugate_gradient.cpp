// Conjugate gradient: Scalars stay on the device, and the host waits once in each step.

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

int main() {
  constexpr int n = 1000;
  const Matrix<double> G = randn<double>({n, n});
  const Matrix<double> A = G.t() * G / n + eye<double>(n); // symmetric and positive definite
  const Vector<double> truth = sin(arange<double>(n));
  const Vector<double> b = A * truth;

  Vector<double> x = zeros_like(b);
  Vector<double> r = b;
  Vector<double> p = b;
  Scalar<double> squared = dot(r, r);
  eval(A, squared);
  reset_stats();

  int steps = 0;
  for (; squared > 1e-20 && steps < n; ++steps) { // The condition is the only read.
    const Vector<double> q = A * p;
    const Scalar<double> length = squared / dot(p, q);
    x += length * p;
    r -= length * q;
    const Scalar<double> next = dot(r, r);
    p = r + next / squared * p;
    squared = next;
  }
  const Stats cost = stats();
  std::cout << steps << " steps, " << cost.waits << " waits, " << cost.plans << " plans\n";
  expect(cost.waits == steps + 1, "the host waited only for the condition");
  expect(max(abs(x - truth)).item() < 1e-9, "x solves the system");
}
