// Least squares on J. Longley's 1967 employment data, whose condition number of 4.9e9 defeats the
// normal equations. The file has a header, and then a row number, the response and six regressors.

#include <afx/afx.hpp>

#include <iomanip>
#include <iostream>

using namespace afx;

int main(int argc, char** argv) try {
  if (argc != 2) throw ValueError("usage: afx-longley LONGLEY_CSV");
  const Matrix<double> table = load_csv<double>(argv[1]);
  const Vector<double> y = table(slice(), 1);
  const Matrix<double> X = pad(table(slice(), slice(2, {})), {{0, 0}, {0, 1}}, 1);

  std::cout << "condition number: " << cond(X).item() << '\n' << std::setprecision(15);
  for (const double coefficient : lstsq(X, y).to_vector()) std::cout << coefficient << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
