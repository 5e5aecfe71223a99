// What the planner chooses by itself, at sizes that matter.

#include "contractions/tiled.hpp"
#include "internal/gpu_plan.hpp"
#include "runtime/context.hpp"

namespace afx::test {
namespace {

/// It is never computed.
template <class T> Array<T> planned_input(const Shape& shape) { return cumsum(ones<T>(shape), -1); }

template <ArrayLike X> std::string plan_for_h100(const X& x) {
  return runtime::describe(gpu_plan(detail::value_of(x)), default_device());
}

/// Without tensor cores, a GPU is faster with cuBLAS.
bool prefers_tiles() {
  const runtime::DeviceProfile& profile = runtime::context(default_device()).backend->profile();
  return !profile.is_gpu || profile.has_tensor_cores;
}

TEST_CASE("named scores are not stored, and can be read afterwards", "[contractions]") {
  if (!prefers_tiles()) return;
  const int64_t heads = default_device().is_cpu() ? 4 : 32;
  const Array<float> q = noise<float>({heads, 1024, 16}, 1);
  const Array<float> k = noise<float>({heads, 1024, 16}, 2);
  const Array<float> doubled = matmul(q, 2 * eye<float>(16));
  const Array<float> scores = matmul(doubled, k.t()) / 4;
  const Array<float> top = max_along(scores, -1);
  const Array<float> shares = softmax(scores, -1);
  const Array<float> mixed = matmul(shares, k);
  CHECK(cost_of([&] { eval(mixed, top); }).peak_bytes < 4 * scores.size() / 2);

  const Dense keys(Array<float>(k(1)));
  CHECK_VALUES(mixed(1),
               matmul(shares_of(matmul(Dense(Array<float>(q(1))), keys.t()) / 2), keys).data,
               tolerance<float>);
  CHECK(all(any(scores == top, -1)).item());
  eval(scores);
  CHECK_VALUES(max_along(scores, -1), top);
}

TEST_CASE("layers of attention and their gradient store no scores", "[contractions]") {
  if (!prefers_tiles()) return;
  const int64_t heads = default_device().is_cpu() ? 2 : 32;
  constexpr int64_t length = 2048;
  const Array<float> start = noise<float>({heads, length, 16}, 1);
  const auto model = [&](Array<float> x) {
    for (int layer = 0; layer < 9; ++layer) {
      // Pending work starts by its depth, which now passes the limit at other places in the layers.
      for (int step = 0; step < 3 * layer; ++step) x = -x;
      const Array<float> normed = x / sqrt(mean(square(x), -1, keepdims) + 1e-5);
      const Array<float> scores = matmul(normed, normed.t()) / 4;
      const Array<float> terms = exp(scores - stop_gradient(max_along(scores, -1)));
      const Array<float> shares = terms / sum_along(terms, -1);
      x = tanh(x + matmul(shares, normed));
    }
    return sum(x);
  };
  const int64_t score_bytes = 4 * heads * length * length;
  {
    const Profile profile;
    CHECK(cost_of([&] { eval(model(start)); }).peak_bytes < score_bytes / 2);
    std::istringstream report(profile.report());
    for (std::string line; std::getline(report, line);)
      if (line.find("contraction") != std::string::npos) CHECK(lacks(line, {"max", "sum"}) == "");
  }
  CHECK(cost_of([&] { eval(grad(model)(start)); }).peak_bytes < score_bytes);
}

TEST_CASE("products are tiled only where that pays", "[internal]") {
  const auto is_tiled = [](const auto& x) {
    return plan_for_h100(x).find("fused-product") != std::string::npos;
  };
  const Array<float> q = planned_input<float>({96, 2048, 64});
  CHECK(is_tiled(matmul(softmax(matmul(q, q.t()), -1), q)));
  const Array<float> points = planned_input<float>({100'000, 128});
  CHECK(is_tiled(argmin(matmul(points, points(slice(0, 2000)).t()), 1)));
  CHECK(is_tiled(argmax(matmul(points / 3, points.t()), 1)));
  CHECK(is_tiled(argmax(matmul(points, points.t()), 1)));
  CHECK(lacks(plan_for_h100(sum(matmul(points, points.t()), 1)), {"sum-of-product"}) == "");

  const Array<float> square = planned_input<float>({4096, 4096});
  CHECK_FALSE(is_tiled(matmul(square, square.t())));
  CHECK_FALSE(is_tiled(2 * matmul(points, points(slice(0, 2000)).t()) + 1));
  CHECK_FALSE(is_tiled(max(matmul(points(slice(0, 8)), points.t()), axis(1))));
  const ScopedOptions guard({.reassociate = false});
  CHECK_FALSE(is_tiled(matmul(softmax(matmul(q, q.t()), -1), q)));
}

} // namespace
} // namespace afx::test
