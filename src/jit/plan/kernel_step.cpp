#include "jit/plan/kernel_step.hpp"

#include "jit/codegen/source.hpp"
#include "jit/plan/schedule.hpp"
#include "prelude/reducers.hpp"
#include "prelude/space.hpp"
#include "support/text.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;
using Word = ir::ArgumentLayout::Word;

constexpr int64_t longest_unrolled_loop = 32;

ir::Kernel kernel_of(const Nest& nest, const ir::Schedule& schedule,
                     const runtime::Target& target) {
  ir::Kernel kernel{{},          {},          std::vector<DType>(nest.numbers.size()),
                    nest.values, nest.stores, schedule};
  for (const Nest::Loop& loop : nest.loops) {
    const bool is_unrolled =
        loop.scope >= ir::first_serial_scope && nest.points_in(loop.scope) <= longest_unrolled_loop;
    kernel.axes.push_back({loop.scope, is_unrolled ? static_cast<int>(loop.extent) : 0});
  }
  for (const ir::Value& value : nest.values)
    if (value.form == ir::Value::Form::number) kernel.numbers[value.source] = value.type;

  const int lane_axis = kernel.lane_axis();
  for (const Nest::Access& access : nest.accesses) {
    ir::Operand& operand = kernel.operands.emplace_back(ir::Operand{access.role, access.type});
    for (const int64_t stride : access.strides)
      operand.strides.push_back(stride == 0   ? ir::Stride::zero
                                : stride == 1 ? ir::Stride::one
                                              : ir::Stride::any);
    operand.indirect = access.grain != 0;
    operand.staged = schedule.stages_tiles && runs_across(nest, access, lane_axis);
    if (lane_axis >= 0)
      operand.packed = target.is_gpu ? is_packed(access, lane_axis, schedule.lanes)
                                     : access.strides[lane_axis] == 1;
    if (!target.is_gpu || access.role != Role::input || operand.indirect) continue;
    for (int axis = 0; axis < count_of(kernel.axes); ++axis)
      if (kernel.axes[axis].fixed_extent != 0 && is_packed(access, axis, 16 / size_of(access.type)))
        operand.aligned_axis = axis;
  }
  return kernel;
}

prelude::Divisor divisor_for(std::uint64_t steps) {
  if (steps >> 31 != 0) return {}; // Such a kernel has wide indices, and divides.
  const auto shift = static_cast<unsigned>(std::bit_width(steps - 1));
  return {static_cast<unsigned>((((std::uint64_t{1} << shift) - steps) << 32) / steps + 1), shift};
}

void bind_arguments(runtime::KernelStep& step, const Nest& nest, const Mapping& mapping) {
  const ir::Schedule& schedule = mapping.schedule;
  const ir::ArgumentLayout layout(step.kernel);
  std::vector<std::uint64_t>& words = step.words;
  words.resize(layout.words);
  words[Word::outer_units] = mapping.outer_units;
  words[Word::inner_units] = mapping.inner_units;
  words[Word::splits] = mapping.launch.splits;
  for (int loop = 0; loop < count_of(nest.loops); ++loop) {
    const int from_lanes = schedule.tile_rows > 1 ? step.kernel.lane_axis() - loop : -1;
    const int tile = from_lanes == 0 ? schedule.lanes * schedule.tile_across * schedule.tile_strips
                     : from_lanes == 1 ? schedule.tile_rows
                                       : 1;
    words[Word::first_extent + loop] = nest.loops[loop].extent;
    words[Word::first_extent + nest.loops.size() + loop] =
        std::bit_cast<std::uint64_t>(divisor_for(ceil_div(nest.loops[loop].extent, tile)));
  }
  for (int i = 0; i < count_of(nest.accesses); ++i) {
    const Nest::Access& access = nest.accesses[i];
    int word = layout.operands[i];
    if (access.role == Role::index) words[word] = access.offset;
    else
      step.pointers.push_back({word,
                               {access.term, access.offset * size_of(access.type)},
                               access.role == Role::output,
                               nest.reach(access) * size_of(access.type)});
    for (const int64_t stride : access.strides)
      if (stride != 0 && stride != 1) words[++word] = stride;
  }
  for (int i = 0; i < count_of(nest.numbers); ++i)
    step.numbers.push_back({layout.numbers[i], nest.numbers[i]});
}

std::string schedule_text(const ir::Kernel& kernel, const ir::Analysis& analysis,
                          const ir::Launch& launch) {
  const ir::Schedule& schedule = kernel.schedule;
  std::string words = kernel.rank_of(ir::outer_scope) == 1 ? "flat" : "strided";
  if (ir::has_tally(kernel.stores)) words = "blocks of rows";
  else if (schedule.product.rows > 0)
    words = fmt::format("product in tiles of {} by {}", schedule.product.rows,
                        schedule.product.columns);
  else if (schedule.filter.rows > 0)
    words =
        fmt::format("filter in tiles of {} by {}", schedule.filter.rows, schedule.filter.columns);
  else if (kernel.rank_of(ir::inner_scope) > 0)
    words = fmt::format("{} {}",
                        kernel.rank_of(ir::outer_scope) == 0 ? "full"
                        : schedule.lanes_are_inner           ? "row"
                                                             : "column",
                        kernel.values[analysis.main_reductions[0]].form == ir::Value::Form::scan
                            ? "scan"
                            : "reduction");
  if (schedule.tile_rows > 1) words += " in tiles";
  if (analysis.passes > 1) words += fmt::format(" in {} passes", analysis.passes);
  if (launch.splits > 1) words += fmt::format(" split {} ways", launch.splits);
  if (kernel.axes.back().scope >= ir::first_serial_scope) words += " with nested loops";
  return words;
}

std::string kernel_summary(const Nest& nest, const ir::Kernel& kernel, const ir::Analysis& analysis,
                           const ir::Launch& launch) {
  std::map<std::pair<Role, int>, int64_t> traffic;
  for (const Nest::Access& access : nest.accesses) {
    int64_t& bytes = traffic[{access.role, access.term}];
    bytes = std::max(bytes, nest.reach(access) * size_of(access.type));
  }
  std::map<Role, int64_t> bytes;
  for (const auto& [array, amount] : traffic) bytes[array.first] += amount;

  double operations = 0;
  for (int v = 0; v < count_of(kernel.values); ++v) {
    const ir::Value& value = kernel.values[v];
    if (value.form < ir::Value::Form::apply) continue;
    const AxisSet scopes =
        analysis.value_scopes[v] | (value.form == ir::Value::Form::reduce ? 1U << value.source : 0);
    double points = 1;
    for (const Nest::Loop& loop : nest.loops)
      if (contains(scopes, loop.scope)) points *= static_cast<double>(loop.extent);
    operations += points;
  }
  return fmt::format("kernel {}, {}: reads {}, writes {}, {:.3g} operations", kernel.name(),
                     schedule_text(kernel, analysis, launch), bytes_text(bytes[Role::input]),
                     bytes_text(bytes[Role::output]), operations);
}

} // namespace

ScheduledKernel schedule_kernel(Nest nest, const runtime::Target& target, LaunchShape wish) {
  simplify_loops(nest);
  const ir::Analysis analysis(kernel_of(nest, {}, target));
  const Mapping mapping = target.is_gpu ? map_to_gpu(nest, analysis.passes, target, wish)
                                        : map_to_cpu(nest, analysis.passes, wish);

  runtime::KernelStep step;
  step.kernel = kernel_of(nest, mapping.schedule, target);
  step.launch = mapping.launch;
  step.source = generate_source(step.kernel, target);
  bind_arguments(step, nest, mapping);

  const int64_t totals = count_of(analysis.main_reductions) *
                         int64_t{mapping.schedule.lanes_are_inner ? 1 : mapping.schedule.lanes};
  const int64_t partials =
      mapping.launch.splits > 1 ? mapping.launch.splits * mapping.outer_units : 0;
  std::string summary = kernel_summary(nest, step.kernel, analysis, step.launch);
  return {std::move(step), partials * totals * prelude::max_reducer_bytes, std::move(summary)};
}

} // namespace afx::jit
