// A user's file of five expressions. It times the first run of each; startup.sh times its
// compiling.

#include <afx/afx.hpp>

#include <chrono>
#include <iostream>

using namespace afx;

namespace {

template <class X> void time_first_run(const char* name, const X& expression) {
  const auto start = std::chrono::steady_clock::now();
  eval(expression);
  synchronize();
  const std::chrono::duration<double, std::milli> spent = std::chrono::steady_clock::now() - start;
  std::cout << "  " << name << ' ' << spent.count() << " ms\n";
}

} // namespace

int main() {
  const Array<float> x = from_host(std::vector<float>(1 << 16, 0.5F), {256, 256});
  const Array<float> y = from_host(std::vector<float>(1 << 16, 2.0F), {256, 256});
  synchronize();
  time_first_run("axpy, with the compiler's own start:", 2 * x + y);
  time_first_run("sigmoid:", 1 / (1 + exp(-x)));
  time_first_run("add_transposed:", x + y.t());
  time_first_run("mse:", mean(square(x - y)));
  time_first_run("softmax:", exp(x) / sum(exp(x), 1, keepdims));
}
