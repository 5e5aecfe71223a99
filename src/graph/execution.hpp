#pragma once

#include "graph/capture.hpp"
#include "jit/planner.hpp"
#include "support/float_mode.hpp"

namespace afx::graph {

/// What failed attempts at a request have shown.
struct Setbacks {
  runtime::Caution::Order order = runtime::Caution::Order::checked_quickly;
  bool must_step = false;   ///< The plan that runs whole ran out of memory.
  bool has_trimmed = false; ///< Idle memory was released for a starved library.
};

/// One attempt at a request. The caller holds the Lock.
class Execution {
public:
  Execution(const Request& request, Setbacks& setbacks);

  const Capture& capture() const { return capture_; }
  /// For a capture that is ready.
  std::shared_ptr<jit::BoundPlan> plan();
  /// Starts the work, or else removes one obstacle to it: it lowers, compiles, waits for another
  /// thread, runs a part, or learns of a setback. Other threads may have come in, so the caller
  /// then looks at the graph afresh.
  void advance();

private:
  bool offloads() const { return request_.offloads && context_.memory.is_limited(); }
  /// Whether a write should first run by itself.
  bool is_blocked(const runtime::Plan& plan) const;
  bool is_for_root(const Node& node) const;
  void try_run(jit::BoundPlan& bound);
  bool try_trimming();
  bool try_waiting_or_stepping(const runtime::Plan& plan);
  void run(jit::BoundPlan& bound);

  const DefaultFloatMode mode_; ///< For the planner too, since plans are cached.
  const Request& request_;
  Setbacks& setbacks_;
  runtime::Context& context_;
  jit::Planner& planner_;
  Capture capture_;
};

} // namespace afx::graph
