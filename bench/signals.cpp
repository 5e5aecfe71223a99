// Fourier transforms, filters, layers and sparse products.

#include "harness.hpp"

#include <bit>
#include <numbers>

namespace bench {
namespace {

using namespace afx;

void fourier(Run& run) {
  const auto n = static_cast<int64_t>(std::bit_floor<std::uint64_t>(run.side(4096)));
  const Array<std::complex<float>> z =
      run.random({n, n}) + std::complex<float>(0, 1) * run.random({n, n});
  eval(z);
  const auto work = [&] { return fft2(z); };
  run.check(abs(work()(5, slice(0, 4))), 1e-3, [n, z = z.to_vector()](int64_t k) {
    std::complex<double> sum;
    for (int64_t i = 0; i < n * n; ++i) {
      const auto turns = static_cast<double>((i / n * 5 + i % n * k) % n) / static_cast<double>(n);
      sum += std::complex<double>(z[i]) * std::polar(1.0, -2 * std::numbers::pi * turns);
    }
    return std::abs(sum);
  });
  run.time(work);
  run.floor_bytes(16 * z.size());
}

void prime_fourier(Run& run) {
  constexpr int64_t n = 4099;
  const Shape shape{run.count(4096), n};
  const Array<std::complex<float>> z =
      run.random(shape) + std::complex<float>(0, 1) * run.random(shape);
  eval(z);
  const auto work = [&] { return fft(z); };
  run.check(abs(work()(-1)), 1e-3, [z = z(-1).to_vector()](int64_t k) {
    std::complex<double> sum;
    for (int64_t i = 0; i < n; ++i) {
      const double turns = static_cast<double>(i * k % n) / n;
      sum += std::complex<double>(z[i]) * std::polar(1.0, -2 * std::numbers::pi * turns);
    }
    return std::abs(sum);
  });
  run.time(work);
  run.floor_bytes(16 * z.size());
}

void filter(Run& run, int64_t side) {
  const int64_t n = run.side(8192);
  const Floats image = run.random({n, n});
  const Floats taps = run.random({side, side});
  const auto work = [&] { return correlate(image, taps, ConvolveMode::same); };
  run.check(work(), 1e-4, [n, side, image = Host(image), taps = Host(taps)](int64_t i) {
    return total(side * side, [&](int64_t tap) {
      const int64_t row = i / n + tap / side - side / 2;
      const int64_t column = i % n + tap % side - side / 2;
      const bool is_inside = std::min(row, column) >= 0 && std::max(row, column) < n;
      return is_inside ? image(row, column) * taps(tap / side, tap % side) : 0;
    });
  });
  run.time(work);
  run.floor_bytes(8 * image.size());
}

void smoothing(Run& run) {
  const Floats x = run.random({run.count(128 * mega)});
  const Floats b{0.125F};
  const Floats a{1, -0.875F};
  const auto work = [&] { return lfilter(b, a, x); };
  run.check(work(), 1e-5, [x = Host(x)](int64_t i) {
    return total(std::min<int64_t>(i + 1, 200),
                 [&](int64_t k) { return 0.125 * std::pow(0.875, k) * x(i - k); });
  });
  run.time(work);
  run.floor_bytes(8 * x.size());
}

/// Half types have their channels last in memory, as is usual for them.
template <class T> void layer(Run& run) {
  constexpr int64_t channels = 128;
  const int64_t n = run.side(56);
  const auto made = [&](int64_t count, int64_t side) -> Array<T> {
    if constexpr (sizeof(T) > 2) return run.random({count, channels, side, side});
    const Array<T> pixels = cast<T>(run.random({count, side, side, channels}));
    eval(pixels);
    return moveaxis(pixels, 3, 1);
  };
  const Array<T> x = made(run.side(64), n);
  const Array<T> w = made(channels, 3);
  const auto work = [&] { return conv2d(x, w, {.padding = 1}); };
  const Host image(ravel(cast<float>(x(0))));
  const Host taps(reshape(cast<float>(w), {channels, -1}));
  run.check(cast<float>(work()(0)), sizeof(T) > 2 ? 1e-4 : 1e-2, [&](int64_t i) {
    return total(channels * 9, [&](int64_t tap) {
      const int64_t row = i / n % n + tap / 3 % 3 - 1;
      const int64_t column = i % n + tap % 3 - 1;
      const bool is_inside = std::min(row, column) >= 0 && std::max(row, column) < n;
      return is_inside ? image((tap / 9 * n + row) * n + column) * taps(i / (n * n), tap) : 0;
    });
  });
  run.time(work);
}

void sparse_laplacian(Run& run) {
  const auto n = static_cast<int>(run.side(4096));
  const Vector<float> x = run.random({n * n});
  const Array<int> node = arange<int>(n * n)(slice(), newaxis);
  const Array<int> neighbour = node + Array<int>{-n, -1, 0, 1, n};
  const Array<bool> is_inside =
      neighbour >= 0 && neighbour < n * n && abs(neighbour % n - node % n) <= 1;
  const Array<int> rows = broadcast_to(node, neighbour.shape())(is_inside);
  const Array<int> columns = neighbour(is_inside);
  const Sparse<float> S =
      sparse(rows, columns, cast<float>(where(rows == columns, 4, -1)), {n * n, n * n});
  const auto work = [&] { return S * x; };
  run.check(work(), 1e-5, [n, x = Host(x)](int64_t i) {
    return 4 * x(i) - (i >= n ? x(i - n) : 0) - (i / n + 1 < n ? x(i + n) : 0) -
           (i % n > 0 ? x(i - 1) : 0) - (i % n + 1 < n ? x(i + 1) : 0);
  });
  run.time(work);
  run.floor_bytes(8 * S.nnz() + 12 * x.size());
}

} // namespace

std::vector<Workload> signal_workloads() {
  return {{"fft2", fourier},
          {"fft_prime", prime_fourier},
          {"filter_5", [](Run& run) { filter(run, 5); }},
          {"filter_15", [](Run& run) { filter(run, 15); }},
          {"filter_31", [](Run& run) { filter(run, 31); }},
          {"lfilter", smoothing},
          {"conv2d", layer<float>},
          {"conv2d_bf16", layer<bf16>},
          {"spmv", sparse_laplacian}};
}

} // namespace bench
