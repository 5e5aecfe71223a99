#pragma once

// The two ways to start a loaded plan. `places` has the given buffers, and then a storage for each
// of the plan's own that is to outlive it. OutOfMemory and GaveWay leave the given ones as they
// were.

#include "runtime/context.hpp"
#include "runtime/plan.hpp"

#include <span>

namespace afx::runtime {

/// Whether the device can hold all its buffers at once. `places` has just the given ones.
bool fits_whole(const Plan& plan, Memory& memory, const Places& places);

/// Is told how many steps have been started, at least before each slow one.
using Progress = std::function<void(int)>;

/// Puts every buffer on the device first. A hot plan is then replayed.
void execute_whole(const Plan& plan, Graphs& graphs, Context& context, const Places& places,
                   std::span<const Number> numbers, const Progress& progress = {});

/// For a stepwise plan. Each step gets what it needs on the device, or else streams over the host's
/// memory.
void execute_stepwise(const Plan& plan, Context& context, Places places,
                      std::span<const Number> numbers);

} // namespace afx::runtime
