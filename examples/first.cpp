#include <afx/afx.hpp>
#include <iostream>
using namespace afx;

int main() {
  Matrix<float> X = randn<float>({10000, 64});
  Vector<float> y = cast<float>(X(slice(), 0) > 0), w = zeros<float>({64});
  for (int step = 0; step < 100; ++step)
    w -= X.t() * (1 / (1 + exp(-(X * w))) - y) / 10000; // no transpose, no eval()
  auto [U, s, Vt] = svd(X);
  std::cout << w(slice(0, 3)) << '\n' << s(0) << '\n' << explain(X - mean(X, 0));
}
