#include "runtime/run/execute.hpp"
#include "runtime/run/runner.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>

namespace afx::runtime {
namespace {

bool is_kernel(const Step& step) { return std::holds_alternative<KernelStep>(step.work); }

/// Only generated kernels go into graphs. A library's kernels could get there only by stream
/// capture, and while a stream is captured no thread of the program can synchronize the device.
void run_with_replays(Plan& plan, Context& context, const Addresses& addresses,
                      std::span<const Number> numbers) {
  const auto replayed = [&](std::span<const Step> kernels) {
    try {
      return plan.replays[static_cast<int>(kernels.data() - plan.steps.data())].try_launch(
          kernels, addresses, numbers, *context.backend);
    } catch (const OutOfMemory& error) {
      blame(kernels.front(), error);
    }
  };
  for (auto first = plan.steps.begin(); first != plan.steps.end();) {
    const auto last =
        is_kernel(*first) ? std::find_if_not(first, plan.steps.end(), is_kernel) : first + 1;
    if (!is_kernel(*first) || !replayed({first, last}))
      for (const Step& step : std::span(first, last)) {
        const Span span = span_of(step, context.memory.streams());
        issue(step, context, addresses, numbers);
      }
    first = last;
  }
}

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

void execute_whole(Plan& plan, Context& context, const Places& places,
                   std::span<const Number> numbers) {
  Memory& memory = context.memory;
  Streams& streams = memory.streams();
  Hold hold(streams);
  for (const auto& [storage, byte] : places)
    if (storage != nullptr) hold.add(*storage);
  if (std::any_of(plan.steps.begin(), plan.steps.end(), calls_library)) context.ready_library();

  Blocks temporaries;
  Addresses addresses(places.size());
  for (int buffer = 0; buffer < count_of(places); ++buffer) {
    if (Storage* storage = places[buffer].storage) {
      memory.fetch(*storage);
      memory.forecast().note_use(storage->history, &plan, buffer);
      streams.await(Stream::work, storage->device.uses);
      addresses[buffer] = places[buffer].address();
    } else if (buffer >= plan.given) {
      temporaries.push_back(memory.allocate(plan.buffer_bytes[buffer - plan.given]));
      addresses[buffer] = temporaries.back().data();
    }
  }
  for (const int buffer : plan.overwritten) places[buffer].storage->drop_other_copy();
  memory.forecast().advance(count_of(plan.steps));

  const Options& options = detail::options();
  const bool replays = options.graphs && !options.synchronous && !is_profiling() &&
                       context.backend->target().replays;
  for (const Step& step : plan.steps) {
    if (options.debug >= 1) log_line(step.summary);
    count_launch(step);
    if (replays) continue;
    const Span span = span_of(step, streams);
    issue(step, context, addresses, numbers);
    if (options.synchronous) confirm(step, context);
  }
  if (replays) run_with_replays(plan, context, addresses, numbers);
}

} // namespace afx::runtime
