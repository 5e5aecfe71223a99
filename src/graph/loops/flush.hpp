#pragma once

#include "graph/node.hpp"

namespace afx::graph {

/// Starts the work that has piled up behind a variable, in a loop that is not rolled.
///
/// Variables that were accumulating the same terms are computed with it, so that those terms need
/// not be stored for them. If the statements follow no fixed order, as behind a branch, each runs
/// by itself: fused, every new history would need a new kernel.
void flush(const Value& x);

} // namespace afx::graph
