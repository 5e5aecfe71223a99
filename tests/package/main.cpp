#include <afx/afx.hpp>

int main() {
  const afx::Matrix<double> a{{1, 2}, {3, 4}};
  return sum(2 * a.t() * a + 1).item() == 120 ? 0 : 1;
}
