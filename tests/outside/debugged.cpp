// The program that with_gdb.sh looks into.

#include <afx/afx.hpp>

#include <csignal>

int main() {
  const afx::Matrix<float> stored{{1.5F, 2, 3}, {4, 5, 6}};
  const afx::Array<double> pending = exp(afx::cast<double>(stored));
  const auto column = stored(afx::slice(), 1);
  const std::vector list{afx::arange<int>(100)};
  afx::eval(list);
  const auto entries = sparse(afx::Matrix<float>{{0, 7, 0}, {8, 0, 9}}).t();
  return std::raise(SIGTRAP);
}
