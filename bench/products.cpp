#include "eigen.hpp"
#include "floors.hpp"
#include "harness.hpp"

namespace bench {
namespace {

using namespace afx;

void gemm(Run& run, bool transpose_a, bool transpose_b) {
  const int64_t n = run.side(8192);
  const Matrix<double> A = run.random<double>({n, n});
  const Matrix<double> B = run.random<double>({n, n});
  const auto work = [&] { return (transpose_a ? A.t() : A) * (transpose_b ? B.t() : B); };

  const std::vector<double> a = A.to_vector();
  const std::vector<double> b = B.to_vector();
  run.check(work(), 1e-11, [&](int64_t at) {
    const int64_t i = at / n;
    const int64_t j = at % n;
    double total = 0;
    for (int64_t k = 0; k < n; ++k)
      total += a[transpose_a ? k * n + i : i * n + k] * b[transpose_b ? j * n + k : k * n + j];
    return total;
  });
  run.time(work);
  run.floor([&] { return gemm_floor({n, transpose_a, transpose_b, a.data(), b.data()}); });
  run.eigen([&] { return eigen::gemm(n, transpose_a, transpose_b); });
}

} // namespace

std::vector<Workload> product_workloads() {
  return {{"gemm_nn", [](Run& run) { gemm(run, false, false); }},
          {"gemm_nt", [](Run& run) { gemm(run, false, true); }},
          {"gemm_tn", [](Run& run) { gemm(run, true, false); }},
          {"gemm_tt", [](Run& run) { gemm(run, true, true); }}};
}

} // namespace bench
