// Plans for a GPU, and compiles the kernels for several architectures. None of it needs a GPU.

#include "graph/build.hpp"
#include "internal/gpu_plan.hpp"
#include "jit/planner.hpp"

namespace afx::test {
namespace {

template <ArrayLike X>
std::vector<runtime::KernelStep> gpu_kernels(const X& x, const jit::Choice& choice = {}) {
  std::vector<runtime::KernelStep> kernels;
  for (const runtime::Step& step : gpu_plan(detail::value_of(x), choice).steps)
    if (const auto* kernel = std::get_if<runtime::KernelStep>(&step.work))
      kernels.push_back(*kernel);
  return kernels;
}

AFX_FUNCTION(halved, (auto x) { return std::isfinite(x) ? std::fma(x, 0.5, 0) : M_PI; });

/// A capability newer than any, for which the compiler gives PTX.
constexpr int future = 999;

TEST_CASE("every schedule compiles for old, current and future GPUs", "[nvrtc]") {
  const Array<float> x = sample<float>({256, 512});
  const Array<c128> z = sample<c128>({64});
  const Array<float> points = sample<float>({40000, 8});
  std::vector<runtime::KernelStep> kernels;
  const auto add = [&](const auto& expression) {
    for (const runtime::KernelStep& kernel : gpu_kernels(expression)) kernels.push_back(kernel);
  };
  add(1 / (1 + exp(-x)));
  add(x(slice(1, {}), slice(1, {})) + randn<float>({511}));
  add(x + reshape(x, {512, 256}).t());
  add(cast<bf16>(cast<float16>(x) * 2) > 0);
  add(pow(cast<std::int8_t>(x), 3) / 2 << 1);
  add(sum(asinh(z) / z));
  add(argmax(x, 0));
  add(exp(x) / sum(exp(x), 1, keepdims));
  add(argmin(sum(square(points(slice(), newaxis) - points(slice(0, 9))), 2), 1));
  add(max(arange<double>(int64_t{1} << 33)));
  add(x(slice(1, {})).t() * 2);
  add(points / sum(points, 1, keepdims));
  add(var(x, 0));
  add(cumsum(x, 1) + cumprod(x, 0));
  add(halved(pad(x, 1)));
  add(scatter_add(x, Array<int>{1, 1}, 2));
  Array<float> relaxed = x;
  relaxed(slice(1, -1), slice(1, -1)) =
      x(slice(2, {}), slice(2, {})) + x(slice(0, -2), slice(0, -2));
  add(relaxed);
  CHECK(kernels.back().code->kernel.frame_slabs == 4);
  const Matrix<float> tall = sample<float>({20000, 256});
  add(tall.t() * (tanh(tall * tall(0)) - tall(slice(), 0)));
  add(tall.t() * flip(tall * tall(0)));
  const Matrix<float> w = x.matrix();
  kernels.push_back(gpu_kernels(tanh((w + 1) * w.t()), {.tile = {16, 32}}).at(0));
  kernels.push_back(
      gpu_kernels(cast<double>(w).t() * cast<double>(w(slice(), slice(0, 9))), {.tile = {16, 16}})
          .at(0));
  CHECK(kernels.back().code->kernel.schedule.contraction->rows == 16);

  add(var(tall(slice(), slice(0, 37)), 1));
  CHECK(kernels.back().code->kernel.schedule.rows > 1);

  kernels.push_back(gpu_kernels(tanh(convolve(2 * x, x(slice(0, 5), slice(0, 3))))).at(0));
  CHECK(kernels.back().code->kernel.schedule.filter.down.taps == 5);
  kernels.push_back(
      gpu_kernels(correlate(cast<double>(tall(slice(), 0)), x(0, slice(0, 99)))).at(0));
  CHECK(kernels.back().code->kernel.schedule.filter.across.taps == 99);

  const auto schedule_of = [&](const auto& expression) {
    add(expression);
    return kernels.back().code->kernel.schedule;
  };
  const Array<float> batch = sample<float>({1024, 9, 9});
  CHECK(schedule_of(tanh(matmul(batch, batch))).batch.products > 0);
  CHECK(schedule_of(sum(exp(points(slice(), slice(0, 1)) - x(0)), 1)).peels_batches);
  CHECK(schedule_of(bincount(cast<int>(8 * abs(points(slice(), 0))))).combines_scatter);
  add(inv(batch(slice(), slice(0, 3), slice(0, 3))));
  const Array<float> lines = sample<float>({4, 1 << 16});
  add(log(sum(exp(lines - max(lines, axis(1), keepdims)), 1)));
  CHECK(schedule_of(cumsum(x, 0)).shares_columns);
  CHECK(schedule_of(Array<float>(detail::like<Array<float>>(
                        graph::operation(prim::Scan{ir::Reducer::sum, 0b10}, DType::float32,
                                         lines.shape(), {detail::value_of(lines)}))))
            .chains_scan);

  const Array<std::uint8_t> bytes = counting<std::uint8_t>({301, 401});
  CHECK(schedule_of(bytes - bytes(0)).lane_slack > 0);
  CHECK(schedule_of(argmax(bytes, 1)).masks_lanes);
  // Its indices may be overwritten.
  CHECK_FALSE(gpu_kernels(take(x(0), bytes, 0) - bytes(0)).at(0).code->kernel.schedule.masks_lanes);
  CHECK(schedule_of(take(x, Array<int>{3, 1}, 0) + 1).gathers_ahead);
  CHECK(schedule_of(max(x(slice(), newaxis) - x, axis(2))).tiles_pairs);

  for (const int capability : {75, 90, 120, future}) {
    const auto compiler = runtime::cuda_compiler(capability);
    for (const runtime::KernelStep& kernel : kernels) {
      INFO(compiler->architecture() << '\n' << kernel.code->source);
      const std::string code = compiler->compile(kernel.code->source);
      CHECK(code.starts_with("\177ELF") == (capability != future));
    }
  }
}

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
