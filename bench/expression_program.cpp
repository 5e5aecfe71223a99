// What `afx-bench --expression` compiles and runs, with the user's text in the two macros.

#include <afx/afx.hpp>

#include <iostream>

#ifndef AFX_BENCH_EXPRESSION
#define AFX_BENCH_INPUTS const Array<float> x = input<float>({1000});
#define AFX_BENCH_EXPRESSION 2 * x // NOLINT(bugprone-macro-parentheses)
#endif

using namespace afx;

template <class T> Array<T> input(const Shape& shape) {
  Array<T> values = randu<T>(shape);
  eval(values);
  return values;
}

template <class Work> void compare(Work work) {
  std::cout << explain(work());
  const double fused = timeit(work);
  const ScopedOptions guard({.fusion = false});
  const double unfused = timeit(work);
  std::cout.precision(2);
  std::cout << std::fixed << "fused " << fused * 1e6 << " us, unfused " << unfused * 1e6
            << " us: " << unfused / fused << " times as fast\n";
}

int main() try {
  AFX_BENCH_INPUTS
  ::compare([&] { return AFX_BENCH_EXPRESSION; });
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
