#include "runtime/describe.hpp"
#include "runtime/run/execute.hpp"
#include "runtime/run/placement.hpp"
#include "runtime/run/runner.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>

namespace afx::runtime {
namespace {

bool is_kernel(const Step& step) { return std::holds_alternative<KernelStep>(step.work); }

/// A split product waits for the device.
bool can_be_captured(const Step& step) {
  const auto* gemm = std::get_if<GemmStep>(&step.work);
  return gemm != nullptr ? !gemm->bf16_parts : !step.is_opaque();
}

/// Adds all that a change of offsets may have changed in a step that can be captured.
void add_offsets(const Step& step, Words& words) {
  if (const auto* kernel = std::get_if<KernelStep>(&step.work)) {
    words.insert(words.end(), kernel->words.begin(), kernel->words.end());
    for (const KernelStep::Pointer& pointer : kernel->pointers)
      words.push_back(pointer.address.byte);
  } else if (const auto* gemm = std::get_if<GemmStep>(&step.work)) {
    for (const Address address : {gemm->a, gemm->b, gemm->c}) words.push_back(address.byte);
  }
}

/// Starts a plan's steps in as few graphs as it can.
class Replayer {
public:
  Replayer(const Plan& plan, Graphs& graphs, Context& context, const Addresses& addresses,
           std::span<const Number> numbers, std::span<std::byte> workspace,
           const Progress& progress)
      : plan_(plan), graphs_(graphs), context_(context), addresses_(addresses), numbers_(numbers),
        workspace_(workspace), progress_(progress) {}

  void run() {
    for_each_run(plan_.steps, can_be_captured, [&](Steps stretch) {
      if (std::ranges::any_of(stretch, calls_library) && try_captured(stretch)) return;
      for_each_run(stretch, is_kernel, [&](Steps kernels) {
        if (!replays_of(kernels).try_launch(kernels, addresses_, numbers_, *context_.backend))
          issue_singly(kernels);
      });
    });
  }

private:
  using Steps = std::span<const Step>;

  /// Gives `start` each run of steps that pass a test, and issues the others.
  template <class Test, class Start> void for_each_run(Steps steps, Test test, const Start& start) {
    while (!steps.empty()) {
      const Steps run(steps.begin(), std::ranges::find_if_not(steps, test));
      if (run.empty() && progress_) progress_(position_of(steps));
      if (run.empty()) issue_singly(steps.first(1));
      else start_blaming(run, start);
      steps = steps.subspan(std::max<std::size_t>(run.size(), 1));
    }
  }

  template <class Start> static void start_blaming(Steps steps, const Start& start) try {
    start(steps);
  } catch (const OutOfMemory& error) {
    blame(steps.front(), error);
  }

  int position_of(Steps steps) const { return static_cast<int>(steps.data() - plan_.steps.data()); }
  Replays& replays_of(Steps kernels) { return (*graphs_.replays)[position_of(kernels)]; }

  void issue_singly(Steps steps) const {
    for (const Step& step : steps) {
      const Span span = span_of(step, context_.memory.streams());
      issue(step, context_, addresses_, numbers_);
    }
  }

  bool try_captured(Steps stretch) {
    Words arguments{std::bit_cast<std::uintptr_t>(workspace_.data()), workspace_.size()};
    for (std::byte* address : addresses_)
      arguments.push_back(std::bit_cast<std::uintptr_t>(address));
    for (const Number& number : numbers_)
      arguments.insert(arguments.end(), number.bits.begin(), number.bits.end());
    for (const Step& step : stretch) add_offsets(step, arguments);
    const auto issue_all = [&] { issue_singly(stretch); };
    return graphs_.captures[position_of(stretch)].try_launch(
        {arguments.data(), arguments.size()}, std::cref(issue_all), *context_.backend);
  }

  const Plan& plan_;
  Graphs& graphs_;
  Context& context_;
  const Addresses& addresses_;
  std::span<const Number> numbers_;
  std::span<std::byte> workspace_;
  const Progress& progress_;
};

} // namespace

bool fits_whole(const Plan& plan, Memory& memory, const Places& places) {
  int64_t missing = 0;
  for (const int64_t bytes : plan.buffer_bytes)
    missing = std::min(missing + size_class(bytes), Memory::no_limit);
  bool is_resident = true;
  for (const auto& [storage, byte] : places) {
    if (storage == nullptr) continue;
    if (storage->is_offloaded) return false;
    is_resident = is_resident && storage->device;
  }
  if (!memory.is_limited() || (is_resident && missing <= memory.unused_bytes())) return true;

  Hold hold(memory.streams());
  for (const auto& [storage, byte] : places) {
    if (storage == nullptr || storage->holds > 0) continue;
    if (!storage->device) missing += size_class(storage->bytes);
    hold.add(*storage);
  }
  return memory.has_room_for(missing);
}

void execute_whole(const Plan& plan, Graphs& graphs, Context& context, const Places& places,
                   std::span<const Number> numbers, const Progress& progress) {
  const Placement placement(plan, plan.buffer_bytes, context, places);
  const Addresses& addresses = placement.addresses;
  const Options& options = detail::options();
  const bool replays = options.graphs && !options.synchronous && !is_profiling() &&
                       context.backend->profile().has_graphs;
  for (const Step& step : plan.steps) {
    if (options.debug >= 1) log_line(summary_of(step));
    count_launch(step);
    if (replays) continue;
    if (progress) progress(static_cast<int>(&step - plan.steps.data()));
    const Span span = span_of(step, context.memory.streams());
    issue(step, context, addresses, numbers);
    if (options.synchronous) confirm(step, context);
  }
  if (replays)
    Replayer(plan, graphs, context, addresses, numbers, placement.workspace, progress).run();
}

} // namespace afx::runtime
