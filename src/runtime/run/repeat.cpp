#include "runtime/run/repeat.hpp"

#include "runtime/counters.hpp"
#include "runtime/describe.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/loop_table.hpp"
#include "runtime/run/runner.hpp"
#include "runtime/run/skewed.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>
#include <cstring>

namespace afx::runtime {
namespace {

void start(const Step& step, Context& context, const Addresses& addresses,
           std::span<const Number> numbers) {
  const Options& options = detail::options();
  if (options.debug >= 1) log_line(summary_of(step));
  count_launch(step);
  const Span span = span_of(step, context.memory.streams());
  issue(step, context, addresses, numbers);
  if (options.synchronous) confirm(step, context);
}

int repeat_by_steps(const Plan& plan, Context& context, Addresses& addresses,
                    Iterations& iterations) {
  int done = 0;
  do {
    for (const Step& step : plan.steps) start(step, context, addresses, iterations.numbers());
    iterations.turn(addresses);
  } while (iterations.try_bind(++done));
  return done;
}

int repeat_in_one_launch(const Plan& plan, std::span<const int> state, Context& context,
                         Addresses& addresses, Iterations& iterations) {
  constexpr int64_t most_bytes =
      512 * kibibyte; // An upload of much more might wait for the device.
  LoopTable table(plan, context.backend->profile(), state);
  int done = 0;
  do {
    table.add_iteration(addresses, iterations.numbers());
    iterations.turn(addresses);
  } while ((++done % 16 != 0 || table.bytes() < most_bytes) && iterations.try_bind(done));

  const Block memory = context.memory.allocate(table.bytes());
  const auto [launch, head, contents] = table.finish(memory.data());
  const KernelCode& code = *plan.loop->code;
  const std::string name = "kernel " + code.name();
  if (detail::options().debug >= 1)
    log_line(fmt::format("{}, {} iterations{}", name, done, barrier_text(launch)));
  ++counters().kernel_launches;
  const Span span(context.memory.streams(), Stream::work, "kernel", name.c_str());
  const SlowStep slow(context.backend->profile().is_synchronous);
  context.backend->upload(memory.data(), contents.data(), memory.bytes());
  std::array<std::uint64_t, prelude::head_words + 1> words{};
  std::memcpy(words.data(), &head, sizeof head);
  code.module->launch(launch, words);
  return done;
}

int repeat_in_blocks(const Plan& plan, int count, Context& context, Addresses& addresses,
                     Iterations& iterations) {
  const Stencil& stencil = *plan.stencil;
  if (!stencil.pass) {
    // The first iteration gives the second buffer its frame, which no later one changes.
    start(plan.steps[0], context, addresses, iterations.numbers());
    iterations.turn(addresses);
    for (int done = 1; done < count; done += stencil.steps) {
      const int steps = std::min(stencil.steps, count - done);
      run_skewed(plan, steps, context, addresses, iterations.numbers());
      for (int step = 0; step < steps; ++step) iterations.turn(addresses);
    }
    return count;
  }

  Step pass = *stencil.pass;
  auto& kernel = std::get<KernelStep>(pass.work);
  for (int done = 0; done < count; done += stencil.steps) {
    kernel.words.back() = std::min(stencil.steps, count - done);
    start(pass, context, addresses, iterations.numbers());
    iterations.turn(addresses);
  }
  return count;
}

/// Steps that take much longer than a launch run best with the schedules that were made for them.
bool has_long_steps(const Plan& plan) {
  constexpr int64_t long_step_bytes = 12 * mebibyte;
  int64_t bytes = 0;
  for (const Step& step : plan.steps)
    for (const bool is_written : {false, true})
      bytes += traffic_of(std::get<KernelStep>(step.work), is_written);
  return bytes > long_step_bytes * count_of(plan.steps);
}

} // namespace

bool can_repeat(const Plan& plan) {
  return std::ranges::none_of(plan.steps, [](const Step& step) {
    const auto* gemm = std::get_if<GemmStep>(&step.work);
    return step.is_opaque() || (gemm != nullptr && gemm->bf16_parts);
  });
}

Pace pace_for(const Plan& plan, int iterations, std::span<const int> state, bool is_steady) {
  // A shorter loop makes do with the kernels of its steps, which other plans may share.
  constexpr int least_launches = 32;
  const Options& options = detail::options();
  if (plan.stencil && is_steady && iterations > 2 && state.size() == 1 &&
      state[0] == plan.stencil->source)
    return Pace::in_blocks;
  return plan.loop && !has_long_steps(plan) && options.graphs && !options.synchronous &&
                 (iterations * count_of(plan.steps) >= least_launches ||
                  plan.loop->code->module != nullptr)
             ? Pace::one_launch
             : Pace::by_steps;
}

KernelCode* kernel_for(const Plan& plan, Pace pace) {
  if (pace == Pace::one_launch) return plan.loop->code.get();
  return pace == Pace::in_blocks && plan.stencil->pass
             ? std::get<KernelStep>(plan.stencil->pass->work).code.get()
             : nullptr;
}

int repeat(const Plan& plan, Pace pace, int count, std::span<const int> state, Context& context,
           Addresses& addresses, Iterations& iterations) {
  switch (pace) {
  case Pace::by_steps: return repeat_by_steps(plan, context, addresses, iterations);
  case Pace::one_launch: return repeat_in_one_launch(plan, state, context, addresses, iterations);
  default: return repeat_in_blocks(plan, count, context, addresses, iterations);
  }
}

} // namespace afx::runtime
