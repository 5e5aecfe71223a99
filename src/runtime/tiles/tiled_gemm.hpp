#pragma once

#include "runtime/context.hpp"
#include "runtime/plan.hpp"

namespace afx::runtime {

/// The devices in the options, other than this one, that can share its tiles.
std::vector<Context*> helpers_of(const Context& context);

/// Runs a product whose arrays are held, but not all on the device. With helpers, they must all be
/// on the host. If it accumulates, C starts as `initial`.
void multiply_in_tiles(const Step& step, Context& context, std::vector<Context*> helpers,
                       const Places& places, Address initial, std::span<const Number> numbers);

} // namespace afx::runtime
