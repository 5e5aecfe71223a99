// The shapes that defeat simple schedules: thin, odd and misaligned.

#include "harness.hpp"

#include <cmath>

namespace bench {
namespace {

using namespace afx;

/// The full shape. Its longer side is the one that shrinks.
struct Size {
  int64_t rows;
  int64_t columns;

  Shape in(const Run& run) const {
    return rows >= columns ? Shape{run.count(rows), columns} : Shape{rows, run.count(columns)};
  }
};

void sum_along(Run& run, Size size, int axis) {
  const Floats x = run.random(size.in(run), 0, 1);
  const auto work = [&] { return sum(x, axis); };
  const int64_t columns = x.shape(1);
  run.check(work(), 1e-6, [&, host = x.to_vector(), length = x.shape(axis)](int64_t i) {
    return total(length,
                 [&](int64_t k) { return host[axis == 0 ? k * columns + i : i * columns + k]; });
  });
  run.time(work);
  run.floor_bytes(4 * (x.size() + x.shape(1 - axis)));
}

void scale_rows(Run& run, Size size) {
  const Floats x = run.random(size.in(run));
  const Floats row = run.random({x.shape(1)});
  const auto work = [&] { return x * row; };
  run.check(work(), 0, [x = x.to_vector(), row = row.to_vector()](int64_t i) {
    return x[i] * row[i % std::ssize(row)];
  });
  run.time(work);
  run.floor_bytes(8 * x.size() + 4 * row.size());
}

void normalize_rows(Run& run, Size size) {
  const Floats x = run.random(size.in(run), 1, 2);
  const auto work = [&] { return x / sum(x, 1, keepdims); };
  const int64_t columns = x.shape(1);
  run.check(work() * columns, 1e-6, [columns, x = x.to_vector()](int64_t i) {
    const double row = total(columns, [&](int64_t j) { return x[i - i % columns + j]; });
    return x[i] / row * static_cast<double>(columns);
  });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

void softmax_rows(Run& run, Size size) {
  const Floats x = run.random(size.in(run), -4, 4);
  const auto work = [&]() -> Floats {
    const auto e = exp(x - max(x, axis(1), keepdims));
    return e / sum(e, 1, keepdims);
  };
  const int64_t columns = x.shape(1);
  run.check(work() * columns, 1e-5, [columns, x = x.to_vector()](int64_t i) {
    const double row =
        total(columns, [&](int64_t j) { return std::exp(double{x[i - i % columns + j]}); });
    return std::exp(double{x[i]}) / row * static_cast<double>(columns);
  });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

void transpose(Run& run, Size size) {
  const Floats x = run.random(size.in(run));
  const auto work = [&] { return 2 * x.t(); };
  run.check(work(), 0, [rows = x.shape(0), columns = x.shape(1), x = x.to_vector()](int64_t i) {
    return 2 * x[i % rows * columns + i / rows];
  });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

void misaligned(Run& run) {
  const Floats x = run.random({run.count(100'000'007)});
  const Floats y = run.random({x.size()});
  const auto work = [&] { return 2 * x(slice(1, -2)) + y(slice(3, {})); };
  run.check(work(), 0,
            [x = x.to_vector(), y = y.to_vector()](int64_t i) { return 2 * x[i + 1] + y[i + 3]; });
  run.time(work);
  run.floor_bytes(12 * x.size());
}

} // namespace

std::vector<Workload> awkward_workloads() {
  constexpr Size tall{100'000'000, 2};
  constexpr Size wide{2, 100'000'000};
  constexpr Size odd{13001, 9973};
  constexpr Size narrow{4'000'001, 37};
  std::vector<Workload> workloads{{"misaligned", misaligned}};
  for (const auto& named :
       {std::pair{"tall", tall}, {"wide", wide}, {"odd", odd}, {"narrow", narrow}}) {
    const std::string name = named.first;
    const Size size = named.second;
    workloads.push_back({name + "_sum0", [=](Run& run) { sum_along(run, size, 0); }});
    workloads.push_back({name + "_sum1", [=](Run& run) { sum_along(run, size, 1); }});
    workloads.push_back({name + "_scale", [=](Run& run) { scale_rows(run, size); }});
    workloads.push_back({name + "_transpose", [=](Run& run) { transpose(run, size); }});
    // Two rows are too long to stay in a cache, so their floor would be another.
    if (size.rows > 2)
      workloads.push_back({name + "_normalize", [=](Run& run) { normalize_rows(run, size); }});
  }
  for (const int64_t columns : {13, 101, 1001, 9973})
    workloads.push_back({"odd_softmax" + std::to_string(columns),
                         [=](Run& run) { softmax_rows(run, {130'000'000 / columns, columns}); }});
  return workloads;
}

} // namespace bench
