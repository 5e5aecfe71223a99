// Products whose neighbours are written out with plain operators.

#include "harness.hpp"

#include <cmath>

namespace bench {
namespace {

using namespace afx;

template <class T> Array<T> random_of(Run& run, const Shape& shape) {
  Array<T> x = cast<T>(run.random(shape));
  eval(x);
  return x;
}

struct Heads {
  int64_t length = 2048;
  int64_t width = 64;
  bool is_causal = false;
  bool shares_keys = false;
};

template <class T> class Attention {
public:
  Attention(Run& run, Heads heads) : heads_(heads) {
    heads_.length = run.side(heads.length);
    Shape shape(run.count(8), 12, heads_.length, heads.width);
    inputs[0] = random_of<T>(run, shape);
    if (heads.shares_keys) shape[1] = 1;
    inputs[1] = random_of<T>(run, shape);
    inputs[2] = random_of<T>(run, shape);
  }

  Array<T> operator()(const std::array<Array<T>, 3>& x) const {
    Floats scores = cast<float>(matmul(x[0], x[1].t())) / std::sqrt(heads_.width);
    const Array<int64_t> places = arange<int64_t>(heads_.length);
    if (heads_.is_causal) scores = where(places <= places(slice(), newaxis), scores, -INFINITY);
    return matmul(cast<T>(softmax(scores, -1)), x[2]);
  }

  /// The weights that one row of the first head gives to the values.
  std::vector<double> shares(int64_t row, const Host& q, const Host& k) const {
    std::vector<double> terms(heads_.length);
    for (int64_t j = 0; j < (heads_.is_causal ? row + 1 : heads_.length); ++j)
      terms[j] = std::exp(total(heads_.width, [&](int64_t i) { return q(row, i) * k(j, i); }) /
                          std::sqrt(heads_.width));
    const double all = total(heads_.length, [&](int64_t j) { return terms[j]; });
    for (double& term : terms) term /= all;
    return terms;
  }

  Host first_head(int input) const { return Host(cast<float>(inputs[input](0, 0))); }

  std::array<Array<T>, 3> inputs;

private:
  Heads heads_;
};

template <class T> constexpr double tolerance = sizeof(T) > 2 ? 1e-5 : 2e-2;

template <class T> std::function<void(Run&)> attention(Heads heads) {
  return [=](Run& run) {
    const Attention<T> attend(run, heads);
    const std::array hosts{attend.first_head(0), attend.first_head(1), attend.first_head(2)};
    Array<T> result = attend(attend.inputs);
    eval(result);
    run.check(cast<float>(result(0, 0)), tolerance<T>, [&](int64_t i) {
      const std::vector<double> shares = attend.shares(i / heads.width, hosts[0], hosts[1]);
      return total(std::ssize(shares),
                   [&](int64_t j) { return shares[j] * hosts[2](j, i % heads.width); });
    });
    run.time([&] { return attend(attend.inputs); });
  };
}

template <class T> void attention_gradient(Run& run) {
  const Attention<T> attend(run, {});
  const Array<T> cotangent = random_of<T>(run, attend.inputs[0].shape());
  const auto work = [&] {
    const auto [result, back] = vjp(attend, attend.inputs);
    return back(cotangent);
  };
  const std::array hosts{attend.first_head(0), attend.first_head(1)};
  std::vector<double> totals(attend.inputs[0].shape(2));
  const Host given(cast<float>(cotangent(0, 0)));
  for (int64_t row = 0; row < std::ssize(totals); ++row)
    std::ranges::transform(totals, attend.shares(row, hosts[0], hosts[1]), totals.begin(),
                           [&](double sum, double share) { return sum + share * given(row); });
  const std::array slopes = work();
  eval(slopes);
  run.check(cast<float>(slopes[2](0, 0, slice(), 0)), tolerance<T>,
            [&](int64_t j) { return totals[j]; });
  run.time(work);
}

void nearest_by_product(Run& run) {
  constexpr int64_t features = 128;
  const Matrix<float> points = run.random({run.count(mega / 4), features});
  const Matrix<float> centres = run.random({run.side(2048), features});
  const auto work = [&] {
    return argmin(sum(square(centres), 1).array() - (2 * points * centres.t()).array(), 1);
  };
  run.check(work(), 0, [&, x = Host(points), c = Host(centres)](int64_t i) {
    std::vector<double> distances(centres.shape(0));
    for (int64_t j = 0; j < std::ssize(distances); ++j)
      distances[j] = total(features, [&](int64_t k) { return std::pow(x(i, k) - c(j, k), 2); });
    return static_cast<double>(std::ranges::min_element(distances) - distances.begin());
  });
  run.time(work);
}

template <class X> auto gelu(const X& x) {
  using std::tanh;
  return 0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x)));
}

/// Its floor is the product alone.
void gelu_layer(Run& run) {
  const int64_t depth = run.side(768);
  const int64_t width = run.side(3072);
  const Array<bf16> x = random_of<bf16>(run, {run.side(16384), depth});
  const Array<bf16> w = random_of<bf16>(run, {depth, width});
  const Array<bf16> b = random_of<bf16>(run, {width});
  const auto work = [&] { return Array<bf16>(gelu(matmul(x, w) + b)); };
  const std::array hosts{Host(cast<float>(x)), Host(cast<float>(w)), Host(cast<float>(b))};
  run.check(work(), 3e-2, [&](int64_t i) {
    const int64_t j = i % width;
    return gelu(hosts[2](j) +
                total(depth, [&](int64_t k) { return hosts[0](i / width, k) * hosts[1](k, j); }));
  });
  run.time(work);
  run.floor([&] { return timeit([&] { eval(matmul(x, w)); }); });
}

} // namespace

std::vector<Workload> contraction_workloads() {
  std::vector<Workload> all{{"tiles.nearest", nearest_by_product},
                            {"tiles.gelu", gelu_layer},
                            {"tiles.gradient_f32", attention_gradient<float>},
                            {"tiles.gradient_bf16", attention_gradient<bf16>}};
  const std::vector<std::pair<std::string, Heads>> variants{{"attention", {}},
                                                            {"causal", {.is_causal = true}},
                                                            {"odd", {.length = 1999}},
                                                            {"shared", {.shares_keys = true}},
                                                            {"width24", {.width = 24}},
                                                            {"width80", {.width = 80}},
                                                            {"width128", {.width = 128}},
                                                            {"width256", {.width = 256}}};
  for (const auto& [name, heads] : variants) {
    all.push_back({"tiles." + name + "_f32", attention<float>(heads)});
    all.push_back({"tiles." + name + "_bf16", attention<bf16>(heads)});
  }
  return all;
}

} // namespace bench
