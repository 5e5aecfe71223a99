// Plans for a GPU, and compiles the kernels.

#include "internal/gpu_plan.hpp"
#include "jit/planner.hpp"

namespace afx::test {
namespace {

/// A capability newer than any, for which the compiler gives PTX.
constexpr int future = 999;

TEST_CASE("a GPU that NVRTC does not know runs the PTX of an older one", "[ptx]") {
  const Array<float> x = counting<float>({3, 7});
  const Scalar<float> total = sum(x * x + 0.5);
  {
    const runtime::Lock lock;
    runtime::Context& context = runtime::context(default_device());
    const graph::Capture capture({.roots = {detail::value_of(total).get()}});
    const auto bound = jit::Planner::of(context).plan_for(capture.trace);
    const auto compiler = runtime::cuda_compiler(76);
    CHECK(compiler->architecture() == "compute_75");
    auto& kernel = std::get<runtime::KernelStep>(bound->plan.steps.at(0).work);
    kernel.code->module = context.backend->load(compiler->compile(kernel.code->source));
  }
  synchronize();
  const Stats cost = cost_of([&] { CHECK(total.item() == 2880.5); });
  CHECK(cost.compilations + cost.disk_cache_hits == 0);
}

TEST_CASE("the kernels around products and solvers compile", "[nvrtc]") {
  const Matrix<float> x = sample<float>({128, 512});
  const Array<c64> batch = sample<c64>({300, 6, 6});
  const auto compiler = runtime::cuda_compiler(90);
  const auto compile = [&](const Array<float>& result) {
    const std::vector<runtime::KernelStep> kernels = gpu_kernels(result);
    CHECK_FALSE(kernels.empty());
    for (const runtime::KernelStep& kernel : kernels)
      CHECK(compiler->compile(kernel.code->source).starts_with("\177ELF"));
  };
  compile(x.t() * x);
  compile(trace(x * tanh(x).t()));
  compile(abs(std::get<0>(solve(batch, batch, with_status))));
  compile(svdvals(batch, SvdRoute::bidiagonal));
  compile(cholesky(reshape(x, {256, 16, 16})));
  const Matrix<float> large = ones<float>({4100, 4100});
  const ScopedOptions guard({.precision = Precision::split_bf16});
  compile(large * large);
}

// Without breaks in the chains, NVRTC's time doubles with each link.
TEMPLATE_TEST_CASE("long chains of integer choices compile", "[nvrtc]", std::uint8_t, int,
                   int64_t) {
  const Array<TestType> x = counting<TestType>({100});
  const Array<TestType> y = counting<TestType>({100}) * 2;
  eval(x, y);
  Array<TestType> clamped = x;
  Array<TestType> chosen = x;
  for (int step = 1; step <= 16; ++step) {
    clamped = minimum(maximum(clamped - step, y), 100 - step);
    chosen = where(chosen + step > y, chosen + step, y);
  }
  const std::vector<runtime::KernelStep> kernels = gpu_kernels(clamped + chosen);
  REQUIRE(kernels.size() == 1);
  REQUIRE(lacks(kernels[0].code->source, {"opaque("}) == "");
  CHECK(runtime::cuda_compiler(90)->compile(kernels[0].code->source).starts_with("\177ELF"));
}

TEST_CASE("large kernels are cut into chunks that compile", "[nvrtc]") {
  const Array<float> row = sample<float>({4096});
  const auto compiler = runtime::cuda_compiler(90);
  const auto chunks_of = [](const Array<float>& result) {
    return gpu_plan(detail::value_of(result), {}, 64 * mebibyte).steps.at(0).chunks;
  };
  const Array<float> x = broadcast_to(row, {1 << 20, 4096});
  const Array<float> column = reshape(arange<float>(1 << 20), {1 << 20, 1});
  for (const Array<float>& result : std::vector<Array<float>>{exp(x) + column, (x + column).t() * 2,
                                                              x / sum(x * column, 1, keepdims)}) {
    const std::optional<runtime::Chunks> chunks = chunks_of(result);
    REQUIRE(chunks.has_value());
    CHECK(compiler->compile(chunks.value_or(runtime::Chunks()).kernel.code->source)
              .starts_with("\177ELF"));
  }
  CHECK(chunks_of(mean(broadcast_to(row(slice(0, 3)), {1 << 25, 3}), 1) + 1).has_value());
  CHECK_FALSE(chunks_of(exp(row)).has_value());
}

TEST_CASE("slices of one array count once among the loads in flight", "[nvrtc]") {
  const Array<float> x = sample<float>({30, 400});
  const auto slots = [&](const Array<float>& other) {
    return gpu_kernels(x(slice(2, {})) + other(slice(0, -2))).at(0).code->kernel.schedule.unroll;
  };
  CHECK(slots(x) == 2 * slots(sample<float>({30, 400})));
}

TEST_CASE("accesses are 16 bytes wide, and indices 64 bits only where needed", "[nvrtc]") {
  const Array<float> x = sample<float>({1001});
  const runtime::KernelStep kernel = gpu_kernels(x * 2 + x).at(0);
  const std::string ptx = runtime::cuda_compiler(future)->compile(kernel.code->source);
  CHECK(lacks(ptx, {"ld.global.v4", "st.global.v4"}) == "");
  CHECK(ptx.find("fma") == std::string::npos);
  CHECK(ptx.find(".local") == std::string::npos);
  const Array<float> pixels = sample<float>({1 << 16, 3});
  CHECK(lacks(runtime::cuda_compiler(future)->compile(
                  gpu_kernels(pixels / sum(pixels, 1, keepdims)).at(0).code->source),
              {"ld.global.v4", "st.global.v4"}) == "");
  CHECK_FALSE(kernel.code->kernel.schedule.wide_indices);
  CHECK(gpu_kernels(ones<float>(int64_t{1} << 31) * 2).at(0).code->kernel.schedule.wide_indices);
}

} // namespace
} // namespace afx::test
