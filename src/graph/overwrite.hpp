#pragma once

#include "graph/node.hpp"

namespace afx::graph {

/// Replaces a region of a variable with `source`, which broadcasts to `shape`.
///
/// The write goes into the variable's own buffer whenever it can, so it costs the region and not
/// the array. Every other value keeps what it had: pending readers are evaluated first, and small
/// views of the region move out of the way. Only if that would cost more is the array copied.
void overwrite(detail::Handle& variable, const IndexMap& region, const Shape& shape, Value source);

} // namespace afx::graph
