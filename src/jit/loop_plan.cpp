#include "jit/loop_plan.hpp"

#include "runtime/run/coefficient.hpp"

#include <algorithm>
#include <bit>

namespace afx::jit {

LoopPlan::LoopPlan(const BoundPlan& bound, const Trace& trace, const std::vector<int>& varying)
    : source_(bound.source), plan_(bound.plan), tape_(source_->tape, trace.sizes(), varying) {
  for (const PlanTemplate::Binder& binder : source_->binders)
    if (tape_.is_needed_by([&](SizeValues value_of) { binder(plan_, value_of); }))
      binders_.push_back(&binder);
  room_ = plan_.buffer_bytes;
  if (std::ranges::any_of(varying, [&](int size) { return size < count_of(trace.extents()); }))
    for (int64_t& bytes : room_) bytes = static_cast<int64_t>(std::bit_ceil<std::uint64_t>(bytes));
}

bool LoopPlan::try_bind(std::span<const int64_t> sizes, std::span<const Number> numbers) {
  if (!tape_.accepts(sizes) || !source_->coincidences.hold_for(numbers, tape_.values()))
    return false;
  for (const PlanTemplate::Binder* binder : binders_) (*binder)(plan_, tape_.values());
  return std::ranges::equal(plan_.buffer_bytes, room_, std::less_equal()) &&
         has_safe_coefficients(plan_, numbers);
}

} // namespace afx::jit
