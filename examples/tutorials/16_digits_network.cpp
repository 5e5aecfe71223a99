// A neural network: the gradient of a loss by a whole struct of weights.
//
// Each row of the file holds the 64 pixels of one image, from 0 to 16, and then its digit, as in
// the UCI "Optical Recognition of Handwritten Digits" data of E. Alpaydin and C. Kaynak.

#include "tutorial.hpp"

#include <boost/hana/define_struct.hpp>

using namespace afx;
using tutorial::expect;

namespace {

struct Network {
  BOOST_HANA_DEFINE_STRUCT(Network, (Matrix<float>, hidden), (Vector<float>, hidden_bias),
                           (Matrix<float>, output), (Vector<float>, output_bias));
};

Matrix<float> scores(const Network& net, const Matrix<float>& images) {
  return maximum(images * net.hidden + net.hidden_bias, 0) * net.output + net.output_bias;
}

Scalar<float> cross_entropy(const Network& net, const Matrix<float>& images,
                            const Vector<int>& digits) {
  Matrix<float> s = scores(net, images);
  s -= stop_gradient(max(s, axis(1), keepdims)); // It cancels, and keeps exp in range.
  return mean(log(sum(exp(s), 1, keepdims)) - take_along_axis(s, digits(slice(), newaxis)));
}

} // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: 16_digits_network <digits.csv>\n";
    return 2;
  }
  seed(1);
  const Matrix<float> table = permutation(load_csv<float>(argv[1]));
  const Matrix<float> images = table(slice(), slice(0, -1)) / 16;
  const Vector<int> digits = cast<int>(table(slice(), -1));
  const slice seen(0, table.shape(0) * 3 / 4);
  const slice held_out(seen.stop, {});

  Network net{randn<float>({64, 128}) / 8, zeros<float>({128}), randn<float>({128, 10}) / 11,
              zeros<float>({10})};
  Network velocity = tree_map([](const auto& w) { return zeros_like(w); }, net);
  constexpr int steps = 300;
  for (int step = 0; step < steps; ++step) {
    // The gradient is a Network too. The further arguments are constants.
    const auto [loss, gradient] = value_and_grad(cross_entropy)(net, images(seen), digits(seen));
    velocity = tree_map([](const auto& v, const auto& g) { return 0.9 * v - 0.3 * g; }, velocity,
                        gradient);
    net = tree_map([](const auto& w, const auto& v) { return w + v; }, net, velocity);
    eval(net, velocity, loss);
    tutorial::progress(step, steps, "loss", loss);
  }

  const double right = mean(argmax(scores(net, images(held_out)), 1) == digits(held_out)).item();
  std::cout << "right on the held-out images: " << right << '\n';
  expect(right > 0.95, "it reads over 95% of the digits that it has not seen");
}
