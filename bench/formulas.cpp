// Formulas from many fields, each written as a user first would.

#include "harness.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace bench {
namespace {

using namespace afx;

void layer_norm(Run& run) {
  constexpr int64_t width = 768;
  const Floats x = run.random({run.count(131072), width});
  const Floats g = run.random({width});
  const Floats b = run.random({width});
  const auto work = [&]() -> Floats {
    return g * (x - mean(x, 1, keepdims)) / sqrt(var(x, 1, keepdims) + 1e-5) + b;
  };
  run.check(work(), 1e-5, [x = Host(x), g = Host(g), b = Host(b)](int64_t i) {
    const int64_t row = i / width;
    const int64_t column = i % width;
    const double centre = total(width, [&](int64_t j) { return x(row, j); }) / width;
    const double variance =
        total(width, [&](int64_t j) { return std::pow(x(row, j) - centre, 2); }) / width;
    return g(column) * (x(row, column) - centre) / std::sqrt(variance + 1e-5) + b(column);
  });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

void cross_entropy(Run& run) {
  constexpr int64_t classes = 50257;
  const Floats x = run.random({run.count(4096), classes}, -4, 4);
  const Array<int64_t> labels = run.integers({x.shape(0), 1}, classes);
  const auto losses = [&]() -> Floats {
    const Floats shifted = x - max(x, axis(1), keepdims);
    return log(sum(exp(shifted), 1, keepdims)) - take_along_axis(shifted, labels, 1);
  };
  const auto work = [&] { return mean(losses()); };
  run.check(work(), 1e-5, [x = Host(x), labels = labels.to_vector()](int64_t /*i*/) {
    const auto loss = [&](int64_t row) {
      return std::log(total(classes, [&](int64_t j) { return std::exp(x(row, j)); })) -
             x(row, labels[row]);
    };
    return total(std::ssize(labels), loss) / static_cast<double>(labels.size());
  });
  run.time(work);
  run.floor_bytes(4 * x.size());
}

void planes(Run& run) {
  constexpr int64_t pixels = 512 * 512;
  const auto images = run.integers<std::uint8_t>({run.count(256), 512, 512, 3}, 256);
  // The reshape asks for planes in memory. A permutation alone could stay a view.
  const auto work = [&] { return ravel(permute(cast<float>(images) / 255, {0, 3, 1, 2})); };
  run.check(work(), 1e-6, [images = images.to_vector()](int64_t i) {
    const int64_t plane = i / pixels;
    return images[(plane / 3 * pixels + i % pixels) * 3 + plane % 3] / 255.0;
  });
  run.time(work);
  run.floor_bytes(5 * images.size());
}

void stencil3d(Run& run) {
  constexpr int64_t side = 384;
  const auto u = run.random<double>({std::max<int64_t>(run.count(side), 3), side, side});
  const auto work = [&]() -> Array<double> {
    const slice low(0, -2);
    const slice mid(1, -1);
    const slice high(2, {});
    return u(low, mid, mid) + u(high, mid, mid) + u(mid, low, mid) + u(mid, high, mid) +
           u(mid, mid, low) + u(mid, mid, high) - 6 * u(mid, mid, mid);
  };
  run.check(work(), 1e-13, [u = u.to_vector()](int64_t i) {
    constexpr int64_t n = side - 2;
    const int64_t at = ((i / n / n + 1) * side + i / n % n + 1) * side + i % n + 1;
    double around = 0;
    for (const int64_t step : {int64_t{1}, side, side * side})
      around += u[at - step] + u[at + step];
    return around - 6 * u[at];
  });
  run.time(work);
  run.floor_bytes(8 * (u.size() + work().size()));
}

void kernel_sum(Run& run) {
  constexpr int64_t points = 32768;
  const Floats x = run.random({run.count(points), 3});
  const Floats y = run.random({points, 3});
  const Floats b = run.random({points}, 0, 1);
  const auto work = [&] { return matmul(exp(-sum(square(x(slice(), newaxis) - y), 2)), b); };
  run.check(work(), 1e-4, [x = Host(x), y = Host(y), b = Host(b)](int64_t i) {
    return total(points, [&](int64_t j) {
      return std::exp(-total(3, [&](int64_t k) { return std::pow(x(i, k) - y(j, k), 2); })) * b(j);
    });
  });
  run.time(work);
}

constexpr int escape_steps = 50;

int steps_inside(float cr, float ci) {
  float zr = 0;
  float zi = 0;
  int count = 0;
  for (int step = 0; step < escape_steps; ++step) {
    // Each product is stored, so that no compiler contracts it: the orbit is chaotic.
    const volatile float rr = zr * zr;
    const volatile float ii = zi * zi;
    const volatile float ri = 2 * zr * zi;
    count += rr + ii < 4 ? 1 : 0;
    zr = rr - ii + cr;
    zi = ri + ci;
  }
  return count;
}

void escape_time(Run& run) {
  const Floats cr = run.random({run.count(4096), 4096}, -2, 1);
  const Floats ci = run.random(cr.shape(), -1.5, 1.5);
  const auto work = [&] {
    Floats zr = zeros_like(cr);
    Floats zi = zeros_like(ci);
    Array<int> count = zeros<int>(cr.shape());
    for (int step = 0; step < escape_steps; ++step) {
      count += cast<int>(zr * zr + zi * zi < 4);
      const Floats next = zr * zr - zi * zi + cr;
      zi = 2 * zr * zi + ci;
      zr = next;
    }
    return count;
  };
  run.check(work(), 0, [cr = cr.to_vector(), ci = ci.to_vector()](int64_t i) {
    return steps_inside(cr[i], ci[i]);
  });
  run.time(work);
  run.floor_bytes(12 * cr.size());
}

/// A call at the money, whose mean payoff is known in closed form.
void payoff(Run& run) {
  const int64_t draws = run.count(256 * mega);
  run.name_size({draws});
  Rng rng(1);
  const auto work = [&] {
    return mean(maximum(100 * exp(0.2 * randn<float>({draws}, rng) - 0.02) - 100, 0));
  };
  const double standard_error = 1.7 / std::sqrt(draws); // As a part of the mean.
  run.check(work(), 5 * standard_error,
            [](int64_t /*i*/) { return 100 * std::erf(0.1 / std::sqrt(2.0)); });
  run.time(work);
}

/// The column that a stable sort of the row puts at `rank`.
template <class Before>
int64_t column_at_rank(const Host& x, int64_t row, int64_t columns, int64_t rank, Before before) {
  std::vector<int64_t> order(columns);
  std::iota(order.begin(), order.end(), 0);
  std::nth_element(order.begin(), order.begin() + rank, order.end(), [&](int64_t a, int64_t b) {
    return x(row, a) == x(row, b) ? a < b : before(x(row, a), x(row, b));
  });
  return order[rank];
}

void top_ten(Run& run) {
  constexpr int64_t columns = 50000;
  constexpr int64_t k = 10;
  const Floats x = run.random({run.count(2048), columns});
  const auto work = [&] {
    auto [values, indices] = topk(x, k);
    return std::tuple(std::move(values), std::move(indices));
  };
  run.check(std::get<1>(work()), 0, [x = Host(x)](int64_t i) {
    return static_cast<double>(column_at_rank(x, i / k, columns, i % k, std::greater()));
  });
  run.time(work);
  run.floor_bytes(4 * x.size());
}

void order_rows(Run& run) {
  constexpr int64_t columns = 4096;
  const Floats x = run.random({run.count(8192), columns});
  const auto work = [&] { return argsort(x); };
  run.check(work(), 0, [x = Host(x)](int64_t i) {
    return static_cast<double>(column_at_rank(x, i / columns, columns, i % columns, std::less()));
  });
  run.time(work);
  run.floor_bytes(12 * x.size());
}

void count_bins(Run& run) {
  constexpr int64_t bins = 256;
  const Array<int64_t> x = run.integers({run.count(64 * mega)}, bins);
  const auto work = [&] { return bincount(x, bins); };
  std::array<double, bins> counts{};
  for (const int64_t bin : x.to_vector()) ++counts[bin];
  run.check(work(), 0, [&](int64_t i) { return counts[i]; });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

void scatter_rows(Run& run) {
  constexpr int64_t places = 10000;
  constexpr int64_t width = 64;
  const Floats rows = run.random({run.count(2 * mega), width});
  const Array<int64_t> indices = run.integers({rows.shape(0)}, places);
  const auto work = [&] { return scatter_add(zeros<float>({places, width}), indices, rows); };
  std::vector<double> sums(places * width);
  const std::vector<int64_t> place = indices.to_vector();
  int64_t at = 0;
  for (const float value : rows.to_vector()) {
    sums[place[at / width] * width + at % width] += value;
    ++at;
  }
  run.check(work(), 1e-4, [&](int64_t i) { return sums[i]; });
  run.time(work);
  run.floor_bytes(4 * rows.size() + 8 * indices.size() + 4 * places * width);
}

} // namespace

std::vector<Workload> formula_workloads() {
  return {{"formulas.layer_norm", layer_norm},
          {"formulas.cross_entropy", cross_entropy},
          {"formulas.planes", planes},
          {"formulas.stencil3d", stencil3d},
          {"formulas.kernel_sum", kernel_sum},
          {"formulas.escape_time", escape_time},
          {"formulas.payoff", payoff},
          {"formulas.topk", top_ten},
          {"formulas.argsort", order_rows},
          {"formulas.bincount", count_bins},
          {"formulas.scatter_rows", scatter_rows}};
}

} // namespace bench
