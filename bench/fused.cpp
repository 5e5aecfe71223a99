// Work that memory bounds, written as a user would write it.

#include "eigen.hpp"
#include "harness.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace bench {
namespace {

using namespace afx;

void sigmoid_of_array(Run& run) {
  const Floats x = run.random({run.count(128 * mega)}, -6, 6);
  const auto work = [&] { return 1 / (1 + exp(-x)); };
  run.check(work(), 1e-6,
            [host = x.to_vector()](int64_t i) { return 1 / (1 + std::exp(-double{host[i]})); });
  run.time(work);
  run.floor_bytes(8 * x.size());
  run.eigen([&] { return eigen::sigmoid(x.size()); });
}

/// On arrays and, for the check, on doubles.
template <class X> auto black_scholes_prices(const X& s, const X& k, const X& t) {
  using std::erf, std::exp, std::log, std::sqrt;
  const double rate = 0.02;
  const double volatility = 0.3;
  const X spread = volatility * sqrt(t);
  const X d1 = (log(s / k) + (rate + volatility * volatility / 2) * t) / spread;
  const X d2 = d1 - spread;
  const X n1 = 0.5 + 0.5 * erf(d1 * (1 / std::numbers::sqrt2));
  const X n2 = 0.5 + 0.5 * erf(d2 * (1 / std::numbers::sqrt2));
  const X discounted = k * exp(-rate * t);
  return std::pair<X, X>(s * n1 - discounted * n2, discounted * (1 - n2) - s * (1 - n1));
}

void black_scholes(Run& run) {
  const int64_t n = run.count(64 * mega);
  const Floats s = run.random({n}, 5, 30);
  const Floats k = run.random({n}, 1, 100);
  const Floats t = run.random({n}, 0.25, 10);
  const auto work = [&] { return black_scholes_prices(s, k, t); };
  const auto exact = [s = s.to_vector(), k = k.to_vector(), t = t.to_vector()](int64_t i) {
    return black_scholes_prices<double>(s[i], k[i], t[i]);
  };
  const auto prices = work();
  eval(prices);
  run.check(prices.first, 1e-4, [&](int64_t i) { return exact(i).first; });
  run.check(prices.second, 1e-4, [&](int64_t i) { return exact(i).second; });
  run.time(work);
  run.floor_bytes(20 * n);
  run.eigen([&] { return eigen::black_scholes(n); });
}

template <class X> void adam_step(X& p, X& m, X& v, const X& g) {
  using std::sqrt;
  m = 0.9 * m + 0.1 * g;
  v = 0.999 * v + 0.001 * g * g;
  p = p - 0.001 * m / (sqrt(v) + 1e-8);
}

void adam(Run& run) {
  const int64_t n = run.count(64 * mega);
  const Floats g = run.random({n});
  std::array state{run.random({n}), run.random({n}), run.random({n}, 0.1, 1)};
  const std::array before{state[0].to_vector(), state[1].to_vector(), state[2].to_vector(),
                          g.to_vector()};
  const auto work = [&]() -> const auto& {
    adam_step(state[0], state[1], state[2], g);
    return state;
  };
  eval(work());
  for (const int which : {0, 1, 2})
    run.check(state[which], 1e-6, [&](int64_t i) {
      std::array<double, 4> exact{before[0][i], before[1][i], before[2][i], before[3][i]};
      adam_step(exact[0], exact[1], exact[2], exact[3]);
      return exact[which];
    });
  run.time(work);
  run.floor_bytes(28 * n);
  run.eigen([&] { return eigen::adam(n); });
}

void add_transposed(Run& run) {
  const int64_t n = run.side(8192);
  const Floats a = run.random({n, n});
  const Floats b = run.random({n, n});
  const auto work = [&] { return a + b.t(); };
  run.check(work(), 0, [n, a = a.to_vector(), b = b.to_vector()](int64_t i) {
    return a[i] + b[i % n * n + i / n];
  });
  run.time(work);
  run.floor_bytes(12 * n * n);
  run.eigen([&] { return eigen::add_transposed(n); });
}

void stencil(Run& run) {
  const int64_t n = run.side(8192);
  const Floats u = run.random({n, n});
  const auto work = [&] {
    const slice before(0, -2);
    const slice inner(1, -1);
    const slice after(2, {});
    return 0.25 * (u(before, inner) + u(after, inner) + u(inner, before) + u(inner, after));
  };
  run.check(work(), 1e-6, [n, u = u.to_vector()](int64_t i) {
    const int64_t centre = (i / (n - 2) + 1) * n + i % (n - 2) + 1;
    return 0.25 * (double{u[centre - n]} + u[centre + n] + u[centre - 1] + u[centre + 1]);
  });
  run.time(work);
  run.floor_bytes(8 * n * n);
  run.eigen([&] { return eigen::stencil(n); });
}

void mse(Run& run) {
  const int64_t n = run.count(128 * mega);
  const Floats a = run.random({n});
  const Floats b = run.random({n});
  const auto work = [&] { return mean(square(a - b)); };
  run.check(work(), 1e-6, [n, a = a.to_vector(), b = b.to_vector()](int64_t) {
    return total(n, [&](int64_t i) { return std::pow(double{a[i]} - b[i], 2); }) /
           static_cast<double>(n);
  });
  run.time(work);
  run.floor_bytes(8 * n);
  run.eigen([&] { return eigen::mse(n); });
}

void softmax(Run& run) {
  constexpr int64_t columns = 4096;
  const Floats x = run.random({run.count(32768), columns}, -4, 4);
  const auto work = [&]() -> Floats {
    const auto e = exp(x - max(x, axis(1), keepdims));
    return e / sum(e, 1, keepdims);
  };
  run.check(work() * columns, 1e-5, [x = x.to_vector()](int64_t i) {
    const double row =
        total(columns, [&](int64_t j) { return std::exp(double{x[i - i % columns + j]}); });
    return std::exp(double{x[i]}) / row * columns;
  });
  run.time(work);
  run.floor_bytes(8 * x.size());
  run.eigen([&] { return eigen::softmax(x.shape(0), columns); });
}

void standardize(Run& run) {
  constexpr int64_t columns = 128;
  const int64_t rows = run.count(mega);
  const Floats x = run.random({rows, columns}, 0, 3);
  const auto work = [&]() -> Floats {
    const auto centred = x - mean(x, 0);
    return centred / sqrt(mean(centred * centred, 0));
  };
  const std::vector<float> host = x.to_vector();
  std::array<double, columns> means{};
  std::array<double, columns> squares{};
  for (int64_t i = 0; i < x.shape(0) * columns; i += columns)
    for (int64_t j = 0; j < columns; ++j) {
      means[j] += host[i + j] / static_cast<double>(rows);
      squares[j] += double{host[i + j]} * host[i + j] / static_cast<double>(rows);
    }
  run.check(work(), 1e-5, [&](int64_t i) {
    const int64_t j = i % columns;
    return (host[i] - means[j]) / std::sqrt(squares[j] - means[j] * means[j]);
  });
  run.time(work);
  run.floor_bytes(12 * x.size());
  run.eigen([&] { return eigen::standardize(rows, columns); });
}

void nearest(Run& run) {
  constexpr int64_t features = 16;
  constexpr int64_t count = 64;
  const Floats points = run.random({run.count(mega), features});
  const Floats centres = run.random({count, features});
  const auto work = [&] { return argmin(sum(square(points(slice(), newaxis) - centres), 2), 1); };
  run.check(work(), 0, [x = points.to_vector(), c = centres.to_vector()](int64_t i) {
    std::array<double, count> distances{};
    for (int64_t j = 0; j < count * features; ++j)
      distances[j / features] += std::pow(double{x[i * features + j % features]} - c[j], 2);
    return static_cast<double>(std::min_element(distances.begin(), distances.end()) -
                               distances.begin());
  });
  run.time(work);
  run.floor_bytes(points.shape(0) * (4 * features + 8));
  run.eigen([&] { return eigen::nearest(points.shape(0), count, features); });
}

} // namespace

std::vector<Workload> fused_workloads() {
  return {{"sigmoid", sigmoid_of_array},
          {"black_scholes", black_scholes},
          {"adam", adam},
          {"add_transposed", add_transposed},
          {"stencil", stencil},
          {"mse", mse},
          {"softmax", softmax},
          {"standardize", standardize},
          {"nearest", nearest}};
}

} // namespace bench
