#include "runtime/tiles/conveyor.hpp"

#include "runtime/counters.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/runner.hpp"
#include "runtime/span.hpp"

#include <algorithm>

namespace afx::runtime {

Conveyor::Conveyor(const Step& step, Context& context, Streams& owner, std::vector<Cargo> cargo)
    : step_(step), context_(context), streams_(context.memory.streams()), owner_(owner) {
  for (Cargo& array : cargo) {
    Belt& belt = belts_.emplace_back(Belt{std::move(array)});
    while (std::ssize(belt.slots) < belt.cargo.slots)
      belt.slots.push_back({context.memory.take(belt.cargo.window.bytes())});
  }
  streams_.mark(Stream::work); // A new slot need wait for no more than this.
  const Event& ready = owner_.mark(Stream::work);
  for (const Stream stream : {Stream::up, Stream::down}) streams_.link().await(stream, ready);
}

Conveyor::~Conveyor() {
  try {
    if (!is_finished_) finish(); // The arrays' memory must not be reused under a transfer.
  } catch (const Error&) {       // The error that ended the step is the one to tell.
  }
}

void Conveyor::work_on(const Box& box,
                       const std::function<void(Backend&, const Addresses&)>& issue) try {
  ++tiles_;
  Addresses slots;
  for (Belt& belt : belts_) {
    bring(belt, box);
    streams_.await(Stream::work, belt.current->block.uses);
    slots.push_back(belt.current->block.data());
  }
  {
    const Span span = span_of(step_, streams_);
    const SlowStep slow(context_.backend->profile().is_synchronous);
    issue(*context_.backend, slots);
  }
  count_launch(step_);
  for (const Belt& belt : belts_) streams_.stamp(Stream::work, belt.current->block.uses);
  streams_.mark(Stream::work);
} catch (const OutOfMemory& error) {
  blame(step_, error);
}

void Conveyor::store(const Box& box) try {
  for (Belt& belt : belts_)
    if (belt.cargo.window.is_written()) move(Stream::down, belt, box);
} catch (const OutOfMemory& error) {
  blame(step_, error);
}

void Conveyor::finish() try {
  streams_.join();
  if (&owner_ != &streams_) owner_.link().await(Stream::work, streams_.mark(Stream::work));
  is_finished_ = true;
} catch (const OutOfMemory& error) {
  blame(step_, error);
}

void Conveyor::bring(Belt& belt, const Box& box) {
  const Point identity = belt.cargo.window.identity(box.corner);
  const auto rank = [&](const Slot& slot) {
    return slot.identity == identity ? -1 : slot.last_use;
  };
  belt.current =
      &*std::min_element(belt.slots.begin(), belt.slots.end(),
                         [&](const Slot& a, const Slot& b) { return rank(a) < rank(b); });
  belt.current->last_use = tiles_;
  if (std::exchange(belt.current->identity, identity) != identity &&
      belt.cargo.from.storage != nullptr)
    move(Stream::up, belt, box);
}

void Conveyor::move(Stream stream, Belt& belt, const Box& box) {
  const bool is_up = stream == Stream::up;
  const Place place = is_up ? belt.cargo.from : belt.cargo.to;
  const bool crosses_bus = !place.storage->device;
  Block& slot = belt.current->block;
  const std::vector<Window::Piece> pieces = belt.cargo.window.pieces(box);
  const int64_t bytes = std::ssize(pieces) * pieces[0].count * pieces[0].width;

  streams_.await(stream, slot.uses);
  {
    const Span span(streams_, stream, crosses_bus ? "transfer" : "copy",
                    is_up ? "load a tile" : "store a tile", bytes);
    for (const auto& [in_array, in_slot, width, count, array_pitch, slot_pitch] : pieces) {
      std::byte* const there = place.address() + in_array;
      std::byte* const here = slot.data() + in_slot;
      streams_.link().transfer(stream,
                               is_up ? Rows{here, there, width, count, slot_pitch, array_pitch}
                                     : Rows{there, here, width, count, array_pitch, slot_pitch});
    }
  }
  streams_.stamp(stream, slot.uses);
  streams_.mark(stream);
  if (crosses_bus) (is_up ? counters().bytes_to_device : counters().bytes_to_host) += bytes;
}

} // namespace afx::runtime
