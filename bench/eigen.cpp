#include "eigen.hpp"

#include <Eigen/Core>
#include <unsupported/Eigen/SpecialFunctions>

#include <numbers>

namespace bench::eigen {
namespace {

using Eigen::ArrayXf;
using Eigen::MatrixXf;
using Eigen::VectorXf;
using Table = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Row = Eigen::Array<float, 1, Eigen::Dynamic>;

ArrayXf uniform(int64_t n, float low = -1, float high = 1) {
  return low + (high - low) * (ArrayXf::Random(n) + 1) / 2;
}
Table table(int64_t rows, int64_t columns) { return Table::Random(rows, columns); }
MatrixXf matrix(int64_t rows, int64_t columns) { return MatrixXf::Random(rows, columns); }

} // namespace

Work sigmoid(int64_t n) {
  return [x = uniform(n, -6, 6), y = ArrayXf(n)]() mutable { y = 1 / (1 + (-x).exp()); };
}

Work black_scholes(int64_t n) {
  return [s = uniform(n, 5, 30), k = uniform(n, 1, 100), t = uniform(n, 0.25, 10), d1 = ArrayXf(n),
          n1 = ArrayXf(n), n2 = ArrayXf(n), discounted = ArrayXf(n), call = ArrayXf(n),
          put = ArrayXf(n)]() mutable {
    const float rate = 0.02F;
    const float volatility = 0.3F;
    const float root_half = 1 / std::numbers::sqrt2_v<float>;
    d1 = ((s / k).log() + (rate + volatility * volatility / 2) * t) / (volatility * t.sqrt());
    n1 = 0.5F + 0.5F * (d1 * root_half).erf();
    n2 = 0.5F + 0.5F * ((d1 - volatility * t.sqrt()) * root_half).erf();
    discounted = k * (-rate * t).exp();
    call = s * n1 - discounted * n2;
    put = discounted * (1 - n2) - s * (1 - n1);
  };
}

Work adam(int64_t n) {
  return [g = uniform(n), p = uniform(n), m = uniform(n), v = uniform(n, 0.1F, 1)]() mutable {
    m = 0.9F * m + 0.1F * g;
    v = 0.999F * v + 0.001F * g * g;
    p -= 0.001F * m / (v.sqrt() + 1e-8F);
  };
}

Work add_transposed(int64_t n) {
  return [a = table(n, n), b = table(n, n), c = Table(n, n)]() mutable { c = a + b.transpose(); };
}

Work stencil(int64_t n) {
  return [m = n - 2, u = table(n, n), v = Table(n - 2, n - 2)]() mutable {
    v = 0.25F *
        (u.block(0, 1, m, m) + u.block(2, 1, m, m) + u.block(1, 0, m, m) + u.block(1, 2, m, m));
  };
}

Work mse(int64_t n) {
  return [a = uniform(n), b = uniform(n), result = ArrayXf(1)]() mutable {
    result[0] = (a - b).square().mean();
  };
}

Work softmax(int64_t rows, int64_t columns) {
  return [x = table(rows, columns), y = Table(rows, columns)]() mutable {
    for (Eigen::Index i = 0; i < x.rows(); ++i) {
      y.row(i) = (x.row(i) - x.row(i).maxCoeff()).exp();
      y.row(i) /= y.row(i).sum();
    }
  };
}

Work standardize(int64_t rows, int64_t columns) {
  return [x = table(rows, columns), y = Table(rows, columns)]() mutable {
    const Row means = x.colwise().mean();
    y = x.rowwise() - means;
    const Row spreads = y.square().colwise().mean().sqrt();
    y.rowwise() /= spreads;
  };
}

Work nearest(int64_t points, int64_t centres, int64_t features) {
  return [x = table(points, features), c = table(centres, features),
          labels = std::vector<Eigen::Index>(points)]() mutable {
    for (Eigen::Index i = 0; i < x.rows(); ++i)
      (c.rowwise() - x.row(i)).square().rowwise().sum().minCoeff(&labels[i]);
  };
}

Work gemm(int64_t n, bool transpose_a, bool transpose_b) {
  using Eigen::MatrixXd;
  return [=, a = MatrixXd::Random(n, n).eval(), b = MatrixXd::Random(n, n).eval(),
          c = MatrixXd(n, n)]() mutable {
    if (transpose_a && transpose_b) c.noalias() = a.transpose() * b.transpose();
    else if (transpose_a) c.noalias() = a.transpose() * b;
    else if (transpose_b) c.noalias() = a * b.transpose();
    else c.noalias() = a * b;
  };
}

Work dense_layer(int64_t rows, int64_t inputs, int64_t outputs) {
  return [x = matrix(rows, inputs), w = MatrixXf(0.1F * matrix(inputs, outputs)),
          b = Row::Random(outputs).eval(), y = MatrixXf(rows, outputs)]() mutable {
    y.noalias() = x * w;
    y.array() = 1 / (1 + (-(y.array().rowwise() + b)).exp());
  };
}

Work gram(int64_t n, bool of_columns) {
  return [=, x = matrix(n, n), g = MatrixXf(n, n)]() mutable {
    if (of_columns) g.noalias() = x.transpose() * x;
    else g.noalias() = x * x.transpose();
  };
}

Work chain(int64_t n) {
  return [a = matrix(n, n), b = matrix(n, n), v = VectorXf(matrix(n, 1)),
          y = VectorXf(n)]() mutable { y.noalias() = a * b * v; };
}

Work trace_product(int64_t n) {
  return [a = matrix(n, n), b = matrix(n, n), result = ArrayXf(1)]() mutable {
    result[0] = (a * b).trace();
  };
}

Work logistic_grad(int64_t rows, int64_t columns) {
  return
      [x = matrix(rows, columns), w = VectorXf(0.1F * matrix(columns, 1)), y = uniform(rows, 0, 1),
       scores = VectorXf(rows), gradient = VectorXf(columns)]() mutable {
        scores.noalias() = x * w;
        scores.array() = 1 / (1 + (-scores.array()).exp()) - y;
        gradient.noalias() = x.transpose() * scores;
      };
}

Work gemm_small() {
  using Eigen::MatrixXd;
  return [a = MatrixXd(MatrixXd::Random(500, 784)), b = MatrixXd(MatrixXd::Random(784, 100)),
          c = MatrixXd(MatrixXd::Random(500, 100))]() mutable { c = 1.5 * a * b + 0.5 * c; };
}

Work rbm_step() {
  return [v0 = matrix(100, 784), w = MatrixXf(0.1F * matrix(784, 500)), a = Row(Row::Zero(784)),
          b = Row(Row::Zero(500))]() mutable {
    const auto activated = [](const MatrixXf& x, const Row& bias) -> MatrixXf {
      return 1 / (1 + (-(x.array().rowwise() + bias)).exp());
    };
    const MatrixXf h0 = activated(v0 * w, b);
    const MatrixXf v1 = activated(h0 * w.transpose(), a);
    const MatrixXf h1 = activated(v1 * w, b);
    w += 1e-6F * (v0.transpose() * h0 - v1.transpose() * h1);
    a += 1e-6F * (v0 - v1).colwise().sum().array();
    b += 1e-6F * (h0 - h1).colwise().sum().array();
  };
}

} // namespace bench::eigen
