#pragma once

// Kernels and copies whose arrays are held, but not all on the device.

#include "runtime/context.hpp"
#include "runtime/plan.hpp"

namespace afx::runtime {

/// The size of a chunk under this thread's limit.
int64_t chunk_bytes(const Memory& memory);
/// What run_in_chunks() takes on the device.
int64_t slot_bytes(const Chunks& chunks);

void run_in_chunks(const Step& step, Context& context, const Places& places,
                   std::span<const Number> numbers);
void copy_in_chunks(const Step& step, Context& context, const Places& places);

} // namespace afx::runtime
