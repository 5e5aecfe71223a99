// A fused kernel, a product, a factorization and a file, from outside the project.

#include <afx/afx.hpp>

int main() {
  const afx::Matrix<double> a{{1, 2}, {3, 4}};
  afx::save_npz_compressed("a.npz", {{"a", a}});
  const afx::Matrix<double> b = afx::load_npz<double>("a.npz", "a");
  return sum(2 * a.t() * b + 1).item() == 120 && std::abs(det(b).item() + 2) < 1e-12 ? 0 : 1;
}
