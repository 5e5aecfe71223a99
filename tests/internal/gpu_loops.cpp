// Plans loops for a GPU, and compiles their kernels. None of it needs a GPU.

#include "internal/gpu_plan.hpp"
#include "runtime/run/barrier.hpp"
#include "runtime/run/loop_table.hpp"
#include "runtime/run/repeat.hpp"

namespace afx::test {
namespace {

/// The plan that an H100 would get for one iteration, which gives these values.
runtime::Plan body_plan(const std::vector<Array<float>>& state, jit::Repeats repeats) {
  const runtime::Lock lock;
  graph::Request request{.repeats = repeats};
  for (const Array<float>& x : state) request.roots.push_back(detail::value_of(x).get());
  jit::Advisor advisor;
  return jit::make_plan(graph::Capture(request).trace, {runtime::nominal_gpu(90)}, advisor).plan;
}

/// The first array of the trace is taken for the state.
prelude::Barrier barrier_of(const runtime::Plan& plan) {
  REQUIRE(plan.loop);
  const runtime::DeviceProfile device = runtime::nominal_gpu(90);
  runtime::LoopTable table(plan, device, std::array{0});
  std::vector<std::byte> memory(2 * mebibyte);
  table.add_iteration(runtime::Addresses(plan.given + plan.buffer_bytes.size(), memory.data()),
                      std::vector<Number>(8));
  return table.finish(memory.data()).head.barrier;
}

Array<float> smoothed(Array<float> u) {
  const slice in(1, -1);
  u(in, in) = u(slice(2, {}), in) + u(in, slice(0, -2)) - u(in, in);
  return u;
}

TEST_CASE("a loop gets the cheapest barrier that its dependences allow", "[internal]") {
  using enum prelude::Barrier;
  const auto barrier_for = [](const Array<float>& next) {
    return barrier_of(body_plan({next}, jit::Repeats::in_place));
  };
  const Array<float> line = sample<float>({100000});
  CHECK(barrier_for(line * line + 1) == none);
  CHECK(barrier_for(line * flip(line)) == grid);
  CHECK(barrier_for(smoothed(sample<float>({20, 20}))) == block);
  CHECK(barrier_for(smoothed(sample<float>({60, 60}))) == cluster);
  CHECK(barrier_for(smoothed(sample<float>({600, 600}))) == grid);
}

#ifdef AFX_HAS_CUDA
TEST_CASE("loops, shared launches and blocked stencils compile", "[nvrtc]") {
  const Array<float> x = sample<float>({300, 500});
  Array<float> edged = smoothed(x);
  edged(0) = edged(1);
  edged(slice(), -1) = 2;
  const Array<int64_t> indices = argmax(x, 0);
  const runtime::Plan mixed =
      body_plan({edged, x - mean(x), x(indices) / sum(x, 0)}, jit::Repeats::with_moving_offsets);
  const runtime::Plan large =
      body_plan({smoothed(sample<float>({2000, 2001}))}, jit::Repeats::in_place);
  REQUIRE((mixed.loop && large.stencil));
  std::vector sources{mixed.loop->code->source,
                      kernel_for(large, runtime::Pace::in_blocks)->source};
  for (const runtime::Step& step : mixed.steps)
    if (const auto& code = *std::get<runtime::KernelStep>(step.work).code; code.sequence)
      sources.push_back(code.source);
  CHECK(sources.size() == 3);

  for (const int capability : {75, 90, 120})
    for (const std::string& source : sources)
      CHECK(runtime::cuda_compiler(capability)->compile(source).starts_with("\177ELF"));
}
#endif

TEST_CASE("writes over a join do not run beside the writes of its pieces", "[internal]") {
  const Array<double> piece = sample({2, 3});
  const Array<double> value = sample({1});
  Array<double> x = concatenate({piece, 2 * piece}, 1);
  for (int column = 0; column < 4; ++column) x(1, column) = value(0) + column;
  CHECK(gpu_plan(detail::value_of(x)).steps.size() == 2);
}

} // namespace
} // namespace afx::test
