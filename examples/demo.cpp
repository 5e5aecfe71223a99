// A first look: the device in use, an expression's plan, and what fusion is worth.

#include <afx/afx.hpp>

#include <iostream>

using namespace afx;

int main() try {
  for (const DeviceInfo& info : devices()) std::cout << info << '\n';
  std::cout << "Using " << default_device() << ".\n\n";

  const Array<float> x = randn<float>({default_device().is_cuda() ? 1 << 26 : 1 << 23});
  eval(x);
  const auto logistic = [&] { return 1 / (1 + exp(-x)); };
  std::cout << "1 / (1 + exp(-x)) = " << logistic() << '\n' << explain(logistic()) << '\n';

  const double fused = timeit(logistic);
  const double unfused = [&] {
    const ScopedOptions guard({.fusion = false});
    return timeit(logistic);
  }();
  std::cout.precision(3);
  std::cout << "fused " << fused * 1e3 << " ms, unfused " << unfused * 1e3
            << " ms: " << unfused / fused << " times as fast\n\n";

  const Matrix<double> A = randn<double>({300, 200});
  const Matrix<double> B = randn<double>({300, 100});
  Matrix<double> C = randn<double>({200, 100});
  eval(A, B, C);
  C = 1.5 * A.t() * B + 0.5 * C;
  std::cout << "C = 1.5 * A.t() * B + 0.5 * C\n" << explain(C);
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
