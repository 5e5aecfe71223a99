#include "runtime/run/placement.hpp"

#include "runtime/run/runner.hpp"

#include <algorithm>

namespace afx::runtime {

Placement::Placement(const Plan& plan, std::span<const int64_t> own_bytes, Context& context,
                     const Places& places)
    : addresses(places.size()), hold_(context.memory.streams()) {
  Memory& memory = context.memory;
  for (const auto& [storage, byte] : places)
    if (storage != nullptr) hold_.add(*storage);
  if (std::ranges::any_of(plan.steps, calls_library)) workspace = context.ready_library();

  for (int buffer = 0; buffer < count_of(places); ++buffer) {
    if (Storage* storage = places[buffer].storage) {
      memory.fetch(*storage);
      memory.forecast().note_use(storage->history, &plan, buffer);
      memory.streams().await(Stream::work, storage->device.uses);
      addresses[buffer] = places[buffer].address();
    } else if (buffer >= plan.given) {
      temporaries_.push_back(memory.allocate(own_bytes[buffer - plan.given]));
      addresses[buffer] = temporaries_.back().data();
    }
  }
  for (const int buffer : plan.overwritten) places[buffer].storage->drop_other_copy();
  memory.forecast().advance(count_of(plan.steps));
}

} // namespace afx::runtime
