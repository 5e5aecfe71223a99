// Programs that are differentiated. Each gives the size of its derivative.

#include "programs/program.hpp"

#include <cmath>

namespace bench {
namespace programs {
namespace {

template <ArrayTree X> Doubles total_magnitude(const X& arrays) {
  eval(arrays);
  Doubles total = zeros<double>({});
  tree_map([&](const auto& x) { return total += magnitude(x); }, arrays);
  return total;
}

Floats logsumexp(const Floats& x) {
  const Floats top = max(x, axis(0));
  return top + log(sum(exp(x - top), 0));
}

/// The log-likelihood of a Gaussian mixture, with a triangular factor of each precision matrix.
Program mixture(bool small) {
  const int64_t n = small ? 50 : 65536;
  const int64_t k = small ? 3 : 32;
  const int64_t d = small ? 4 : 32;
  const Floats x = noise({n, d}, 1);
  const std::array<Floats, 4> start{0.1 * noise({k}, 2), noise({k, d}, 3), 0.1 * noise({k, d}, 4),
                                    0.1 * noise({k, d, d}, 5)};
  eval(x, start);
  const auto likelihood = [=](const std::array<Floats, 4>& parameters) {
    const auto& [weights, means, log_diagonals, below] = parameters;
    const Floats factors =
        tril(below, -1) + exp(log_diagonals)(whole, newaxis) * eye<float>(d).array();
    const Floats white = matmul(x - means(whole, newaxis), factors.t());
    const Floats scores =
        (weights + sum(log_diagonals, 1))(whole, newaxis) - 0.5 * sum(square(white), 2);
    return sum(logsumexp(scores)) - n * logsumexp(weights);
  };
  return [=] { return total_magnitude(grad(likelihood)(start)); };
}

Floats cross(const Floats& a, const Floats& b) {
  return stack({a(1) * b(2) - a(2) * b(1), a(2) * b(0) - a(0) * b(2), a(0) * b(1) - a(1) * b(0)});
}

/// A camera is a rotation vector, a centre, a focal length, a principal point and two distortions.
Floats projected(const std::pair<Floats, Floats>& view) {
  const auto& [camera, point] = view;
  const Floats x = point - camera(slice(3, 6));
  const Floats angle = sqrt(sum(square(camera(slice(0, 3)))));
  const Floats w = camera(slice(0, 3)) / angle;
  const Floats turned =
      x * cos(angle) + cross(w, x) * sin(angle) + w * sum(w * x) * (1 - cos(angle));
  const Floats p = turned(slice(0, 2)) / turned(2);
  const Floats r2 = sum(square(p));
  return p * (1 + camera(9) * r2 + camera(10) * r2 * r2) * camera(6) + camera(slice(7, 9));
}

/// The Jacobian of each observation, by its camera and its point.
Program bundle_adjustment(bool small) {
  const int64_t n = small ? 40 : mega;
  const Floats cameras =
      0.1 * noise({small ? 3 : 1000, 11}, 1) + Floats{0, 0, 0.3, 0, 0, -5, 2, 0, 0, 0, 0};
  const Floats points = noise({n / 4, 3}, 2);
  const Indices by_camera = arange<int64_t>(n) * 7919 % cameras.shape(0);
  const Indices of_point = arange<int64_t>(n) / 4;
  eval(cameras, points, by_camera, of_point);
  return [=] {
    const auto [first, second] =
        vmap(jacobian(projected))(std::pair<Floats, Floats>(cameras(by_camera), points(of_point)));
    eval(first, second);
    return Doubles(magnitude(first(slice(-40, {}))) + magnitude(second(slice(-40, {}))));
  };
}

/// It predicts the next input of a sequence.
Program lstm(bool small) {
  const int64_t steps = small ? 12 : 200;
  const int64_t batch = small ? 3 : 64;
  const int64_t in = small ? 5 : 256;
  const int64_t width = small ? 8 : 512;
  const Floats xs = noise({steps + 1, batch, in}, 1);
  const std::array<Floats, 4> start{
      noise({in, 4 * width}, 2) / std::sqrt(in), noise({width, 4 * width}, 3) / std::sqrt(width),
      0.1 * noise({4 * width}, 4), noise({width, in}, 5) / std::sqrt(width)};
  eval(xs, start);
  const auto loss = [=](const std::array<Floats, 4>& parameters) {
    const auto& [from_input, from_state, bias, to_output] = parameters;
    Floats h = zeros<float>({batch, width});
    Floats c = h;
    std::vector<Floats> states;
    for (int64_t t = 0; t < steps; ++t) {
      const auto gates = split(matmul(xs(t), from_input) + matmul(h, from_state) + bias, 4, 1);
      c = sigmoid(gates[0]) * c + sigmoid(gates[1]) * tanh(gates[2]);
      h = sigmoid(gates[3]) * tanh(c);
      states.push_back(h);
    }
    return mean(square(matmul(stack(states), to_output) - xs(slice(1, {}))));
  };
  return [=] { return total_magnitude(grad(loss)(start)); };
}

/// The energy at the receivers of `loops.seismic`, by the velocity at each point.
Program seismic_inversion(bool small) {
  const Seismic survey(small);
  const auto energy = [=](const Floats& velocity) {
    return sum(square(survey.run(square(velocity)).first));
  };
  return [=] { return total_magnitude(grad(energy)(survey.velocity)); };
}

} // namespace
} // namespace programs

std::vector<Workload> gradient_workloads() {
  using namespace programs;
  return {workload("jobs.grad_mixture", mixture, 166.7092),
          workload("jobs.grad_bundle", bundle_adjustment, 26.55449),
          workload("jobs.grad_lstm", lstm, 0.2134413),
          workload("jobs.grad_seismic", seismic_inversion, 1663.991)};
}

} // namespace bench
