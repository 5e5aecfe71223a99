// Formulas on large batches of small matrices.

#include "harness.hpp"

#include <array>
#include <cmath>

namespace bench {
namespace {

using namespace afx;

template <int N> using Square = std::array<std::array<double, N>, N>;

/// The matrix of a batch that holds row-major position `i`.
template <int N> Square<N> matrix_around(const std::vector<float>& batch, int64_t i) {
  Square<N> a{};
  for (int k = 0; k < N * N; ++k) a[k / N][k % N] = batch[i - i % (N * N) + k];
  return a;
}

/// By Gauss-Jordan elimination without pivoting, so the diagonal must dominate.
template <int N> Square<N> inverse_of(Square<N> a) {
  for (int k = 0; k < N; ++k) {
    const double pivot = std::exchange(a[k][k], 1);
    for (double& element : a[k]) element /= pivot;
    for (int row = 0; row < N; ++row) {
      if (row == k) continue;
      const double factor = std::exchange(a[row][k], 0);
      for (int column = 0; column < N; ++column) a[row][column] -= factor * a[k][column];
    }
  }
  return a;
}

/// U Vt, by Newton's iteration for the polar decomposition.
Square<3> orthogonal_factor(Square<3> a) {
  for (int step = 0; step < 12; ++step) {
    const Square<3> inverse = inverse_of<3>(a);
    for (int k = 0; k < 9; ++k) a[k / 3][k % 3] = (a[k / 3][k % 3] + inverse[k % 3][k / 3]) / 2;
  }
  return a;
}

Floats dominant_batch(Run& run, int64_t count, int64_t side) {
  Floats a = run.random({run.count(count), side, side}) + (side + 1) * eye<float>(side).array();
  eval(a);
  return a;
}

void small_products(Run& run) {
  constexpr int n = 16;
  const Floats a = run.random({run.count(131072), n, n});
  const Floats b = run.random(a.shape());
  const auto work = [&]() -> Floats { return tanh(matmul(a, b.t())) + a; };
  run.check(work(), 1e-5, [a = a.to_vector(), b = b.to_vector()](int64_t i) {
    const auto left = matrix_around<n>(a, i)[i / n % n];
    const auto right = matrix_around<n>(b, i)[i % n];
    return std::tanh(total(n, [&](int64_t k) { return left[k] * right[k]; })) + a[i];
  });
  run.time(work);
  run.floor_bytes(12 * a.size());
}

void small_inverse(Run& run) {
  const Floats a = dominant_batch(run, mega, 4);
  const auto work = [&] { return inv(a); };
  run.check(work(), 1e-5, [a = a.to_vector()](int64_t i) {
    return inverse_of<4>(matrix_around<4>(a, i))[i / 4 % 4][i % 4];
  });
  run.time(work);
  run.floor_bytes(8 * a.size());
}

void small_svd(Run& run) {
  const Floats a = dominant_batch(run, 65536, 3);
  const auto work = [&] {
    const auto [u, s, vt] = svd(a);
    return matmul(u, vt);
  };
  run.check(work(), 1e-4, [a = a.to_vector()](int64_t i) {
    return orthogonal_factor(matrix_around<3>(a, i))[i / 3 % 3][i % 3];
  });
  run.time(work);
  run.floor_bytes(8 * a.size());
}

} // namespace

std::vector<Workload> small_matrix_workloads() {
  return {{"formulas.small_products", small_products},
          {"formulas.small_inverse", small_inverse},
          {"formulas.small_svd", small_svd}};
}

} // namespace bench
