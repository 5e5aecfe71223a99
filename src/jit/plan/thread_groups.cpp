// How the threads of a GPU share reductions, and scans of lines that are short or many.

#include "jit/plan/gpu_model.hpp"

#include <algorithm>
#include <bit>

namespace afx::jit {
namespace {

constexpr int largest_block = 1024;

/// A thread group covers a row in one batch, of which only the last units can lie past its end.
/// Long batches come in even lengths, so that rows of many lengths share a kernel.
void cover_row(SymInt units, SymInt group, ir::Schedule& schedule) {
  const SymInt needed = ceil_div(units, group);
  const bool is_long = needed > 8;
  schedule.unroll = fixed(is_long ? needed + needed % 2 : needed);
  schedule.live_unroll = schedule.unroll - (is_long ? 2 : 1);
  schedule.holds_row = true;
}

/// The units of a row that a thread has registers and instructions for.
int most_held_units(const Nest& nest, int lanes, int unit_bytes) {
  constexpr int held_bytes = 2 * thread_registers; // Half its registers.
  constexpr int held_elements = thread_registers / 2;
  constexpr int longest_batch = 20;
  if (has_nested_loops(nest)) return 1;
  return std::clamp(std::min({held_bytes / unit_bytes, held_elements / lanes,
                              2 * unrolling_budget / (lanes * nest.cost())}),
                    1, longest_batch);
}

/// A warp takes several short rows at once, so that it has enough bytes in flight.
int rows_in_flight(const Nest& nest, const ir::Schedule& schedule, int unit_bytes) {
  constexpr int wanted_bytes = 96;
  constexpr int most_units = 16;
  constexpr int most_rows = 4;
  const int units = std::min({wanted_bytes / unit_bytes, most_units,
                              2 * unrolling_budget / (schedule.lanes * nest.cost())});
  return power_of_two_up_to(units / schedule.unroll, most_rows);
}

/// Keeps rows in registers, if that saves a pass over memory or the overhead of a loop, and returns
/// the size of their thread groups. Each member pays for the start and the merge of a row, so the
/// groups are as small as registers and whole sectors allow.
std::optional<SymInt> try_hold_rows(const Nest& nest, Mapping& mapping, int passes,
                                    const Target& target) {
  ir::Schedule& schedule = mapping.schedule;
  const SymInt units = mapping.inner_units;
  const int lanes = schedule.lanes;
  const int unit_bytes =
      lanes * std::max(streamed_bytes(nest, last_loop(nest, ir::inner_scope)), 1);
  const int most = most_held_units(nest, lanes, unit_bytes);
  const int usual = passes > 1 ? std::max(most / 2, std::min(most, 4)) : schedule.unroll;
  const auto group_for = [&](int each) { return bit_ceil(ceil_div(units, each)); };

  SymInt group = group_for(usual);
  if (passes == 1 && (group > target.warp_size || units == 0 || mapping.outer_units == 1))
    return std::nullopt;
  // A warp needs no barriers, and the largest block is the last resort.
  for (const int size : {target.warp_size, schedule.threads, largest_block})
    if (passes > 1 && group > size && group_for(most) <= size) {
      group = size;
      break;
    }
  if (group > largest_block) return std::nullopt;
  const int fills_sectors = lanes > 1 ? 4 : units > target.warp_size ? 16 : 8;
  group = max(group, min(bit_ceil(units), fills_sectors));
  if (group > schedule.threads) schedule.threads = largest_block;

  cover_row(units, group, schedule);
  // A few rows are better spread over the device. A chunk must have the kernel of the whole.
  if (group <= target.warp_size && !has_nested_loops(nest) &&
      (target.is_stepwise() || 4 * mapping.outer_units * group >= device_threads(target)))
    schedule.rows = rows_in_flight(nest, schedule, unit_bytes);
  return group;
}

/// A thread takes several results, so that each load serves them all.
void tile_pairs(const Nest& nest, ir::Schedule& schedule) {
  int cost = schedule.lanes * nest.cost();
  if (has_nested_loops(nest))
    cost *= fixed(min(bit_ceil(nest.points_in(nest.loops.back().scope)), 32));
  const auto totals = std::ranges::count_if(nest.values, &ir::Value::is_total);
  schedule.rows = std::max((cost <= 128 && totals <= 2 ? 4 : 2) / schedule.lanes, 2);
  schedule.unroll = power_of_two_up_to(4 * unrolling_budget / (schedule.rows * cost), 8);
}

/// Whether a thread has work enough between its loads for the tests of a batch to count.
bool is_busy(const Nest& nest, int lanes) {
  return lanes == 1 || nest.cost() >= 16 || nest.has(ir::Value::Form::gather) ||
         std::ranges::any_of(nest.values, &ir::Value::is_pair);
}

/// Members lie along a row. Returns the least batches for each thread of a split.
int shape_rows(const Nest& nest, Mapping& mapping, int passes, const Target& target) {
  const ir::Schedule& schedule = mapping.schedule;
  const SymInt batches = ceil_div(mapping.inner_units, schedule.unroll);
  SymInt group = min(bit_ceil(batches), schedule.threads);
  int least_batches = 2;
  if (mapping.outer_units * target.warp_size >= device_threads(target) && passes == 1)
    group = min(group, clamp(group / 4, target.warp_size, usual_block));
  if (passes == 1 && batches >= 2 * group &&
      2 * mapping.outer_units * batches < device_threads(target)) {
    group = usual_block; // Too little work for the device is spread over more of it.
    least_batches = 1;
  }
  if (nest.is_sequential()) group = mapping.inner_units > 8 ? target.warp_size : 1;
  mapping.launch.block_x = group;
  mapping.launch.block_y = max(usual_block / group, 1);
  return least_batches;
}

/// Members lie down a column. A block reads whole rows if they are short, and else long runs of
/// them.
void shape_columns(const Nest& nest, Mapping& mapping, int passes, const Target& target) {
  const ir::Schedule& schedule = mapping.schedule;
  const SymInt row_units =
      ceil_div(nest.loops[last_loop(nest, ir::outer_scope)].extent, schedule.lanes);
  // A small matrix lies in the cache, and gains more from having blocks enough without splits.
  const bool is_small = nest.points_in(ir::outer_scope) * mapping.inner_units <= 256 * kibibyte;
  const int64_t run = passes > 1 ? target.warp_size : ceil_div(is_small ? 8 : 128, schedule.lanes);
  const SymInt across = row_units < 2 * run && schedule.rows == 1 ? max(row_units, 1) : run;
  SymInt group = min(bit_ceil(ceil_div(mapping.inner_units, schedule.unroll)),
                     bit_floor(schedule.threads / across));
  group = min(group, bit_ceil(ceil_div(2 * device_threads(target), mapping.outer_units)));
  if (nest.is_sequential()) group = 1;
  mapping.launch.block_x = across * max(usual_block / (across * group), 1);
  mapping.launch.block_y = group;
}

/// Where some arrays lie along the rows and others down the columns, a warp takes a few of each,
/// and so reads whole sectors of both.
void shape_squares(Mapping& mapping, const Target& target) {
  const int across = target.warp_size / (mapping.schedule.lanes >= 4 ? 4 : 2);
  mapping.launch.block_x = across;
  mapping.launch.block_y = usual_block / across;
  if (mapping.schedule.lanes_are_inner) return;
  const SymInt group =
      min(bit_ceil(ceil_div(mapping.inner_units, mapping.schedule.unroll)), usual_block / across);
  mapping.launch = {.block_x = usual_block / group, .block_y = group};
}

} // namespace

int crossing_loop(const Nest& nest, int loop) {
  constexpr int shortest = 16;
  if (nest.is_sequential()) return -1;
  const SymInt large = nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope) / 2;
  for (const Nest::Access& access : nest.accesses) {
    const int fastest = nest.fastest_loop(access);
    if (access.role == ir::Operand::Role::input && fastest >= 0 &&
        nest.loops[fastest].scope != nest.loops[loop].scope &&
        min(nest.loops[fastest].extent, nest.loops[loop].extent / 4) >= shortest &&
        nest.movement(access)[loop] != 0 && nest.reach(access) >= max(large, mebibyte))
      return fastest;
  }
  return -1;
}

bool is_all_pairs(const Nest& nest, int passes) {
  const int outer = last_loop(nest, ir::outer_scope);
  const int inner = last_loop(nest, ir::inner_scope);
  const SymInt results = nest.points_in(ir::outer_scope);
  const auto is_shared = [&](const Nest::Access& access) {
    const std::vector<SymInt> steps = nest.movement(access);
    return access.role == ir::Operand::Role::index || steps[outer] == 0 ||
           std::all_of(steps.begin() + outer + 1, steps.begin() + inner + 1,
                       [](SymInt step) { return step == 0; });
  };
  return passes == 1 && outer >= 0 && inner >= 0 && !nest.is_sequential() &&
         std::ranges::all_of(nest.accesses, is_shared) && nest.loops[outer].extent >= 256 &&
         nest.points_in(ir::inner_scope) >= 16 &&
         results * nest.points_in(ir::inner_scope) >= mebibyte;
}

void form_thread_groups(const Nest& nest, Mapping& mapping, int passes, const Target& target) {
  ir::Schedule& schedule = mapping.schedule;
  auto& launch = mapping.launch;
  if (nest.is_sequential() && passes == 1 && try_share_scan(nest, mapping, target)) return;

  const bool has_pairs = is_all_pairs(nest, passes);
  if (has_pairs) tile_pairs(nest, schedule);
  const int scope = schedule.lanes_are_inner ? ir::inner_scope : ir::outer_scope;
  const bool is_crossed = crossing_loop(nest, last_loop(nest, scope)) >= 0;
  const bool may_hold = schedule.lanes_are_inner && schedule.tile_rows == 1 && !is_crossed &&
                        !nest.is_sequential() && nest.loops.size() > 1;
  const std::optional<SymInt> group =
      may_hold ? try_hold_rows(nest, mapping, passes, target) : std::nullopt;
  int least_batches = has_pairs ? 16 : 2;
  if (group) launch = {.block_x = *group, .block_y = max(usual_block / *group, 1)};
  else if (is_crossed && passes == 1) shape_squares(mapping, target);
  else if (schedule.lanes_are_inner) least_batches = shape_rows(nest, mapping, passes, target);
  else shape_columns(nest, mapping, passes, target);

  const SymInt members = schedule.lanes_are_inner ? launch.block_x : launch.block_y;
  const SymInt threads = launch.block_x * launch.block_y;
  launch.grid_x = ceil_div(mapping.outer_units, threads / members * schedule.rows);
  if (group || passes > 1 || nest.is_sequential()) return;

  const SymInt batches = ceil_div(mapping.inner_units, schedule.unroll) / members;
  schedule.peels_batches =
      has_pairs || (schedule.tile_rows == 1 && schedule.lanes * schedule.unroll <= 32 &&
                    is_busy(nest, schedule.lanes) && !stores_every_point(nest) && batches >= 8);
  // Work that is bound by arithmetic takes several rounds, so that the last counts for little.
  launch.splits = splits_for(mapping, least_batches, has_pairs ? 2 : 1, target);
}

// A few more than run at once would take twice as long.
SymInt splits_for(const Mapping& mapping, int least_batches, int rounds, const Target& target) {
  const auto& launch = mapping.launch;
  if (launch.grid_x > ir::max_split_blocks) return 1;
  const SymInt members = mapping.schedule.lanes_are_inner ? launch.block_x : launch.block_y;
  const SymInt batches = ceil_div(mapping.inner_units, mapping.schedule.unroll) / members;
  const SymInt threads =
      ceil_div(launch.block_x * launch.block_y, target.warp_size) * target.warp_size;
  const SymInt blocks =
      target.resident_threads(thread_registers) / threads * target.multiprocessors;
  return max(min(rounds * blocks / launch.grid_x, batches / least_batches), 1);
}

Mapping map_partial_reduction(Nest& nest, int passes, const Target& target) {
  Mapping mapping;
  ir::Schedule& schedule = mapping.schedule;
  schedule.lanes_are_inner = schedule.keeps_partial_totals = true;
  schedule.lanes = choose_lanes(nest, last_loop(nest, ir::inner_scope), passes, target);
  mapping.outer_units = units_in(nest, ir::outer_scope);
  mapping.inner_units = units_in(nest, ir::inner_scope) / schedule.lanes;
  const bool is_long = mapping.inner_units > 8 * usual_block;
  schedule.threads = is_long ? 2 * usual_block : usual_block;

  const int wanted_unroll = schedule.lanes == 1 ? 8 : 4;
  const SymInt group =
      min(bit_ceil(ceil_div(mapping.inner_units, wanted_unroll)), schedule.threads);
  cover_row(mapping.inner_units, group, schedule);
  const int batch_bytes =
      schedule.unroll * schedule.lanes * streamed_bytes(nest, last_loop(nest, ir::inner_scope));
  schedule.rows = schedule.unroll <= 4 || (schedule.lanes > 1 && batch_bytes <= 64) ? 2 : 1;
  schedule.resident_blocks = is_long ? 1 : 2;

  form_blocks(nest, true);
  schedule.wide_indices = needs_wide_indices(nest, mapping);
  mapping.launch = {
      .grid_x = nest.loops[0].extent, .block_x = group, .block_y = schedule.threads / group};
  return mapping;
}

} // namespace afx::jit
