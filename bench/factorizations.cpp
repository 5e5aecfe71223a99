// Factorizations with their vectors, each checked by rebuilding its matrix.

#include "harness.hpp"

#include <fmt/format.h>

#include <limits>

namespace bench {
namespace {

using namespace afx;

/// A random matrix, or a batch of them, with a diagonal that makes it positive definite.
template <class T> Array<T> definite(Run& run, const Shape& shape) {
  const Array<T> x = run.random<T>(shape);
  Array<T> a = x + x.t() + 2 * x.shape(-1) * eye<T>(x.shape(-1));
  eval(a);
  return a;
}

template <class T> void check_rebuilt(const Run& run, const Array<T>& rebuilt, const Array<T>& a) {
  const double scale = max(abs(a)).item();
  run.check(rebuilt / scale, 1e4 * std::numeric_limits<T>::epsilon(),
            [&, host = a.to_vector()](int64_t i) { return host[i] / scale; });
}

template <class T> void svd_of(Run& run, const Shape& shape) {
  const Array<T> a = run.random<T>(shape);
  const auto [u, s, vt] = svd(a);
  check_rebuilt<T>(run, matmul(u * s, vt), a);
  run.time([&] { return svd(a); });
}

template <class T> void qr_of(Run& run, const Shape& shape) {
  const Array<T> a = run.random<T>(shape);
  const auto [q, r] = qr(a);
  check_rebuilt<T>(run, matmul(q, r), a);
  run.time([&] { return qr(a); });
}

template <class T> void lu_of(Run& run, const Shape& shape) {
  const Array<T> a = run.random<T>(shape);
  const auto [p, l, u] = lu(a);
  check_rebuilt<T>(run, matmul(p, matmul(l, u)), a);
  run.time([&] { return lu_factor(a); });
}

template <class T> void cholesky_of(Run& run, const Shape& shape) {
  const Array<T> a = definite<T>(run, shape);
  const Array<T> l = cholesky(a);
  check_rebuilt<T>(run, matmul(l, l.t()), a);
  run.time([&] { return cholesky(a); });
}

template <class T> void eigh_of(Run& run, const Shape& shape) {
  const Array<T> a = definite<T>(run, shape);
  const auto [w, v] = eigh(a);
  check_rebuilt<T>(run, matmul(v * w, v.t()), a);
  run.time([&] { return eigh(a); });
}

void solve_batch(Run& run) {
  const Floats a = definite<float>(run, {run.count(100000), 8, 8});
  const Floats b = run.random({a.shape(0), 8, 1});
  check_rebuilt<float>(run, matmul(a, solve(a, b)), b);
  run.time([&] { return solve(a, b); });
}

template <class T> void add_workloads(std::vector<Workload>& all) {
  const auto add = [&](const char* name, void (*factor)(Run&, const Shape&), bool takes_tall) {
    for (const int64_t side : {1000, 4096})
      all.push_back({fmt::format("{}_{}_f{}", name, side, 8 * sizeof(T)),
                     [=](Run& run) { factor(run, {run.side(side), run.side(side)}); }});
    if (takes_tall)
      all.push_back({fmt::format("{}_tall_f{}", name, 8 * sizeof(T)),
                     [=](Run& run) { factor(run, {run.count(mega), 64}); }});
  };
  add("svd", svd_of<T>, true);
  add("qr", qr_of<T>, true);
  add("lu", lu_of<T>, false);
  add("cholesky", cholesky_of<T>, false);
  add("eigh", eigh_of<T>, false);
}

} // namespace

std::vector<Workload> factorization_workloads() {
  std::vector<Workload> all{{"solve_batch", solve_batch}};
  add_workloads<float>(all);
  add_workloads<double>(all);
  return all;
}

} // namespace bench
