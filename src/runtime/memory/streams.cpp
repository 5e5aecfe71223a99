#include "runtime/memory/streams.hpp"

#include <algorithm>

namespace afx::runtime {

Streams::Streams(Link& link, Device device) : link_(link), device_(device) {
  for (const Stream stream : {Stream::work, Stream::up, Stream::down}) now_[stream] = 1;
}

const Event& Streams::mark(Stream stream) {
  std::unique_ptr<Event>& event = of(stream).marks[now_[stream] % kept_marks];
  if (event == nullptr) event = link_.make_event(false);
  event->record(stream);
  ++now_[stream];
  return *event;
}

const Event& Streams::event_after(Stream stream, std::uint64_t time) {
  if (time == now_[stream]) return mark(stream);
  const std::uint64_t age = std::min(now_[stream] - time, kept_marks);
  return *of(stream).marks[(now_[stream] - age) % kept_marks];
}

void Streams::hold_back(Stream stream, Stream other, std::uint64_t time) {
  link_.await(stream, event_after(other, time));
  of(stream).awaited[other] = time;
}

void Streams::finish(const Uses& uses) {
  for (const Stream stream : {Stream::work, Stream::up, Stream::down})
    if (uses[stream] > 0) event_after(stream, uses[stream]).wait();
}

void Streams::join() {
  Uses transfers; // Each is followed by a mark.
  for (const Stream stream : {Stream::up, Stream::down}) transfers[stream] = now_[stream] - 1;
  await(Stream::work, transfers);
}

} // namespace afx::runtime
