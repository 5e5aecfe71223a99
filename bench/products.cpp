#include "eigen.hpp"
#include "floors.hpp"
#include "harness.hpp"

#include <cmath>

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
    return total(n, [&](int64_t k) {
      return a[transpose_a ? k * n + i : i * n + k] * b[transpose_b ? j * n + k : k * n + j];
    });
  });
  run.time(work);
  const auto side = static_cast<int>(n);
  run.floor(
      [&] { return gemm_floor({side, side, side, transpose_a, transpose_b, a.data(), b.data()}); });
  run.eigen([&] { return eigen::gemm(n, transpose_a, transpose_b); });
}

template <class T> void gemm_on_tensor_cores(Run& run, Precision precision, double tolerance) {
  const int64_t n = run.side(8192);
  const Matrix<T> A = cast<T>(run.random({n, n}));
  const Matrix<T> B = cast<T>(run.random({n, n}));
  eval(A, B);
  const ScopedOptions guard({.precision = precision});
  run.check(cast<float>(A * B), tolerance,
            [n, a = Host(cast<float>(A)), b = Host(cast<float>(B))](int64_t at) {
              return total(n, [&](int64_t k) { return a(at / n, k) * b(k, at % n); });
            });
  run.time([&] { return A * B; });
}

void dense_layer(Run& run) {
  const Matrix<float> X = run.random({run.count(65536), 784});
  const Matrix<float> W = run.random({784, 500}, -0.1, 0.1);
  const Vector<float> b = run.random({500});
  const auto work = [&] { return 1 / (1 + exp(-(X * W + b))); };
  run.check(work(), 1e-5, [x = Host(X), w = Host(W), b = Host(b)](int64_t at) {
    return 1 / (1 + std::exp(-b(at % 500) - total(784, [&](int64_t k) {
                  return x(at / 500, k) * w(k, at % 500);
                })));
  });
  run.time(work);
  run.eigen([&] { return eigen::dense_layer(X.shape(0), 784, 500); });
}

void gram(Run& run, bool of_columns) {
  const int64_t n = run.side(10000);
  const Matrix<float> X = run.random({n, n});
  const auto work = [&] { return of_columns ? X.t() * X : X * X.t(); };
  run.check(work(), 1e-3, [n, x = Host(of_columns ? X.t() : X)](int64_t at) {
    return total(n, [&](int64_t k) { return x(at / n, k) * x(at % n, k); });
  });
  run.time(work);
  run.eigen([&] { return eigen::gram(n, of_columns); });
}

void chain(Run& run) {
  const int64_t n = run.side(8192);
  const Matrix<float> A = run.random({n, n});
  const Matrix<float> B = run.random({n, n});
  const Vector<float> v = run.random({n}, -0.01, 0.01);
  const auto work = [&] { return A * B * v; };
  const Host b(B);
  const Host x(v);
  std::vector<double> inner(n);
  for (int64_t i = 0; i < n; ++i) inner[i] = total(n, [&](int64_t k) { return b(i, k) * x(k); });
  run.check(work(), 1e-3, [&, a = Host(A)](int64_t i) {
    return total(n, [&](int64_t k) { return a(i, k) * inner[k]; });
  });
  run.time(work);
  run.floor_bytes(8 * n * n);
  run.eigen([&] { return eigen::chain(n); });
}

void trace_product(Run& run) {
  const int64_t n = run.side(8192);
  const Matrix<float> A = run.random({n, n}, 0, 1);
  const Matrix<float> B = run.random({n, n}, 0, 1);
  const auto work = [&] { return trace(A * B); };
  run.check(work(), 1e-6, [n, a = Host(A), b = Host(B)](int64_t) {
    return total(n * n, [&](int64_t at) { return a(at / n, at % n) * b(at % n, at / n); });
  });
  run.time(work);
  run.floor_bytes(8 * n * n);
  run.eigen([&] { return eigen::trace_product(n); });
}

void logistic_grad(Run& run, int64_t columns, bool by_grad = false) {
  const int64_t rows = run.count(512 * mega / columns);
  const Matrix<float> X = run.random({rows, columns}, 0, 1);
  const Vector<float> w = run.random({columns}, -0.1, 0.1);
  const Vector<float> y = run.random({rows}, 0, 0.2);
  const auto loss = [&](const Vector<float>& at) {
    const Vector<float> scores = X * at;
    return sum(log1p(exp(scores)) - multiply(y, scores));
  };
  const auto work = [&] { return by_grad ? grad(loss)(w) : X.t() * (1 / (1 + exp(-(X * w))) - y); };
  const Host x(X);
  const Host weights(w);
  const Host labels(y);
  std::vector<double> errors(rows);
  for (int64_t i = 0; i < rows; ++i) {
    const double score = total(columns, [&](int64_t j) { return x(i, j) * weights(j); });
    errors[i] = 1 / (1 + std::exp(-score)) - labels(i);
  }
  run.check(work(), 1e-3,
            [&](int64_t j) { return total(rows, [&](int64_t i) { return x(i, j) * errors[i]; }); });
  run.time(work);
  run.floor_bytes(4 * X.size());
  run.eigen([&] { return eigen::logistic_grad(rows, columns); });
}

} // namespace

std::vector<Workload> product_workloads() {
  return {{"gemm_nn", [](Run& run) { gemm(run, false, false); }},
          {"gemm_nt", [](Run& run) { gemm(run, false, true); }},
          {"gemm_tn", [](Run& run) { gemm(run, true, false); }},
          {"gemm_tt", [](Run& run) { gemm(run, true, true); }},
          {"gemm_split",
           [](Run& run) { gemm_on_tensor_cores<float>(run, Precision::split_bf16, 1e-4); }},
          {"gemm_tf32", [](Run& run) { gemm_on_tensor_cores<float>(run, Precision::tf32, 0.1); }},
          {"gemm_bf16", [](Run& run) { gemm_on_tensor_cores<bf16>(run, Precision::full, 0.01); }},
          {"dense_layer", dense_layer},
          {"gram_tn", [](Run& run) { gram(run, true); }},
          {"gram_nt", [](Run& run) { gram(run, false); }},
          {"chain", chain},
          {"trace_product", trace_product},
          {"logistic_grad", [](Run& run) { logistic_grad(run, 256); }},
          {"logistic_by_grad", [](Run& run) { logistic_grad(run, 256, true); }},
          {"logistic_narrow", [](Run& run) { logistic_grad(run, 20); }},
          {"logistic_odd", [](Run& run) { logistic_grad(run, 1001); }}};
}

} // namespace bench
