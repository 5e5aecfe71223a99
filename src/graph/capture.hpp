#pragma once

#include "graph/node.hpp"
#include "jit/trace.hpp"

#include <span>
#include <vector>

namespace afx::graph {

struct Request {
  /// Pending nodes on one device.
  std::vector<Node*> roots;
  /// Also store what has a name, so that nothing stays pending behind the roots.
  bool flush = false;
  /// If set, the only root is written over this stored node rather than kept.
  Node* destination = nullptr;
};

/// An evaluation as the planner and the executor see it. It is valid while the Lock is held.
struct Capture {
  explicit Capture(const Request& request);

  jit::Trace trace;
  std::vector<Number> numbers;
  /// By entry of the trace.
  std::vector<Node*> nodes;
  std::vector<std::byte*> addresses;
  /// Named nodes that will be computed but not stored.
  std::vector<Node*> inlined;
};

} // namespace afx::graph
