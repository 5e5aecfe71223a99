// Principal components and logistic regression on a table of digit images.
//
// Each row of the file holds the pixels of one image, from 0 to 16, and then its digit, as in the
// UCI "Optical Recognition of Handwritten Digits" data of E. Alpaydin and C. Kaynak.

#include <afx/afx.hpp>

#include <iostream>
#include <limits>

using namespace afx;

namespace {

void principal_components(const Matrix<double>& pixels) {
  const Vector<double> plain = std::get<1>(svd(pixels));
  const auto noise = plain(0) * pixels.shape(0) * std::numeric_limits<double>::epsilon();
  std::cout << "pixel sum: " << sum(pixels) << "\nrank: " << count_nonzero(plain > noise) << '\n';

  const auto [U, s, Vt] = svd(pixels - mean(pixels, 0));
  const Vector<double> leading = s(slice(0, 3));
  std::cout << "leading singular values: " << leading << '\n'
            << "their share of the variance: " << square(leading) / sum(square(s)) << '\n';
}

void logistic_regression(const Matrix<double>& X, const Vector<double>& y) {
  Vector<double> w = zeros<double>({X.shape(1)});
  for (int step = 0; step < 200; ++step) w -= X.t() * (1 / (1 + exp(-(X * w))) - y) / X.shape(0);

  const Vector<double> p = 1 / (1 + exp(-(X * w)));
  std::cout << "norm of the weights: " << norm(w) << '\n'
            << "mean log loss: " << -mean(multiply(y, log(p)) + multiply(1 - y, log(1 - p))) << '\n'
            << "right: " << count_nonzero((p > 0.5) == (y > 0.5)) << " of " << y.size() << '\n';
}

} // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: afx-digits <digits.csv>\n";
    return 2;
  }
  const Matrix<double> table = load_csv<double>(argv[1]);
  const Matrix<double> pixels = table(slice(), slice(0, -1));
  std::cout << pixels.shape(0) << " images of " << pixels.shape(1) << " pixels, on "
            << pixels.device() << '\n';

  principal_components(pixels);
  std::cout << "telling 3 from the rest:\n";
  logistic_regression(pixels / 16, cast<double>(table(slice(), -1) == 3));
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
