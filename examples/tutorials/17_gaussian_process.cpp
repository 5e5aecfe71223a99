// A Gaussian process: derivatives through a factorization, and Newton's method with the Hessian.

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

namespace {

/// The parameters are the logarithms of the amplitude, the length scale and the noise.
Matrix<double> covariance(const Vector<double>& parameters, const Vector<double>& x) {
  const Vector<double> p = exp(parameters);
  return square(p(0)) * exp(-0.5 * square((x(slice(), newaxis) - x.t()) / p(1))) +
         square(p(2)) * eye<double>(x.size());
}

} // namespace

int main() {
  constexpr int n = 300;
  seed(2);
  const Vector<double> x = 40 * randu<double>({n});
  const Vector<double> truth = log(Vector<double>{1.5, 0.8, 0.2});
  const Vector<double> y = cholesky(covariance(truth, x)) * randn<double>({n}).vector();

  // The negative logarithm of the marginal likelihood, less a constant.
  const auto surprise = [&](const Vector<double>& parameters) {
    const Matrix<double> L = cholesky(covariance(parameters, x));
    return 0.5 * dot(y, cho_solve(L, y)) + sum(log(diagonal(L)));
  };

  Vector<double> parameters{0, 0, -1};
  constexpr int steps = 10;
  for (int step = 0; step < steps; ++step) {
    // Far from the optimum the curvature may be negative, and the step too long.
    const auto [w, V] = eigh(hessian(surprise)(parameters));
    parameters -= clip(V * (V.t() * grad(surprise)(parameters) / abs(w)), -0.5, 0.5);
    tutorial::progress(step, steps, "parameters", exp(parameters));
  }

  expect(norm(grad(surprise)(parameters)).item() < 1e-6, "the gradient has vanished");
  expect(bool(surprise(parameters) <= surprise(truth)),
         "the fit is at least as likely as the truth");
  const Vector<double> errors = sqrt(diagonal(inv(hessian(surprise)(parameters))));
  expect(bool(all(abs(parameters - truth) < 3 * errors)),
         "the truth is within three standard errors");
}
