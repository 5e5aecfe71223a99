#pragma once

#include "jit/plan_family.hpp"

namespace afx::jit {

/// A loop's own copy of a bound plan, which it binds to each iteration in turn. It needs no Lock.
class LoopPlan {
public:
  /// `varying` lists the sizes that may change. If some are extents, the plan's buffers get room to
  /// grow.
  LoopPlan(const BoundPlan& bound, const Trace& trace, const std::vector<int>& varying);

  const runtime::Plan& plan() const { return plan_; }
  /// The bytes to allocate for each of its own buffers.
  const std::vector<int64_t>& room() const { return room_; }
  /// False if the plan does not hold for these arguments, and is then of no further use.
  bool try_bind(std::span<const int64_t> sizes, std::span<const Number> numbers);

private:
  std::shared_ptr<const PlanTemplate> source_;
  runtime::Plan plan_;
  SizeTape::Rerun tape_;
  std::vector<const PlanTemplate::Binder*> binders_; ///< Those that read a size which varies.
  std::vector<int64_t> room_;
};

} // namespace afx::jit
