#pragma once

#include "graph/traversal.hpp"
#include "jit/trace.hpp"

#include <forward_list>

namespace afx::graph {

struct Request {
  /// Pending nodes on one device.
  Roots roots = {};
  /// Also store what has a name, so that nothing stays pending behind the roots.
  bool flush = false;
  /// The roots are made on the host, to stay there.
  bool offloads = false;
  /// For a plan that will not run: the results of composite operations count as stored.
  bool skips_composites = false;
  jit::Repeats repeats = jit::Repeats::no;
};

/// An evaluation as the planner and the executor see it. It is valid while the Lock is held.
///
/// It reports facts: what is requested, what has a name, who shares a buffer. The planner decides
/// from those what is stored and what is overwritten.
struct Capture {
  /// Unless `tells_alignment`, every array is said to be aligned, and so fewer plans are made.
  explicit Capture(const Request& request, bool tells_alignment = true);

  /// If not, there is no trace. The request must be captured again once `composites` are lowered
  /// and `awaited` is stored.
  bool is_ready() const { return composites.empty() && awaited.get() == nullptr; }

  SmallVector<Value, 2> composites; ///< And loops. Inputs come first.
  Value awaited;                    ///< Another thread is storing it.

  jit::Trace trace;
  /// By entry of the trace.
  SmallVector<Node*> nodes;
  runtime::Places places;

private:
  std::forward_list<Shape> strides_; ///< Of the results that count as stored.
};

} // namespace afx::graph
