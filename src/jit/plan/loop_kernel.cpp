#include "jit/plan/loop_kernel.hpp"

#include "jit/codegen/source.hpp"

#include <algorithm>
#include <bit>
#include <set>

namespace afx::jit {
namespace {

using Part = ir::Sequence::Part;
using runtime::KernelStep;

/// The largest thread group, with registers to spare for the heaviest part.
constexpr int loop_threads = 512;
/// More would crowd a block's shared memory.
constexpr int most_words = 2048;

/// The steps of a plan compile side by side. One kernel with all their code would take much longer.
bool compiles_quickly(const ir::Sequence& sequence) {
  constexpr int most_weight = 1500;
  constexpr int part_weight = 20;
  constexpr int total_weight = 40; // For the code that merges a reduction's totals.
  int weight = 0;
  for (const auto& [kernel, waits, words] : sequence.parts) {
    const ir::Schedule& schedule = kernel.schedule;
    const int totals_each = schedule.lanes_are_inner ? 1 : std::min(schedule.lanes, 4);
    weight += part_weight + count_of(kernel.values) +
              total_weight * totals_each *
                  static_cast<int>(std::ranges::count_if(kernel.values, &ir::Value::is_total));
  }
  return weight <= most_weight;
}

bool can_be_part(const ir::Kernel& kernel, const Target& target) {
  const ir::Schedule& schedule = kernel.schedule;
  const bool scans_rows =
      schedule.lanes_are_inner && std::ranges::any_of(kernel.values, &ir::Value::is_running);
  return !ir::has_partial_reductions(kernel.stores) && !schedule.combines_scatter &&
         !schedule.multiplies() &&
         std::ranges::count(kernel.values, ir::Value::Form::routine, &ir::Value::form) == 0 &&
         !(target.is_gpu &&
           (scans_rows || schedule.shares_columns || schedule.threads > loop_threads ||
            schedule.tiles_pairs || schedule.stages_tiles || schedule.wide_indices));
}

bool changes(const KernelStep::Pointer& pointer) {
  return pointer.is_written || pointer.word == ir::ArgumentLayout::scratch;
}

/// Tells which steps must wait for the ones since the last barrier.
class Hazards {
public:
  bool needs_barrier(const KernelStep& step) {
    const bool needs = std::ranges::any_of(step.pointers, [&](const KernelStep::Pointer& pointer) {
      return (changes(pointer) ? touched_ : written_).contains(pointer.address.buffer);
    });
    if (needs) *this = {};
    for (const KernelStep::Pointer& pointer : step.pointers) {
      touched_.insert(pointer.address.buffer);
      if (changes(pointer)) written_.insert(pointer.address.buffer);
    }
    return needs;
  }

private:
  std::set<int> touched_;
  std::set<int> written_;
};

/// Whether all the parts walk one axis, in units of one size.
bool are_by_element(const std::vector<Part>& parts) {
  return std::ranges::all_of(parts, [&](const Part& part) {
    const ir::Kernel& kernel = part.kernel;
    return kernel.axes.size() == 1 && kernel.axes[0].scope == ir::outer_scope &&
           kernel.frame_slabs == 0 && !kernel.schedule.masks_lanes &&
           kernel.schedule.lanes == parts[0].kernel.schedule.lanes;
  });
}

/// A loop waits for the slowest thread, so elementwise work is spread as thinly as it can be.
void fit_to_loop(ir::Kernel& kernel, int64_t units, const Target& target) {
  ir::Schedule& schedule = kernel.schedule;
  schedule.threads = loop_threads;
  schedule.resident_blocks = 1;
  if (kernel.rank_of(ir::inner_scope) > 0) return;
  const auto rounds =
      static_cast<std::uint64_t>(ceil_div(units, int64_t{loop_threads} * target.multiprocessors));
  schedule.unroll =
      static_cast<int>(std::clamp<std::uint64_t>(std::bit_ceil(rounds), 1, schedule.unroll));
}

} // namespace

std::optional<runtime::LoopKernel> as_loop_kernel(const runtime::Plan& plan, const Target& target) {
  ir::Sequence sequence{{}, true};
  Hazards hazards;
  int cost = 0;
  for (const runtime::Step& step : plan.steps) {
    const auto* kernel = std::get_if<KernelStep>(&step.work);
    if (kernel == nullptr || plan.is_stepwise) return std::nullopt;
    bool waits = hazards.needs_barrier(*kernel);
    for (const auto& [part, words] : parts_of(*kernel)) {
      if (!can_be_part(*part, target)) return std::nullopt;
      Part& added = sequence.parts.emplace_back(Part{*part, std::exchange(waits, false)});
      if (target.is_gpu)
        fit_to_loop(added.kernel, static_cast<int64_t>(words[ir::ArgumentLayout::outer_units]),
                    target);
    }
    cost += kernel->code->cost;
  }
  if (!compiles_quickly(sequence) || sequence.starts().back() > most_words) return std::nullopt;

  const bool is_by_element =
      sequence.parts.size() == plan.steps.size() && are_by_element(sequence.parts);
  for (Part& part : sequence.parts)
    if (is_by_element) part.kernel.schedule.unroll = sequence.parts[0].kernel.schedule.unroll;
  std::string source = generate_source(sequence, target);
  return runtime::LoopKernel{std::make_shared<runtime::KernelCode>(runtime::KernelCode{
                                 sequence.parts[0].kernel, std::move(source), cost, sequence}),
                             is_by_element};
}

} // namespace afx::jit
