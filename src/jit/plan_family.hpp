#pragma once

#include "jit/plan_template.hpp"
#include "jit/trace.hpp"

#include <memory>

namespace afx::jit {

/// A plan with the sizes of one evaluation.
struct BoundPlan {
  std::shared_ptr<PlanTemplate> source;
  runtime::Plan plan = {};
  runtime::Graphs graphs = {};
  std::vector<int64_t> extents = {};
  std::vector<int64_t> offsets = {};
};

/// The plans for one key: a few templates, whose guards differ, and the last few bindings of those.
/// A binding is given other sizes only while nothing else holds it.
class PlanFamily {
public:
  /// Null if no template takes the trace's sizes and numbers.
  std::shared_ptr<BoundPlan> find(const Trace& trace);
  /// Adds a template that was made for this trace.
  std::shared_ptr<BoundPlan> add(PlanTemplate made, const Trace& trace);

  /// It is lost once a coincidence has failed, or offsets alone have twice made a further template.
  Trust trust() const { return {trusts_coincidences_, misses_by_offsets_ < 2}; }

private:
  /// Binds the first template, whose tape has the trace's sizes.
  std::shared_ptr<BoundPlan> bind(const Trace& trace);

  // The most recently used come first.
  std::vector<std::shared_ptr<PlanTemplate>> templates_;
  std::vector<std::shared_ptr<BoundPlan>> bindings_;
  bool trusts_coincidences_ = true;
  int misses_by_offsets_ = 0;
};

} // namespace afx::jit
