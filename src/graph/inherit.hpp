#pragma once

#include "graph/node.hpp"

#include <initializer_list>

namespace afx::graph {

/// `result`, with the deferred errors of `operands` too. A node inherits those of its inputs by
/// itself, so this is for a shortcut that does not read an operand, as when a shape is empty.
Value inheriting(Value result, std::initializer_list<Value> operands);

} // namespace afx::graph
