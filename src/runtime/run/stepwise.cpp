#include "runtime/counters.hpp"
#include "runtime/describe.hpp"
#include "runtime/run/execute.hpp"
#include "runtime/run/runner.hpp"
#include "runtime/tiles/chunked.hpp"
#include "runtime/tiles/tiled_gemm.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>
#include <map>

namespace afx::runtime {
namespace {

/// Steps whose arrays are placed together.
struct Unit {
  std::span<const Step> steps;
  std::vector<Storage*> storages = {}; ///< Each once, the smallest first.
  std::vector<Storage*> written = {};

  template <class Work> bool is() const { return std::holds_alternative<Work>(steps.back().work); }
};

std::vector<Unit> units_of(const Plan& plan, const Places& places) {
  std::vector<Unit> units;
  for (auto first = plan.steps.begin(); first != plan.steps.end();) {
    const auto last =
        std::find_if(first, plan.steps.end(), [](const Step& step) { return !step.joins_next; });
    Unit& unit = units.emplace_back(Unit{{first, last + 1}});
    for (const Step& step : unit.steps)
      for (const auto& [buffer, is_written] : uses_of(step)) {
        Storage* storage = places[buffer].storage;
        if (std::count(unit.storages.begin(), unit.storages.end(), storage) == 0)
          unit.storages.push_back(storage);
        if (is_written) unit.written.push_back(storage);
      }
    std::sort(unit.storages.begin(), unit.storages.end(),
              [](const Storage* a, const Storage* b) { return a->bytes < b->bytes; });
    first = last + 1;
  }
  return units;
}

bool is_on_device(const Storage* storage) { return static_cast<bool>(storage->device); }

class Stepper {
public:
  Stepper(Context& context, const Places& places, std::span<const Number> numbers)
      : context_(context), memory_(context.memory), places_(places), numbers_(numbers) {}

  void run(const Unit& unit) const {
    if (calls_library(unit.steps.back())) context_.ready_library();
    try {
      place(unit, wanted_on_device(unit));
    } catch (const OutOfMemory&) { // The device had less room than it seemed.
      if (unit.steps.back().is_opaque()) throw;
      place(unit, {});
    }
    Hold hold(memory_.streams());
    for (Storage* storage : unit.storages) hold.add(*storage);
    for (Storage* storage : unit.written) storage->drop_other_copy();
    for (Storage* storage : unit.storages)
      memory_.streams().await(Stream::work, storage->block().uses);

    const Options& options = detail::options();
    if (options.debug >= 1)
      for (const Step& step : unit.steps) log_line(summary_of(step));
    if (std::all_of(unit.storages.begin(), unit.storages.end(), is_on_device)) run_in_place(unit);
    else stream(unit);
    if (options.synchronous) confirm(unit.steps.back(), context_);
  }

private:
  /// All of them, if they fit or the step cannot stream. Else what fits beside the slots, unless
  /// it would have to be uploaded for this step alone.
  std::vector<Storage*> wanted_on_device(const Unit& unit) const {
    int64_t bytes = 0;
    bool is_offloaded = false;
    for (const Storage* storage : unit.storages) {
      bytes = std::min(bytes + size_class(storage->bytes), Memory::no_limit);
      is_offloaded = is_offloaded || storage->is_offloaded;
    }
    int64_t room = memory_.room();
    if (unit.steps.back().is_opaque() || (!is_offloaded && bytes <= room)) return unit.storages;
    if (unit.is<GemmStep>() && !helpers_of(context_).empty()) return {};

    const auto& chunks = unit.steps.back().chunks;
    room -= !unit.is<KernelStep>() ? memory_.limit() / 2 : chunks ? slot_bytes(*chunks) : 0;
    std::vector<Storage*> wanted;
    for (Storage* storage : unit.storages) {
      const bool is_cheap =
          storage->device || !storage->host || storage->bytes <= chunk_bytes(memory_);
      if (storage->is_offloaded || !is_cheap || size_class(storage->bytes) > room) continue;
      room -= size_class(storage->bytes);
      wanted.push_back(storage);
    }
    return wanted;
  }

  void place(const Unit& unit, const std::vector<Storage*>& on_device) const {
    for (Storage* storage : unit.storages)
      if (std::count(on_device.begin(), on_device.end(), storage) == 0) memory_.evict(*storage);
    Hold hold(memory_.streams());
    for (Storage* storage : on_device) hold.add(*storage);
    for (Storage* storage : on_device) memory_.fetch(*storage);
  }

  void run_in_place(const Unit& unit) const {
    Addresses addresses(places_.size());
    for (const Step& step : unit.steps) {
      for (const Use& use : uses_of(step)) addresses[use.buffer] = places_[use.buffer].address();
      count_launch(step);
      const Span span = span_of(step, memory_.streams());
      issue(step, context_, addresses, numbers_);
    }
  }

  void stream(const Unit& unit) const {
    const Step& step = unit.steps.back();
    if (unit.is<CopyStep>()) return copy_in_chunks(step, context_, places_);
    if (const auto* gemm = std::get_if<GemmStep>(&step.work)) {
      const auto* copy = std::get_if<CopyStep>(&unit.steps.front().work);
      // Another thread may be reading an array, which then stays where a helper cannot reach it.
      const bool is_shared = std::none_of(unit.storages.begin(), unit.storages.end(), is_on_device);
      return multiply_in_tiles(step, context_,
                               is_shared ? helpers_of(context_) : std::vector<Context*>(), places_,
                               copy != nullptr ? copy->from : gemm->c, numbers_);
    }
    if (step.chunks && memory_.has_room_for(slot_bytes(*step.chunks)))
      return run_in_chunks(step, context_, places_, numbers_);

    // The kernel reaches across the bus by itself, and adds in the order it always does.
    run_in_place(unit);
    for (const auto& pointer : std::get<KernelStep>(step.work).pointers)
      if (!is_on_device(places_[pointer.address.buffer].storage))
        (pointer.is_written ? counters().bytes_to_host : counters().bytes_to_device) +=
            pointer.bytes;
  }

  Context& context_;
  Memory& memory_;
  const Places& places_;
  std::span<const Number> numbers_;
};

} // namespace

void execute_stepwise(const Plan& plan, Context& context, Places places,
                      std::span<const Number> numbers) {
  std::map<const Storage*, std::unique_ptr<Storage>> temporaries;
  for (int buffer = plan.given; buffer < count_of(places); ++buffer) {
    if (places[buffer].storage != nullptr) continue;
    auto storage =
        std::make_unique<Storage>(context.memory, plan.buffer_bytes[buffer - plan.given]);
    places[buffer].storage = storage.get();
    temporaries.emplace(places[buffer].storage, std::move(storage));
  }
  const std::vector<Unit> units = units_of(plan, places);

  Forecast& forecast = context.memory.forecast();
  std::map<Storage*, std::vector<int64_t>> times; // Of the uses to come, the nearest last.
  for (int i = count_of(units) - 1; i >= 0; --i)
    for (Storage* storage : units[i].storages)
      storage->history.due = times[storage].emplace_back(forecast.now() + i);

  const Stepper stepper(context, places, numbers);
  for (const Unit& unit : units) {
    stepper.run(unit);
    for (int i = 0; i < count_of(unit.storages); ++i) {
      Storage* storage = unit.storages[i];
      forecast.note_use(storage->history, unit.steps.data(), i);
      std::vector<int64_t>& later = times[storage];
      later.pop_back();
      if (later.empty()) temporaries.erase(storage);
      else storage->history.due = later.back();
    }
    forecast.advance(1);
  }
}

} // namespace afx::runtime
