// Regression and principal components on a CSV file.
//
// Give it a table of your own, whose last column is the response, or let it make one.

#include "tutorial.hpp"

using namespace afx;
using tutorial::expect;

namespace {

/// Three features that vary along only two directions, nearly, and a response that is linear in
/// them. It is saved as a spreadsheet in much of Europe would save it.
std::string make_table() {
  const Matrix<double> mixing{{2, 1, 0}, {0, 1, 1}};
  const Matrix<double> X =
      randn<double>({500, 2}).matrix() * mixing + 0.05 * randn<double>({500, 3});
  const Vector<double> y = X * Vector<double>{3, -2, 0.5} + 10 + 0.001 * randn<double>({500});
  save_csv("table.csv", concatenate({X, y(slice(), newaxis)}, 1),
           {.delimiter = ';', .decimal = ',', .header = {"length", "width", "height", "price"}});
  return "table.csv";
}

} // namespace

int main(int argc, char** argv) try {
  // The header, the delimiter and the decimal mark are worked out from the file.
  const Matrix<double> table = load_csv<double>(argc > 1 ? argv[1] : make_table());
  const Matrix<double> X = table(slice(), slice(0, -1));
  const Vector<double> y = table(slice(), -1);

  // Least squares, with a column of ones for the intercept.
  const Matrix<double> design = pad(X, {{0, 0}, {0, 1}}, 1);
  const Vector<double> w = lstsq(design, y);
  std::cout << "coefficients, then the intercept: " << w << '\n';
  expect((norm(design.t() * (design * w - y)) <= 1e-8 * norm(design) * norm(y)).item(),
         "the residual is orthogonal to every column");

  // The principal components are the right singular vectors of the centred data.
  const auto [U, s, Vt] = svd(X - mean(X, 0));
  const Vector<double> explained = cumsum(square(s)) / sum(square(s));
  std::cout << "variance explained: " << explained << "\nfirst component: " << Vt(0) << '\n';

  if (argc > 1) return 0;
  expect(allclose(w, Vector<double>{3, -2, 0.5, 10}, 0, 0.01).item(), "they are the true ones");
  expect(explained(1).item() > 0.999, "two components are enough");
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
