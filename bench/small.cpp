// Small work in plain loops, where overhead decides. The sizes are the same on every device.

#include "eigen.hpp"
#include "floors.hpp"
#include "harness.hpp"

#include <cmath>

namespace bench {
namespace {

using namespace afx;

void tiny(Run& run) {
  const Floats x = run.random({1000}, -6, 6);
  const auto work = [&] { return 1 / (1 + exp(-x)); };
  run.check(work(), 1e-6, [host = Host(x)](int64_t i) { return 1 / (1 + std::exp(-host(i))); });
  run.time(work);
  if (x.device().is_cuda()) run.floor(launch_floor);
  run.eigen([] { return eigen::sigmoid(1000); });
}

void gemm_small(Run& run) {
  const Matrix<double> A = run.random<double>({500, 784});
  const Matrix<double> B = run.random<double>({784, 100});
  Matrix<double> C = run.random<double>({500, 100});
  const auto work = [&]() -> auto& { return C = 1.5 * A * B + 0.5 * C; };
  const std::vector<double> a = A.to_vector();
  const std::vector<double> b = B.to_vector();
  const std::vector<double> c = C.to_vector();
  run.check(work(), 1e-12, [&](int64_t at) {
    return 0.5 * c[at] + 1.5 * total(784, [&](int64_t k) {
                           return a[at / 100 * 784 + k] * b[k * 100 + at % 100];
                         });
  });
  run.time(work);
  run.floor(
      [&] { return gemm_floor({500, 100, 784, false, false, a.data(), b.data(), 1.5, 0.5}); });
  run.eigen(eigen::gemm_small);
}

/// On the host, a layer of sigmoids with no bias.
template <class Input, class Weight>
std::vector<double> host_layer(int64_t inputs, int64_t outputs, Input input, Weight weight) {
  std::vector<double> layer(100 * outputs);
  for (int64_t at = 0; at < std::ssize(layer); ++at)
    layer[at] = 1 / (1 + std::exp(-total(inputs, [&](int64_t k) {
                       return input(at / outputs, k) * weight(k, at % outputs);
                     })));
  return layer;
}

/// One step of contrastive divergence for a restricted Boltzmann machine.
void rbm_step(Run& run) {
  const Matrix<float> v0 = run.random({100, 784}, 0, 1);
  Matrix<float> W = run.random({784, 500}, -0.1, 0.1);
  Vector<float> a = zeros<float>({784});
  Vector<float> b = zeros<float>({500});
  const auto step = [&](double rate) {
    const Matrix<float> h0 = 1 / (1 + exp(-(v0 * W + b)));
    const Matrix<float> v1 = 1 / (1 + exp(-(h0 * W.t() + a)));
    const Matrix<float> h1 = 1 / (1 + exp(-(v1 * W + b)));
    W += rate * (v0.t() * h0 - v1.t() * h1);
    a += rate * sum(v0 - v1, 0);
    b += rate * sum(h0 - h1, 0);
    return std::tie(W, a, b);
  };

  const Host v(v0);
  const Host w(W);
  const auto h0 = host_layer(784, 500, v, w);
  const auto v1 = host_layer(
      500, 784, [&](int64_t i, int64_t k) { return h0[i * 500 + k]; },
      [&](int64_t k, int64_t j) { return w(j, k); });
  const auto h1 = host_layer(784, 500, [&](int64_t i, int64_t k) { return v1[i * 784 + k]; }, w);
  run.check(std::get<0>(step(0.001)), 1e-6, [&](int64_t at) {
    const int64_t i = at / 500;
    const int64_t j = at % 500;
    return w(i, j) + 0.001 * total(100, [&](int64_t k) {
                       return v(k, i) * h0[k * 500 + j] - v1[k * 784 + i] * h1[k * 500 + j];
                     });
  });
  run.time([&] { return step(1e-6); });
  run.eigen(eigen::rbm_step);
}

/// Thirty steps, each with a test for convergence that it does not pass.
void conjugate_gradient(Run& run) {
  constexpr int64_t n = 1000;
  const Matrix<float> half = run.random({n, n});
  const Matrix<float> A = half + half.t() + 60 * eye<float>(n);
  const Vector<float> b = run.random({n});
  eval(A);
  const auto work = [&] {
    Vector<float> x = zeros<float>({n});
    Vector<float> r = b;
    Vector<float> p = b;
    Scalar<float> squared = dot(r, r);
    for (int step = 0; step < 30 && squared > 1e-20; ++step) {
      const Vector<float> q = A * p;
      const Scalar<float> length = squared / dot(p, q);
      x += length * p;
      r -= length * q;
      const Scalar<float> before = std::exchange(squared, dot(r, r));
      p = r + squared / before * p;
    }
    return x;
  };
  run.check(b, 1e-4, [a = Host(A), x = Host(work())](int64_t i) {
    return total(n, [&](int64_t k) { return a(i, k) * x(k); });
  });
  run.time(work);
}

/// A hundred explicit steps, with the edge held fixed.
void heat(Run& run) {
  constexpr int64_t n = 256;
  const Floats start = run.random({n, n});
  const auto work = [&] {
    const slice inner(1, -1);
    const slice before(0, -2);
    const slice after(2, {});
    Floats u = start;
    for (int step = 0; step < 100; ++step)
      u(inner, inner) = 0.2 * (u(inner, inner) + u(before, inner) + u(after, inner) +
                               u(inner, before) + u(inner, after));
    return u;
  };

  std::vector<double> u = cast<double>(start).to_vector();
  for (int step = 0; step < 100; ++step) {
    const std::vector<double> old = u;
    for (int64_t at = n; at < n * n - n; ++at)
      if (at % n != 0 && at % n != n - 1)
        u[at] = 0.2 * (old[at] + old[at - n] + old[at + n] + old[at - 1] + old[at + 1]);
  }
  run.check(work(), 1e-5, [&](int64_t at) { return u[at]; });
  run.time(work);
}

} // namespace

std::vector<Workload> small_workloads() {
  return {{"tiny", tiny},
          {"gemm_small", gemm_small},
          {"rbm_step", rbm_step},
          {"conjugate_gradient", conjugate_gradient},
          {"heat", heat}};
}

} // namespace bench
