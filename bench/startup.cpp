// A user's file of five expressions. It times the first run of each; startup.sh times its
// compiling.

#include <afx/afx.hpp>

#include <ctime>
#include <iostream>

using namespace afx;

namespace {

double milliseconds() {
  std::timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * static_cast<double>(now.tv_sec) + 1e-6 * static_cast<double>(now.tv_nsec);
}

template <class X> void time_first_run(const char* name, const X& expression) {
  const double start = milliseconds();
  eval(expression);
  synchronize();
  std::cout << "  " << name << ' ' << milliseconds() - start << " ms\n";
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
