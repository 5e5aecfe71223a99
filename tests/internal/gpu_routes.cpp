// What is decided for a GPU, checked without one.

#include "internal/gpu_plan.hpp"
#include "jit/plan/solver_batches.hpp"
#include "lower/linalg/routes.hpp"
#include "runtime/context.hpp"
#include "runtime/run/split_gemm.hpp"
#include "support/number.hpp"

namespace afx::test {
namespace {

template <ArrayLike X> std::string explain_for_gpu(const X& x) {
  return describe(gpu_plan(detail::value_of(x)), Device::cuda());
}

TEST_CASE("a GPU's products take in biases, casts and precisions", "[internal]") {
  const Matrix<float> a = sample<float>({4096, 4096});
  const Vector<float> v = sample<float>({4096});
  const Matrix<bf16> halves = cast<bf16>(a);
  eval(halves);
  CHECK(lacks(explain_for_gpu(a * a + v), {"0 kernels", "fold-bias"}) == "");
  CHECK(lacks(explain_for_gpu(tanh(a * a + v)), {"1 kernel, 1 library call", "add_tanh"}) == "");
  CHECK(lacks(explain_for_gpu(halves.t() * halves), {"0 kernels", "bfloat16", "fold-cast"}) == "");
  CHECK(lacks(explain_for_gpu(cast<float>(halves) * a), {"gemm NN, float32, m"}) == "");
  {
    const ScopedOptions guard({.precision = Precision::tf32});
    CHECK(lacks(explain_for_gpu(a.t() * a), {"0 kernels", "float32 in TF32"}) == "");
  }
  const ScopedOptions guard({.precision = Precision::split_bf16});
  CHECK(lacks(explain_for_gpu(a * tanh(a) / 2), {"split-bf16", "fold-alpha"}) == "");
  CHECK(lacks(explain_for_gpu(a(slice(0, 99)) * a), {"0 kernels"}) == "");
  CHECK(lacks(explain_for_gpu(a * a * v), {"chain-order", "check of range"}) == "");
  const Matrix<float> small = sample<float>({64, 64}); // Regrouping it would not pay for a wait.
  CHECK(lacks(explain_for_gpu(small * small * small(0)), {"gemm", "fused-matvec"}) == "");
}

TEST_CASE("a GPU streams rows with the thread groups of the whole, and keeps half products short",
          "[internal]") {
  const auto stepwise = [](const auto& x) {
    return gpu_plan(detail::value_of(x), {}, 64 * mebibyte);
  };
  const Shape shape{1 << 20, 4096};
  const auto without_memory =
      graph::make_buffer(runtime::context(default_device()).memory, 4 * shape.elements());
  const auto x = detail::like<Array<float>>(graph::make_stored(
      DType::float32, default_device(), without_memory, Layout::row_major(shape)));
  const runtime::Step step = stepwise(sum(x, 1)).steps.at(0);
  const ir::Launch whole = std::get<runtime::KernelStep>(step.work).launch;
  const runtime::Chunks chunks = step.chunks.value_or(runtime::Chunks());
  REQUIRE(chunks.tile == runtime::Point{2048, 4096});
  CHECK(chunks.kernel.launch.block_x == whole.block_x);
  CHECK(chunks.kernel.launch.grid_x * whole.block_y == 2048);

  const auto gemm_of = [&](int64_t inner) {
    const Matrix<bf16> halves = ones<bf16>({inner, 8});
    eval(halves);
    return describe(stepwise(halves.t() * halves), Device::cuda());
  };
  CHECK(lacks(gemm_of(1 << 16), {"fold-cast"}) == "");
  CHECK(gemm_of(1 << 18).find("fold-cast") == std::string::npos);
}

TEST_CASE("the table sends a GPU's matrices and batches their ways", "[internal]") {
  const auto svd_route = [](const Shape& shape) {
    return lower::svd_route(shape, DType::float32, Device::cuda(), true);
  };
  CHECK(svd_route({1000, 1000}) == SvdRoute::polar);
  CHECK(svd_route({1 << 20, 64}) == SvdRoute::qr_first);
  CHECK(svd_route({1000, 8, 8}) == SvdRoute::jacobi);

  const auto at_once = [](ir::Routine routine, int m, int n, int batch, Device device) {
    const jit::Target target{device.is_cuda() ? runtime::nominal_gpu(90)
                                              : runtime::DeviceProfile()};
    return jit::matrices_at_once(routine, {{routine}, SymShape(batch, n, m)}, target).hint();
  };
  CHECK(at_once(ir::Routine::getrf, 8, 8, 100000, Device::cuda()) == 100000);
  CHECK(at_once(ir::Routine::getrf, 8, 8, 100000, Device::cpu()) == 1);
  CHECK(at_once(ir::Routine::getrf, 8, 9, 100000, Device::cuda()) == 1);
  CHECK(at_once(ir::Routine::getrf, 2000, 2000, 2, Device::cuda()) == 1);
  CHECK(at_once(ir::Routine::syevd, 8, 8, 100000, Device::cuda()) < 32000);
}

/// Multiplies as a GPU's library would, with one element in C.
struct DotProduct : runtime::Library {
  std::string version() const override { return "a loop"; }
  void gemm(const ir::Gemm& call, const runtime::GemmArguments& x) override {
    const DType type = call.factor_type();
    const auto element = [&](const std::byte* start, int64_t i) {
      return number_as<double>(number_at(start + i * size_of(type), type));
    };
    double total = 0;
    for (int i = 0; i < call.k; ++i) total += element(x.a, i) * element(x.b, i);
    result = number_as<double>(x.alpha) * total + number_as<double>(x.beta) * result;
  }
  void solve(const ir::Solver& /*call*/, std::span<void* const> /*arrays*/,
             runtime::Workspace& /*workspace*/) override {
    FAIL("nothing is solved");
  }

  double result = 1;
};

TEST_CASE("the products of the parts add up to the whole", "[internal]") {
  constexpr int inner = 1100;
  const std::array wholes{host_random<float>(inner, 1), host_random<float>(inner, 2)};
  std::array<std::array<std::vector<bf16>, 3>, 2> parts;
  std::array<runtime::Parts, 2> starts{};
  for (const int side : {0, 1}) {
    std::vector<float> rest = wholes[side];
    for (const int part : {0, 1, 2}) {
      for (float& x : rest) x -= static_cast<float>(parts[side][part].emplace_back(x));
      starts[side][part] = std::as_bytes(std::span(parts[side][part])).data();
    }
  }
  double expected = 0;
  for (int i = 0; i < inner; ++i) expected += double{wholes[0][i]} * wholes[1][i];

  DotProduct library;
  multiply_in_parts(library, {DType::float32, 1, 1, inner, {}, {}, {}},
                    {2.0F, 3.0F, std::as_bytes(std::span(wholes[0])).data(),
                     std::as_bytes(std::span(wholes[1])).data(), nullptr},
                    starts[0], starts[1]);
  CHECK(std::abs(library.result - (2 * expected + 3)) < 2e-6);

  CHECK(runtime::can_split({1, 1e-7F}, {1e10F, 1e-10F}, 8192));
  CHECK_FALSE(runtime::can_split({static_cast<float>(nan), 1}, {1, 1}, 8192));
  CHECK_FALSE(runtime::can_split({1, 1e-20F}, {1, 1e-20F}, 8192));
  CHECK_FALSE(runtime::can_split({1e18F, 1}, {1e18F, 1}, 8192));
}

} // namespace
} // namespace afx::test
