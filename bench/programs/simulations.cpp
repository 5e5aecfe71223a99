// Fluids, particles, images and solvers.

#include "programs/program.hpp"

#include <cmath>

namespace bench {
namespace programs {
namespace {

/// D2Q9, periodic, with bounce-back on a disc: 20 steps.
Program lbm(bool small) {
  const int64_t n = small ? 32 : 2048;
  static constexpr int cx[9]{0, 1, 0, -1, 0, 1, -1, -1, 1};
  static constexpr int cy[9]{0, 0, 1, 0, -1, 1, 1, -1, -1};
  const Floats CX = reshape(cast<float>(from_host(cx)), {9, 1, 1});
  const Floats CY = reshape(cast<float>(from_host(cy)), {9, 1, 1});
  const Floats W = reshape(Floats{16, 4, 4, 4, 4, 1, 1, 1, 1} / 36, {9, 1, 1});
  const Indices opposite{0, 3, 4, 1, 2, 7, 8, 5, 6};
  const Floats x = arange<float>(n);
  const Array<bool> solid = square(x - n / 4) + square(x(whole, newaxis) - n / 2) < n * n / 64;
  const auto equilibrium = [=](const Floats& rho, const Floats& ux, const Floats& uy) {
    const Floats cu = 3 * (CX * ux + CY * uy);
    return W * rho * (1 + cu + 0.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
  };
  const Floats f0 =
      equilibrium(ones<float>({n, n}), full<float>({n, n}, 0.05), zeros<float>({n, n}));
  eval(f0, solid, CX, CY, W);
  return [=] {
    Floats f = f0;
    for (int step = 0; step < 20; ++step) {
      const Floats rho = sum(f, 0);
      const Floats ux = sum(f * CX, 0) / rho;
      const Floats uy = sum(f * CY, 0) / rho;
      const Floats post = where(solid, f(opposite), f + 1.7 * (equilibrium(rho, ux, uy) - f));
      std::vector<Floats> moved;
      for (int i = 0; i < 9; ++i) moved.push_back(roll(roll(post(i), cx[i], 1), cy[i], 0));
      f = stack(moved);
    }
    eval(f);
    return Doubles(cast<double>(mean(f(1) - f(3))));
  };
}

/// Two leapfrog steps under softened gravity.
Program nbody(bool small) {
  const int64_t n = small ? 64 : 32768;
  const Floats x0 = noise({n, 3}, 1);
  eval(x0);
  return [=] {
    Floats x = x0;
    Floats v = zeros_like(x);
    for (int step = 0; step < 2; ++step) {
      const Floats d = x - x(whole, newaxis);
      const Floats r2 = sum(d * d, 2, keepdims) + 0.01;
      v += 0.01 / n * sum(d / (r2 * sqrt(r2)), 1);
      x += 0.01 * v;
    }
    eval(x, v);
    return magnitude(v);
  };
}

/// For 4u - neighbours = f, with a zero boundary.
Floats v_cycle(Floats u, const Floats& f) {
  const auto smooth = [&] {
    for (int i = 0; i < 2; ++i)
      u(inner, inner) = 0.2 * u(inner, inner) + 0.2 * (neighbours(u) + f(inner, inner));
  };
  smooth();
  if (u.shape(0) > 3) {
    const Floats r = pad(f(inner, inner) - 4 * u(inner, inner) + neighbours(u), 1);
    const auto a = slice(1, -2, 2);
    const auto b = slice(2, -1, 2);
    const auto c = slice(3, {}, 2);
    const Floats rows = 0.5 * r(a) + r(b) + 0.5 * r(c);
    const Floats coarse = pad(0.5 * rows(whole, a) + rows(whole, b) + 0.5 * rows(whole, c), 1);
    const Floats e = v_cycle(zeros_like(coarse), coarse);
    const auto even = slice(0, {}, 2);
    const auto odd = slice(1, {}, 2);
    const auto lo = slice(0, -1);
    const auto hi = slice(1, {});
    u(even, even) += e;
    u(odd, even) += 0.5 * (e(lo) + e(hi));
    u(even, odd) += 0.5 * (e(whole, lo) + e(whole, hi));
    u(odd, odd) += 0.25 * (e(lo, lo) + e(lo, hi) + e(hi, lo) + e(hi, hi));
  }
  smooth();
  return u;
}

Program multigrid(bool small) {
  const int64_t n = small ? 33 : 4097;
  const Floats f = noise({n, n}, 1);
  const Floats u0 = zeros_like(f);
  eval(f, u0);
  return [=] {
    const Floats u = v_cycle(u0, f);
    eval(u);
    return magnitude(u);
  };
}

/// A filter of 7 by 7.
Program bilateral(bool small) {
  const int64_t n = small ? 32 : 4096;
  const Floats image = 0.1 * noise({n, n}, 1);
  eval(image);
  return [=] {
    const Floats padded = pad(image, 3, Pad::edge);
    Floats top = zeros_like(image);
    Floats bottom = top;
    for (int i = 0; i < 7; ++i)
      for (int j = 0; j < 7; ++j) {
        const Floats other = padded(slice(i, i + n), slice(j, j + n));
        const Floats w =
            exp(-50 * square(other - image) - ((i - 3) * (i - 3) + (j - 3) * (j - 3)) / 8.0);
        top += w * other;
        bottom += w;
      }
    const Floats out = top / bottom;
    eval(out);
    return magnitude(out(0));
  };
}

/// Bilinear, along a flow field.
Program warp(bool small) {
  const int64_t n = small ? 32 : 4096;
  const Floats image = noise({n, n}, 1);
  const Floats fx = 2 * noise({n, n}, 2);
  const Floats fy = 2 * noise({n, n}, 3);
  eval(image, fx, fy);
  return [=] {
    const Floats x = clip(arange<float>(n) + fx, 0, n - 1);
    const Floats y = clip(arange<float>(n)(whole, newaxis) + fy, 0, n - 1);
    const Indices j = minimum(cast<int64_t>(x), n - 2);
    const Indices i = minimum(cast<int64_t>(y), n - 2);
    const Floats a = x - cast<float>(j);
    const Floats b = y - cast<float>(i);
    const Floats out = (1 - b) * ((1 - a) * image(i, j) + a * image(i, j + 1)) +
                       b * ((1 - a) * image(i + 1, j) + a * image(i + 1, j + 1));
    eval(out);
    return magnitude(out(0));
  };
}

/// h[t] = a[t] h[t-1] + x[t], a step at a time.
Program recurrence(bool small) {
  const int64_t T = small ? 64 : 2048;
  const int64_t channels = small ? 16 : 4096;
  const Floats a = sigmoid(2 + noise({T, channels}, 1));
  const Floats x = noise({T, channels}, 2);
  eval(a, x);
  return [=] {
    Floats out = zeros_like(x);
    Floats h = zeros<float>({channels});
    for (int64_t t = 0; t < T; ++t) {
      h = a(t) * h + x(t);
      out(t) = h;
    }
    eval(out);
    return magnitude(out(-1));
  };
}

} // namespace
} // namespace programs

std::vector<Workload> simulation_workloads() {
  using namespace programs;
  return {workload("jobs.lbm", lbm, 0.029813),
          workload("jobs.nbody", nbody, 0.02917),
          workload("jobs.multigrid", multigrid, 48.401302),
          workload("jobs.bilateral", bilateral, 0.350979),
          workload("jobs.warp", warp, 4.675529),
          workload("jobs.recurrence", recurrence, 7.132255)};
}

} // namespace bench
