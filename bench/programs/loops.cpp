// Plain loops with slice writes, masks and indices, and no eval() inside.

#include "programs/program.hpp"

#include <cmath>

namespace bench {
namespace programs {

Seismic::Seismic(bool small)
    : velocity(0.4 + 0.02 * noise(small ? Shape{32, 32} : Shape{512, 512}, 1)) {
  const Floats phase = square((arange<float>(small ? 100 : 1000) - 40) / 12);
  wavelet = (1 - 2 * phase) * exp(-phase);
  eval(velocity, wavelet);
}

std::pair<Floats, Floats> Seismic::run(const Floats& c2) const {
  const int64_t n = c2.shape(0);
  const int64_t steps = wavelet.size();
  const double k = (0.4 - 1) / (0.4 + 1);
  Floats old = zeros_like(c2);
  Floats now = zeros_like(c2);
  Floats u = zeros_like(c2);
  Floats record = zeros<float>({steps, n});
  for (int64_t t = 0; t < steps; ++t) {
    u(inner, inner) = 2 * now(inner, inner) - old(inner, inner) +
                      c2(inner, inner) * (neighbours(now) - 4 * now(inner, inner));
    u(0, inner) = now(1, inner) + k * (u(1, inner) - now(0, inner));
    u(-1, inner) = now(-2, inner) + k * (u(-2, inner) - now(-1, inner));
    u(inner, 0) = now(inner, 1) + k * (u(inner, 1) - now(inner, 0));
    u(inner, -1) = now(inner, -2) + k * (u(inner, -2) - now(inner, -1));
    u(n / 4, n / 2) += wavelet(t);
    record(t) = u(2);
    std::swap(old, now);
    std::swap(now, u);
  }
  return {std::move(record), std::move(now)};
}

namespace {

Program seismic(bool small) {
  const Seismic survey(small);
  const Floats c2 = square(survey.velocity);
  eval(c2);
  return [=] {
    const auto [record, now] = survey.run(c2);
    eval(record, now);
    return magnitude(record);
  };
}

/// Jacobi sweeps, with two Neumann and two Dirichlet edges.
Program poisson(bool small) {
  const int64_t n = small ? 17 : 129;
  const int64_t sweeps = small ? 100 : 4000;
  const Doubles b = 0.01 * noise64({n, n}, 1);
  eval(b);
  return [=] {
    Doubles p = zeros_like(b);
    for (int64_t sweep = 0; sweep < sweeps; ++sweep) {
      const Doubles old = p;
      p(inner, inner) = 0.25 * (neighbours(old) - b(inner, inner));
      p(whole, -1) = p(whole, -2);
      p(0) = p(1);
      p(whole, 0) = 0;
      p(-1) = 1;
    }
    eval(p);
    return magnitude(p);
  };
}

/// Explicit diffusion on a grid far larger than any cache.
Program heat_large(bool small) {
  const int64_t n = small ? 64 : 8192;
  const int64_t steps = small ? 12 : 96;
  const Floats start = noise({n, n}, 1);
  eval(start);
  return [=] {
    Floats u = start;
    for (int64_t t = 0; t < steps; ++t) u(inner, inner) = 0.2 * (u(inner, inner) + neighbours(u));
    eval(u);
    return magnitude(u(n / 2));
  };
}

/// Forward substitution, a row at a time.
Program substitution(bool small) {
  const int64_t n = small ? 48 : 4000;
  const Doubles L = tril(noise64({n, n}, 1)) / std::sqrt(n) + 2 * eye<double>(n).array();
  const Doubles b = noise64({n}, 2);
  eval(L, b);
  return [=] {
    Doubles x = zeros_like(b);
    for (int64_t i = 0; i < n; ++i)
      x(i) = (b(i) - dot(L(i, slice(0, i)), x(slice(0, i)))) / L(i, i);
    eval(x);
    return magnitude(x);
  };
}

/// The Thomas algorithm. Each column is a system with the diagonals a, b and c.
Program tridiagonal(bool small) {
  const int64_t n = small ? 48 : 2048;
  const Doubles a = noise64({n, n}, 1);
  const Doubles b = 6 + noise64({n, n}, 2);
  const Doubles c = noise64({n, n}, 3);
  const Doubles d = noise64({n, n}, 4);
  eval(a, b, c, d);
  return [=] {
    Doubles cp = zeros_like(d);
    Doubles dp = zeros_like(d);
    Doubles x = zeros_like(d);
    cp(0) = c(0) / b(0);
    dp(0) = d(0) / b(0);
    for (int64_t i = 1; i < n; ++i) {
      const Doubles m = b(i) - a(i) * cp(i - 1);
      cp(i) = c(i) / m;
      dp(i) = (d(i) - a(i) * dp(i - 1)) / m;
    }
    x(-1) = dp(-1);
    for (int64_t i = n - 2; i >= 0; --i) x(i) = dp(i) - cp(i) * x(i + 1);
    eval(x);
    return magnitude(x);
  };
}

/// Newton's method for z^3 = 1, on the points that have not yet converged.
Program newton_fractal(bool small) {
  const int64_t n = small ? 32 : 1024;
  const Doubles line = linspace<double>(-1.5, 1.5, n);
  const Array<std::complex<double>> start =
      line + std::complex<double>(0, 1) * line(whole, newaxis);
  eval(start);
  return [=] {
    Array<std::complex<double>> z = start;
    Indices steps = zeros<int64_t>({n, n});
    for (int it = 0; it < 60; ++it) {
      const Array<bool> active = abs(z * z * z - 1) > 1e-9;
      const Array<std::complex<double>> w = z(active);
      z(active) = w - (w * w * w - 1) / (3 * w * w);
      steps(active) += 1;
    }
    eval(z, steps);
    return magnitude(steps);
  };
}

/// Floyd and Warshall's algorithm for the widest paths, with about 8 edges from each node.
Program widest_path(bool small) {
  const int64_t n = small ? 48 : 2048;
  const Floats width = where(noise({n, n}, 1) > 1.732 * (1 - 16.0 / n), abs(noise({n, n}, 2)), 0);
  eval(width);
  return [=] {
    Floats d = width;
    for (int64_t k = 0; k < n; ++k) d = maximum(d, minimum(d(whole, k, newaxis), d(k)));
    eval(d);
    return magnitude(d);
  };
}

/// k-means on overlapping blobs. Each centre starts in a blob of its own, and no cluster empties.
Program cluster_means(bool small) {
  const int64_t n = small ? 1000 : 200000;
  const int64_t K = small ? 8 : 32;
  const Floats X = noise({n, 8}, 1) + noise({K, 8}, 2)(arange<int64_t>(n) % K);
  eval(X);
  return [=] {
    Floats centres = X(slice(0, K));
    for (int it = 0; it < 20; ++it) {
      const Indices label = argmin(sum(square(X(whole, newaxis) - centres), 2), 1);
      for (int64_t k = 0; k < K; ++k) centres(k) = mean(X(label == k), 0);
    }
    eval(centres);
    return magnitude(centres);
  };
}

/// The best path through a hidden Markov model. A and B are log weights of transitions and of 32
/// symbols.
Program viterbi(bool small) {
  const int64_t states = small ? 8 : 64;
  const int64_t T = small ? 100 : 5000;
  const Floats A = noise({states, states}, 1);
  const Floats B = noise({states, 32}, 2);
  const Indices seen = cast<int64_t>(18 * abs(noise({T}, 3)));
  eval(A, B, seen);
  return [=] {
    Indices back = zeros<int64_t>({T, states});
    Indices path = zeros<int64_t>({T});
    Floats score = B(whole, seen(0));
    for (int64_t t = 1; t < T; ++t) {
      const Floats through = score(whole, newaxis) + A;
      back(t) = argmax(through, 0);
      score = max(through, axis(0)) + B(whole, seen(t));
    }
    path(-1) = argmax(score);
    for (int64_t t = T - 2; t >= 0; --t) path(t) = back(t + 1, path(t + 1));
    eval(path);
    return magnitude(path);
  };
}

/// RK4 on an ensemble of Lorenz systems, recording the mean of x.
Program lorenz(bool small) {
  const int64_t n = small ? 64 : 4096;
  const int64_t steps = small ? 100 : 2000;
  const double h = 0.001;
  const Floats start = 5 + noise({3, n}, 1);
  eval(start);
  const auto f = [](const Floats& s) -> Floats {
    return stack({10 * (s(1) - s(0)), s(0) * (28 - s(2)) - s(1), s(0) * s(1) - 8.0 / 3 * s(2)});
  };
  return [=] {
    Floats s = start;
    Floats record = zeros<float>({steps});
    for (int64_t t = 0; t < steps; ++t) {
      const Floats k1 = f(s);
      const Floats k2 = f(s + h / 2 * k1);
      const Floats k3 = f(s + h / 2 * k2);
      const Floats k4 = f(s + h * k3);
      s += h / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
      record(t) = mean(s(0));
    }
    eval(record, s);
    return magnitude(record);
  };
}

/// The top eigenvalue, near 1 where the next is near 0.96. The check is the number of iterations
/// plus that value.
Program power_method(bool small) {
  const int64_t n = small ? 48 : 1000;
  const Doubles G = noise64({n, n}, 1);
  const Doubles start = ones<double>({n}) / std::sqrt(n);
  Doubles spectrum = linspace<double>(0, 0.96, n);
  spectrum(-1) = 1;
  const Doubles A = diag(spectrum) + 0.01 / std::sqrt(n) * (G + G.t());
  eval(A, start);
  return [=] {
    Doubles v = start;
    Doubles value;
    int iterations = 0;
    for (double change = 1; change > 1e-10; ++iterations) {
      const Doubles w = matmul(A, v);
      value = norm(w);
      const Doubles next = w / value;
      change = norm(next - v).item();
      v = next;
    }
    return Doubles(iterations + value);
  };
}

} // namespace
} // namespace programs

std::vector<Workload> loop_workloads() {
  using namespace programs;
  return {workload("loops.seismic", seismic, 12.145686),
          workload("loops.poisson", poisson, 7.288231),
          workload("loops.heat_large", heat_large, 2.101254),
          workload("loops.substitution", substitution, 4.466451),
          workload("loops.tridiagonal", tridiagonal, 8.438521),
          workload("loops.newton_fractal", newton_fractal, 253.274555),
          workload("loops.widest_path", widest_path, 59.439927),
          workload("loops.cluster_means", cluster_means, 8.857468),
          workload("loops.viterbi", viterbi, 43.220366),
          workload("loops.lorenz", lorenz, 63.420199),
          workload("loops.power_method", power_method, 348.000299)};
}

} // namespace bench
