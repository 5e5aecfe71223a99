#include "runtime/run/repeat.hpp"

#include "runtime/counters.hpp"
#include "runtime/describe.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/runner.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>
#include <cstring>

namespace afx::runtime {

bool can_repeat(const Plan& plan) {
  return std::ranges::none_of(plan.steps, [](const Step& step) {
    const auto* gemm = std::get_if<GemmStep>(&step.work);
    return step.is_opaque() || (gemm != nullptr && gemm->split);
  });
}

bool pays_as_one_launch(const Plan& plan, int iterations) {
  constexpr int least_launches = 64;
  const Options& options = detail::options();
  return plan.loop && options.graphs && !options.synchronous &&
         (iterations * count_of(plan.steps) >= least_launches ||
          plan.loop->code->module != nullptr);
}

Repetition::Repetition(const Plan& plan, std::span<const int64_t> own_bytes, Context& context,
                       const Places& places, std::span<const int> state, int launched_together)
    : plan_(plan), context_(context), placement_(plan, own_bytes, context, places) {
  if (launched_together == 0) return;
  table_.emplace(plan, context.backend->profile(), state);
  table_memory_ = context.memory.allocate(table_->bytes_for(launched_together));
}

void Repetition::run(const Advance& advance, std::span<const Number> numbers) {
  if (table_) run_as_one(advance, numbers);
  else run_by_steps(advance, numbers);
}

void Repetition::run_by_steps(const Advance& advance, std::span<const Number> numbers) {
  const Options& options = detail::options();
  while (advance(placement_.addresses))
    for (const Step& step : plan_.steps) {
      if (options.debug >= 1) log_line(summary_of(step));
      count_launch(step);
      const Span span = span_of(step, context_.memory.streams());
      issue(step, context_, placement_.addresses, numbers);
      if (options.synchronous) confirm(step, context_);
    }
}

void Repetition::run_as_one(const Advance& advance, std::span<const Number> numbers) {
  while (table_->has_room(table_memory_.bytes()) && advance(placement_.addresses))
    table_->add_iteration(placement_.addresses, numbers);

  const KernelCode& code = *plan_.loop->code;
  const std::string name = "kernel " + code.name();
  auto [launch, head, contents] = std::move(*table_).finish(table_memory_.data());
  if (detail::options().debug >= 1)
    log_line(fmt::format("{}, {} iterations{}", name, head.iterations, barrier_text(launch)));
  ++counters().kernel_launches;
  const Span span(context_.memory.streams(), Stream::work, "kernel", name.c_str());
  const SlowStep slow(context_.backend->profile().is_synchronous);
  context_.backend->upload(table_memory_.data(), contents.data(), std::ssize(contents) * 8);
  std::array<std::uint64_t, prelude::head_words + 1> words{};
  std::memcpy(words.data(), &head, sizeof head);
  code.module->launch(launch, words);
}

} // namespace afx::runtime
