#pragma once

// A write can run in place only if the planner sees all that reads the array it overwrites.

#include "graph/traversal.hpp"

namespace afx::graph {

/// What the writes of an evaluation need beyond the nodes behind its roots.
struct Aliases {
  /// Makes each stored view that a write would change a pending view of the array that is written.
  explicit Aliases(const Traversal& traversal);

  /// Small readers of what is written, which nothing in the evaluation needs. The planner may store
  /// them, so that they let go of the array.
  Roots bystanders;
  /// The stored arrays whose other views all lie outside what is written.
  Roots updatable;
  /// Either has changed what a traversal finds.
  bool has_changed = false;
};

/// Whether a stored node is all of a buffer that is afx's own, row-major, and neither lent nor
/// being read.
bool fills_own_buffer(Node& node);

} // namespace afx::graph
