// Slow steps run outside the lock.

#include "support/catch.hpp"
#include "support/testing.hpp"

#include <atomic>
#include <mutex>
#include <thread>

namespace afx::test {
namespace {

/// Whether this thread could run `small` twenty times, in the midst of one run of another's
/// `large`.
bool overlaps(const std::function<void()>& large, const std::function<void()>& small) {
  small();
  large(); // Their kernels are compiled now.
  for (int attempt = 0; attempt < 5; ++attempt) {
    const auto started = [] { return stats().library_calls + stats().kernel_launches; };
    const int64_t before = started();
    std::atomic<bool> is_done = false;
    const std::jthread other([&] {
      large();
      is_done = true;
    });
    while (started() == before) std::this_thread::yield();
    for (int i = 0; i < 20; ++i) small();
    if (!is_done) return true;
  }
  return false;
}

TEST_CASE("one thread's long step does not hold up another's work", "[concurrent]") {
  const Matrix<double> a = sample({400, 400});
  const Array<double> few = counting({8});
  const Matrix<double> pair{{1, 2}, {3, 4}};
  const auto factor = [&] { check(std::get<0>(svd(a, SvdRoute::bidiagonal))); };
  CHECK(overlaps(factor, [&] { CHECK(sum(few).item() == 28); }));
  Scalar<double> shared = sum(few);
  std::mutex mutex;
  const auto factor_scaled = [&] {
    const Scalar<double> total = sum(few + 0);
    const Matrix<double> u = std::get<0>(svd(a * total, SvdRoute::bidiagonal));
    {
      const std::lock_guard guard(mutex);
      shared = total;
    }
    check(u);
  };
  CHECK(overlaps(factor_scaled, [&] { // It needs only the first step of the other's plan.
    const std::lock_guard guard(mutex);
    CHECK(shared.item() == 28);
  }));
  if (!default_device().is_cpu()) return; // A GPU has one queue, and one set of library handles.
  CHECK(overlaps(factor, [&] { CHECK(sum(pair * (pair * pair)).item() == 290); }));
  CHECK(overlaps([&] { eval(max(sin(arange<double>(1 << 23)))); },
                 [&] { CHECK(sum(few).item() == 28); }));
}

TEST_CASE("memory is trimmed while other threads transform", "[engine][threads]") {
  std::atomic<int> wrong = 0;
  const std::jthread trimmer([](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(200)))
      trim_memory();
  });
  {
    std::vector<std::jthread> threads;
    for (const int64_t n : {4096, 65537, 100000})
      threads.emplace_back([&wrong, n] {
        for (int round = 0; round < 10; ++round) {
          const Array<double> spike = abs(fft(ones<double>({n}), axis(0), FftNorm::forward));
          if (!(max(abs(spike - (arange<int64_t>(n) == 0))).item() < 1e-12)) ++wrong;
        }
      });
  }
  CHECK(wrong == 0);
}

TEST_CASE("threads that need one pending result wait for it, and compute it once",
          "[engine][threads]") {
  const Matrix<double> a = 4 * eye<double>(200);
  eval(a);
  const int64_t calls = cost_of([&] { eval(inv(a)); }).library_calls;
  const Matrix<double> inverse = inv(a);
  std::atomic<int> wrong = 0;
  const Stats cost = cost_of([&] {
    std::vector<std::jthread> threads;
    for (int t = 0; t < 4; ++t)
      threads.emplace_back(
          [&, t] { wrong += sum(inverse(t) + t).item() == 0.25 + 200 * t ? 0 : 1; });
  });
  CHECK(wrong == 0);
  CHECK(cost.library_calls == calls);
}

TEST_CASE("a thread reads its views of an array while another writes to that",
          "[engine][threads]") {
  Array<double> x = counting({8, 100000});
  std::atomic<int> wrong = 0;
  for (int round = 0; round < 8; ++round) {
    const Array<double> row = x(round);
    const double first = round * 100000;
    const std::jthread reader([&] {
      for (int i = 0; i < 4; ++i)
        wrong += min(row(slice(i, {}))).item() == first + i && row(7).item() == first + 7 ? 0 : 1;
    });
    x(round) = sqrt(x(round)) * 0 - 1;
    eval(x);
  }
  CHECK(wrong == 0);
  CHECK(max(x).item() == -1);
}

TEST_CASE("threads share transforms, sorts and a memory limit", "[engine][threads]") {
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 3; ++t)
    threads.emplace_back([&, t] {
      const ScopedOptions guard({.memory_limit = default_device().is_cpu() ? 2 * mebibyte : 0});
      for (int i = 0; i < 10; ++i) {
        const Array<double> x = full<double>(16384 + 128 * i, t);
        wrong += std::lround(abs(rfft(sort(x))(0)).item()) == t * x.size() ? 0 : 1;
      }
    });
  threads.clear();
  CHECK(wrong == 0);
}

} // namespace
} // namespace afx::test
