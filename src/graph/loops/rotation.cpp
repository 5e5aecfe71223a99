#include "graph/loops/rotation.hpp"

#include "runtime/context.hpp"

#include <algorithm>
#include <numeric>

namespace afx::graph {

Rotation::Rotation(std::span<const Value> before, std::span<const Value> after, Capture& capture,
                   const runtime::Plan& plan)
    : slots_(before.size()) {
  const auto entry_of = [&](const Value& value) {
    return static_cast<int>(std::ranges::find(capture.nodes, value.get()) - capture.nodes.begin());
  };
  runtime::Places& places = capture.places;
  places.resize(plan.given + plan.buffer_bytes.size());
  for (const Value& value : before) {
    const int entry = entry_of(value);
    if (entry == plan.given) places.push_back(value->place());
    places_.push_back(entry < plan.given ? entry : count_of(places) - 1);
    holders_.push_back(value->stored().buffer);
  }

  for (const Value& value : after) {
    int source = count_of(sources_) - 1; // An older value only moves on.
    if (value->is_pending()) {
      const int buffer =
          std::ranges::find(plan.results, entry_of(value), &runtime::Plan::Result::entry)->buffer;
      source = static_cast<int>(std::ranges::find(places_, buffer) - places_.begin());
      if (source == count_of(places_)) {
        places_.push_back(buffer);
        holders_.push_back(make_buffer(runtime::context(value->device).memory, value->bytes()));
        places[buffer].storage = &holders_.back()->storage;
      }
    }
    if (std::ranges::count(sources_, source) > 0) return;
    sources_.push_back(source);
  }
  match_spares();
  contents_.resize(holders_.size());
  turned_.resize(holders_.size());
  std::iota(contents_.begin(), contents_.end(), 0);
}

void Rotation::match_spares() {
  for (std::size_t spare = slots_; spare < holders_.size(); ++spare) {
    int source = 0;
    while (std::ranges::count(sources_, source) > 0 ||
           holders_[source]->storage.bytes != holders_[spare]->storage.bytes)
      ++source;
    sources_.push_back(source);
  }
}

void Rotation::mark_written() const {
  for (const std::shared_ptr<Buffer>& buffer : holders_) buffer->storage.drop_other_copy();
}

void Rotation::turn(runtime::Addresses& addresses) {
  for (std::size_t i = 0; i < holders_.size(); ++i) turned_[i] = contents_[sources_[i]];
  for (std::size_t i = 0; i < holders_.size(); ++i)
    addresses[places_[i]] = holders_[contents_[i] = turned_[i]]->storage.device.data();
}

} // namespace afx::graph
