// Data larger than the GPU: the program stays the same, and slows down instead of failing.
//
// A limit stands in for a small card. On the CPU it moves arrays in the same way, to no gain.

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

int main() {
  const std::int64_t n = default_device().is_cuda() ? 8192 : 1024;
  const std::int64_t matrix_bytes = n * n * 4;
  const ScopedOptions small_card({.memory_limit = matrix_bytes});

  // Arrays that are not in use move to the host, and come back when they are.
  std::vector<Array<float>> parts(12);
  for (int i = 0; i < 12; ++i) eval(parts[i] = full<float>({n / 4, n}, i));
  std::cout << memory_use() << '\n';
  Scalar<float> total = 0;
  for (const Array<float>& part : parts) eval(total += mean(part));
  expect(total.item() == 66 && stats().evictions > 0, "three times the limit was added up");
  parts.clear();

  // A product that does not fit is computed in tiles, which travel while others are multiplied.
  const Matrix<float> A = randn<float>({n, n});
  const Matrix<float> B = randn<float>({n, n});
  offload(A, B); // not required: it says that they should stay on the host
  const Matrix<float> C = A.t() * B;
  std::cout << explain(C);

  const Profile profile;
  offload(C);
  std::cout << profile.report();
  profile.save("tiles.json"); // a timeline for Perfetto

  const Vector<float> v = randn<float>({n});
  expect((norm(C * v - A.t() * (B * v)) < 1e-4 * norm(C * v)).item(), "the product is right");
  expect(stats().peak_bytes <= matrix_bytes, "the limit held");
}
