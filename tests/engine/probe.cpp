// A small program for the tests that need a process of their own.

#include <afx/afx.hpp>

#include <iostream>
#include <latch>
#include <thread>

namespace {

afx::Array<double> outlives_main;

/// They are still at work, in kernels and in libraries, when the process ends.
void start_threads() {
  static std::latch busy(3);
  for (int thread = 0; thread < 3; ++thread)
    std::thread([] {
      for (int step = 0;; ++step) {
        const afx::Matrix<float> x = afx::randu<float>({300, 300 + step % 2});
        sum(abs(x * x.t())).item();
        if (step == 4) busy.count_down();
      }
    }).detach();
  busy.wait();
}

} // namespace

int main(int argc, char** argv) try {
  outlives_main = afx::Array<double>{1, 2, 3} * 2 + 1;
  const double total = sum(outlives_main * outlives_main).item();
  const afx::Stats stats = afx::stats();
  std::cout << "total " << total << ", compiled " << stats.compilations << ", from disk "
            << stats.disk_cache_hits << ", launched " << stats.kernel_launches << '\n';

  const std::string task = argc > 1 ? argv[1] : "";
  if (task == "threads") start_threads();
  if (task == "libraries") {
    const afx::Matrix<double> a = afx::randu<double>({200, 200});
    eval(fft(solve(a, a * a)), sparse(a) * a);
  }
} catch (const afx::Error& error) {
  std::cout << error.what() << '\n';
  return 1;
}
