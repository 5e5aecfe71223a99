// Operations beyond arithmetic. Their floor is one read of the input and one write of the result,
// which a scan, a scatter or a sort cannot reach.

#include "harness.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bench {
namespace {

using namespace afx;

constexpr int64_t width = 128;

void variance(Run& run) {
  const Floats x = run.random({run.count(mega), width}, 5, 6);
  const auto work = [&] { return var(x, 0); };
  run.check(work(), 1e-6, [rows = static_cast<double>(x.shape(0)), x = x.to_vector()](int64_t j) {
    double total = 0;
    double squares = 0;
    for (int64_t i = j; i < std::ssize(x); i += width) {
      total += x[i];
      squares += double{x[i]} * x[i];
    }
    return squares / rows - std::pow(total / rows, 2);
  });
  run.time(work);
  run.floor_bytes(4 * x.size());
}

void variance_gradient(Run& run) {
  const Floats x = run.random({run.count(mega), width}, 5, 6);
  const auto slopes = grad([](const Floats& at) { return sum(var(at, 1)); });
  const auto work = [&] { return slopes(x); };
  run.check(work(), 1e-6, [x = Host(x)](int64_t i) {
    const double mean = total(width, [&](int64_t j) { return x(i / width, j); }) / width;
    return 2 * (x(i / width, i % width) - mean) / width;
  });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

void laplacian(Run& run) {
  const int64_t n = run.side(8192);
  const Floats u = run.random({n, n});
  const auto work = [&] {
    return roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u;
  };
  run.check(work(), 1e-5, [n, u = u.to_vector()](int64_t i) {
    const auto at = [&](int down, int across) -> double {
      return u[(i / n + n + down) % n * n + (i + n + across) % n];
    };
    return at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1) - 4 * at(0, 0);
  });
  run.time(work);
  run.floor_bytes(8 * u.size());
}

void join(Run& run) {
  const Floats x = run.random({run.count(mega / 2), width});
  const Floats y = run.random(x.shape());
  const auto work = [&] { return 2 * concatenate({x, y}, 1); };
  run.check(work(), 0, [x = x.to_vector(), y = y.to_vector()](int64_t i) {
    return 2 * (i / width % 2 == 0 ? x : y)[i / (2 * width) * width + i % width];
  });
  run.time(work);
  run.floor_bytes(16 * x.size());
}

void gather_rows(Run& run) {
  const Floats x = run.random({run.count(mega), width});
  const Array<int64_t> rows = permutation(x.shape(0));
  const auto work = [&] { return 2 * x(rows); };
  run.check(work(), 0, [x = x.to_vector(), rows = rows.to_vector()](int64_t i) {
    return 2 * x[rows[i / width] * width + i % width];
  });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

void running_sum(Run& run) {
  const Floats x = run.random({run.count(128 * mega)}, 0, 1);
  const auto work = [&] { return cumsum(x); };
  const std::vector<float> host = x.to_vector();
  std::vector<double> totals(host.size());
  std::inclusive_scan(host.begin(), host.end(), totals.begin(), std::plus(), 0.0);
  run.check(work(), 1e-6, [&](int64_t i) { return totals[i]; });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

void scatter(Run& run) {
  const Floats x = run.random({run.count(16 * mega)}, 0, 1);
  const Array<int> bins = randint<int>(0, 1000, x.shape());
  eval(bins);
  const auto work = [&] { return scatter_add(zeros<float>({1000}), bins, x); };
  std::vector<double> totals(1000);
  const std::vector<float> host = x.to_vector();
  for (auto term = host.begin(); const int bin : bins.to_vector()) totals[bin] += *term++;
  run.check(work(), 1e-6, [&](int64_t i) { return totals[i]; });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

void sort_all(Run& run) {
  const Floats x = run.random({run.count(16 * mega)});
  const auto work = [&] { return sort(x); };
  std::vector<float> host = x.to_vector();
  std::sort(host.begin(), host.end());
  run.check(work(), 0, [&](int64_t i) { return host[i]; });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

} // namespace

std::vector<Workload> vocabulary_workloads() {
  return {{"variance", variance},       {"variance_grad", variance_gradient},
          {"laplacian", laplacian},     {"concatenate", join},
          {"gather_rows", gather_rows}, {"cumsum", running_sum},
          {"scatter_add", scatter},     {"sort", sort_all}};
}

} // namespace bench
