#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// sink-reshape    f(reshape(x), y)  ->  reshape(f(x, reshape(y)))
///
/// A reshape that merges axes has no affine map, so its operand would have to be stored in order.
/// The work that follows it runs over the unmerged axes instead, up to a result or a reduction.
void sink_reshapes(Program& program);

} // namespace afx::jit
