#pragma once

#include "graph/traversal.hpp"
#include "jit/trace.hpp"

namespace afx::graph {

struct Request {
  /// Pending nodes on one device.
  Roots roots;
  /// Also store what has a name, so that nothing stays pending behind the roots.
  bool flush = false;
  /// If set, the only root is written over this stored node rather than kept.
  Node* destination = nullptr;
  /// The roots are made on the host, to stay there.
  bool offloads = false;
};

/// An evaluation as the planner and the executor see it. It is valid while the Lock is held.
struct Capture {
  explicit Capture(const Request& request);

  jit::Trace trace;
  SmallVector<Number> numbers;
  /// By entry of the trace.
  SmallVector<Node*> nodes;
  runtime::Places places;
  /// Named nodes that will be computed but not stored.
  SmallVector<Node*> inlined;
  /// Named nodes of which only a slice will be computed.
  SmallVector<Node*> sliced;
};

} // namespace afx::graph
