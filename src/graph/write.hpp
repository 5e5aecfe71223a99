#pragma once

#include "graph/node.hpp"

namespace afx::graph {

/// x with a region replaced by `source`, which broadcasts to the region's `shape`. Like any other
/// value it is computed when it is needed, and the planner then writes in place if it can.
Value overwritten(Value x, const IndexMap& region, const Shape& shape, Value source);

} // namespace afx::graph
