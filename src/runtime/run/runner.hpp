#pragma once

// Starting one step, and making it seen.

#include "runtime/context.hpp"
#include "runtime/plan.hpp"
#include "runtime/span.hpp"

#include <span>

namespace afx::runtime {

using Words = SmallVector<std::uint64_t, 128>;

Words words_of(const KernelStep& step, const Addresses& addresses, std::span<const Number> numbers);

inline Place place_of(Address address, const Places& places) {
  return {places[address.buffer].storage, places[address.buffer].byte + address.byte};
}

/// If so, Context::ready_library() must come first.
bool calls_library(const Step& step);

/// Only an opaque step throws OutOfMemory. A slow one lets go of the Lock, if it is in a LongRun.
void issue(const Step& step, Context& context, const Addresses& addresses,
           std::span<const Number> numbers);

/// Throws a DeviceError that names the step. So must a launch that finds no memory: an input may
/// already be overwritten, and OutOfMemory would invite another try.
[[noreturn]] void blame(const Step& step, const Error& error);

Span span_of(const Step& step, Streams& streams);
void count_launch(const Step& step);
/// Waits for a step that was issued, and names it if it failed.
void confirm(const Step& step, Context& context);

} // namespace afx::runtime
