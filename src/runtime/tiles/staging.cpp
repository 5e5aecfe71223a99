#include "runtime/tiles/staging.hpp"

#include "runtime/counters.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/runner.hpp"
#include "runtime/span.hpp"

#include <algorithm>

namespace afx::runtime {

StagingPipeline::StagingPipeline(const Step& step, Context& context, Streams& owner,
                                 std::vector<Array> arrays)
    : step_(step), context_(context), streams_(context.memory.streams()), owner_(owner) {
  for (Array& array : arrays) {
    Channel& channel = channels_.emplace_back(Channel{std::move(array)});
    while (std::ssize(channel.slots) < channel.array.slots)
      channel.slots.push_back({context.memory.take(channel.array.window.bytes())});
  }
  streams_.mark(Stream::work); // A new slot need wait for no more than this.
  const Event& ready = owner_.mark(Stream::work);
  for (const Stream stream : {Stream::up, Stream::down}) streams_.link().await(stream, ready);
}

StagingPipeline::~StagingPipeline() {
  try {
    if (!is_finished_) finish(); // The arrays' memory must not be reused under a transfer.
  } catch (const Error&) {       // The error that ended the step is the one to tell.
  }
}

void StagingPipeline::work_on(const Box& box,
                              const std::function<void(Backend&, const Addresses&)>& issue) try {
  ++tiles_;
  Addresses slots;
  for (Channel& channel : channels_) {
    bring(channel, box);
    streams_.await(Stream::work, channel.current->block.uses);
    slots.push_back(channel.current->block.data());
  }
  {
    const Span span = span_of(step_, streams_);
    const SlowStep slow(context_.backend->profile().is_synchronous);
    issue(*context_.backend, slots);
  }
  count_launch(step_);
  for (const Channel& channel : channels_)
    streams_.stamp(Stream::work, channel.current->block.uses);
  streams_.mark(Stream::work);
} catch (const OutOfMemory& error) {
  blame(step_, error);
}

void StagingPipeline::store(const Box& box) try {
  for (Channel& channel : channels_)
    if (channel.array.window.is_written()) move(Stream::down, channel, box);
} catch (const OutOfMemory& error) {
  blame(step_, error);
}

void StagingPipeline::finish() try {
  streams_.join();
  if (&owner_ != &streams_) owner_.link().await(Stream::work, streams_.mark(Stream::work));
  is_finished_ = true;
} catch (const OutOfMemory& error) {
  blame(step_, error);
}

void StagingPipeline::bring(Channel& channel, const Box& box) {
  const Point identity = channel.array.window.identity(box.corner);
  const auto rank = [&](const Slot& slot) {
    return slot.identity == identity ? -1 : slot.last_use;
  };
  channel.current =
      &*std::min_element(channel.slots.begin(), channel.slots.end(),
                         [&](const Slot& a, const Slot& b) { return rank(a) < rank(b); });
  channel.current->last_use = tiles_;
  if (std::exchange(channel.current->identity, identity) != identity &&
      channel.array.from.storage != nullptr)
    move(Stream::up, channel, box);
}

void StagingPipeline::move(Stream stream, Channel& channel, const Box& box) {
  const bool is_up = stream == Stream::up;
  const Place place = is_up ? channel.array.from : channel.array.to;
  const bool crosses_bus = !place.storage->device;
  Block& slot = channel.current->block;
  const std::vector<Window::Piece> pieces = channel.array.window.pieces(box);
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
