// Laziness: a statement only records its work, so that afx can fuse it with the next.

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

int main() {
  const Array<float> x = randn<float>({1000, 500});
  eval(x); // starts the work now
  reset_stats();

  // A softmax, in three statements.
  const Array<float> shifted = x - max(x, axis(1), keepdims);
  const Array<float> e = exp(shifted);
  const Array<float> p = e / sum(e, 1, keepdims);
  expect(stats().kernel_launches == 0, "nothing has run yet");

  // A plan lists each step with its schedule, its traffic, and what it stores and why.
  std::cout << explain(p);

  // eval(), or reading a value, runs what it needs. `shifted` and `e` are never written to memory.
  eval(p);
  expect(stats().kernel_launches == 1, "all of it was one kernel");
  expect(allclose(sum(p, 1), 1).item(), "each row adds up to 1");

  // With fusion off each operation is a kernel. Elementwise results keep their very bits.
  const std::vector<float> together = (1 / (1 + exp(-x))).to_vector();
  const ScopedOptions guard({.fusion = false});
  std::cout << explain(1 / (1 + exp(-x)));
  expect((1 / (1 + exp(-x))).to_vector() == together, "fusion changed no bit");
}
