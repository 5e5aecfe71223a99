#pragma once

#include "jit/trace.hpp"
#include "runtime/caution.hpp"

namespace afx::jit {

/// Compiles into the cache the kernels that a GPU of the architecture in the options would need.
/// Returns whether it had to plan for that, and so may have released the Lock.
bool warm_cache(const Trace& trace, runtime::Caution caution);

} // namespace afx::jit
