#include "jit/plan/kernel_step.hpp"

#include "jit/codegen/source.hpp"
#include "jit/plan/schedule.hpp"
#include "prelude/reducers.hpp"
#include "prelude/space.hpp"

#include <algorithm>
#include <bit>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;
using Word = ir::ArgumentLayout::Word;

constexpr int64_t longest_unrolled_loop = 32;

prelude::Divisor divisor_for(std::uint64_t steps) {
  if (steps >> 31 != 0) return {}; // Such a kernel has wide indices, and divides.
  const auto shift = static_cast<unsigned>(std::bit_width(steps - 1));
  return {static_cast<unsigned>((((std::uint64_t{1} << shift) - steps) << 32) / steps + 1), shift};
}

/// A plan had better hold for all offsets if its kernel is small, and so costs its launch whatever
/// its accesses, or if it is the body of a loop that moves them.
void forget_alignment_of_slices(Nest& nest, const Target& target) {
  constexpr int small = 4096;
  for (Nest::Access& access : nest.accesses)
    if (!access.offset.is_constant() &&
        (target.repeats == Repeats::with_moving_offsets ||
         nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope) <= small))
      access.alignment = std::min(access.alignment, size_of(access.type));
}

ir::Run run_of(const Nest::Access& access, int loop, const ir::Schedule& schedule,
               const Target& target) {
  if (access.field && target.is_gpu) return ir::Run::field;
  if (access.strides[loop] != 1) return ir::Run::strided;
  if (schedule.masks_lanes) return ir::Run::unaligned;
  if (!target.is_gpu || is_packed(access, loop, schedule.lanes)) return ir::Run::packed;
  return access.role == Role::input && is_narrow(access) ? ir::Run::unaligned : ir::Run::strided;
}

/// Adds the pointers and the numbers to `step`, and returns the rest of its arguments.
KernelSizes list_arguments(runtime::KernelStep& step, const Nest& nest, const Mapping& mapping) {
  const ir::Schedule& schedule = mapping.schedule;
  const ir::Kernel& kernel = step.code->kernel;
  const ir::ArgumentLayout layout(kernel);
  step.words.resize(layout.words);
  KernelSizes sizes{mapping.launch,
                    {{Word::outer_units, mapping.outer_units},
                     {Word::inner_units, mapping.inner_units},
                     {Word::splits, mapping.launch.splits}}};
  for (int loop = 0; loop < count_of(nest.loops); ++loop) {
    const auto [tile, slack] = kernel.tile_along(loop);
    sizes.words.push_back({Word::first_extent + loop, nest.loops[loop].extent});
    sizes.divisors.push_back({Word::first_extent + count_of(nest.loops) + loop,
                              ceil_div(nest.loops[loop].extent + slack, tile)});
  }

  for (int i = 0; i < count_of(nest.accesses); ++i) {
    const Nest::Access& access = nest.accesses[i];
    int word = layout.operands[i];
    if (access.role == Role::index) {
      sizes.words.push_back({word, access.offset});
    } else {
      step.pointers.push_back({.word = word,
                               .address = {access.term},
                               .is_written = access.role == Role::output,
                               .array = access.term});
      sizes.pointers.push_back(
          {access.offset * size_of(access.type),
           nest.reach(access) * size_of(access.type) * (access.field ? access.field->width : 1)});
    }
    for (int loop = 0; loop < count_of(nest.loops); ++loop)
      if (kernel.operands[i].strides[loop] == ir::Stride::any)
        sizes.words.push_back({++word, access.strides[loop]});
  }
  if (schedule.combines_scatter) sizes.words.push_back({layout.frame, nest.places});
  if (!nest.frame.slabs.empty()) {
    const int output = nest.accesses[nest.stores.front().operand].term;
    step.pointers.push_back({.word = layout.frame, .address = {output}, .is_written = true});
    step.pointers.push_back({.word = layout.frame + 1, .address = {nest.frame.base}});
    int word = layout.frame + 2;
    for (const auto& slab : nest.frame.slabs)
      for (const SymInt size : slab) sizes.words.push_back({word++, size});
  }
  for (int i = 0; i < count_of(nest.numbers); ++i)
    step.numbers.push_back({layout.numbers[i], nest.numbers[i]});
  return sizes;
}

} // namespace

ir::Kernel kernel_of(const Nest& nest, const ir::Schedule& schedule, const Target& target) {
  ir::Kernel kernel{{},
                    {},
                    std::vector<DType>(nest.numbers.size()),
                    nest.values,
                    nest.stores,
                    schedule,
                    count_of(nest.frame.slabs)};
  kernel.avoids_doubles = !target.has_fast_doubles;
  for (const Nest::Loop& loop : nest.loops) {
    const bool is_unrolled = !schedule.contraction && loop.scope >= ir::first_serial_scope &&
                             nest.points_in(loop.scope) <= longest_unrolled_loop;
    kernel.axes.push_back({loop.scope, is_unrolled ? static_cast<int>(loop.extent.pinned()) : 0});
  }
  for (const ir::Value& value : nest.values)
    if (value.form == ir::Value::Form::number) kernel.numbers[value.source] = value.type;

  if (!schedule.lanes_are_inner && schedule.rows == 1 && !schedule.multiplies())
    kernel.ragged_sums = ragged_sums(nest);

  const int lane_axis = kernel.lane_axis();
  for (const Nest::Access& access : nest.accesses) {
    ir::Operand& operand = kernel.operands.emplace_back(ir::Operand{access.role, access.type});
    for (const SymInt stride : access.strides)
      operand.strides.push_back(stride == 0   ? ir::Stride::zero
                                : stride == 1 ? ir::Stride::one
                                              : ir::Stride::any);
    operand.indirect = access.grain != 0;
    operand.field = access.field;
    operand.staged = schedule.stages_tiles && runs_across(nest, access, lane_axis);
    if (lane_axis >= 0) operand.run = run_of(access, lane_axis, schedule, target);
    if (!target.is_gpu || access.role == Role::index || operand.field) continue;
    const bool is_plain_input = access.role == Role::input && !operand.indirect;
    for (int axis = 0; axis < count_of(kernel.axes); ++axis)
      if ((schedule.contraction || (is_plain_input && kernel.axes[axis].fixed_extent != 0)) &&
          is_packed(access, axis, target.access_bytes / size_of(access.type)))
        operand.aligned_axis = axis;
  }
  return kernel;
}

void KernelSizes::bind_words(runtime::KernelStep& step, SizeValues value_of) const {
  step.launch = {value_of(launch.grid_x), value_of(launch.splits), value_of(launch.block_x),
                 value_of(launch.block_y)};
  step.launch.shared_bytes = launch.shared_bytes;
  for (const auto& [position, value] : words) step.words[position] = value_of(value);
  for (const auto& [position, value] : divisors)
    step.words[position] = std::bit_cast<std::uint64_t>(divisor_for(value_of(value)));
}

void KernelSizes::bind_pointers(runtime::KernelStep& step, SizeValues value_of) const {
  for (std::size_t i = 0; i < pointers.size(); ++i) {
    step.pointers[i].address.byte = value_of(pointers[i].byte);
    step.pointers[i].bytes = value_of(pointers[i].bytes_touched);
  }
}

ScheduledKernel schedule_kernel(Nest nest, const Target& target, LaunchShape wish) {
  simplify_loops(nest);
  if (target.is_gpu) forget_alignment_of_slices(nest, target);
  const ir::Analysis analysis(kernel_of(nest, {}, target));
  const Mapping mapping = target.is_gpu ? map_to_gpu(nest, analysis.passes, target, wish)
                                        : map_to_cpu(nest, analysis.passes, target, wish);
  return with_arguments(kernel_of(nest, mapping.schedule, target), nest, mapping, target);
}

ScheduledKernel with_arguments(ir::Kernel kernel, const Nest& nest, const Mapping& mapping,
                               const Target& target) {
  const int totals = count_of(ir::Analysis(kernel).main_reductions) *
                     (mapping.schedule.lanes_are_inner ? 1 : mapping.schedule.lanes);
  std::string source = generate_source(kernel, target);
  runtime::KernelStep step;
  step.code = std::make_shared<runtime::KernelCode>(
      runtime::KernelCode{std::move(kernel), std::move(source), nest.cost()});
  KernelSizes sizes = list_arguments(step, nest, mapping);
  sizes.bind(step, {});

  const SymInt partials =
      totals > 0 && mapping.launch.splits > 1 ? mapping.launch.splits * mapping.outer_units : 0;
  return {std::move(step), std::move(sizes),
          mapping.scratch_bytes + partials * totals * prelude::max_reducer_bytes};
}

} // namespace afx::jit
