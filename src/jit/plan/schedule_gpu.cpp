#include "jit/plan/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;

/// What a thread may have, unless its work would spill.
constexpr int thread_registers = 64;
/// The instructions that unrolling over lanes and units may come to. Work that expensive hides the
/// wait for memory by itself, and more copies of it would only take long to compile.
constexpr int unrolling_budget = 768;

/// For a number that becomes part of the kernel's source.
int fixed(SymInt n) { return static_cast<int>(n.pinned()); }

bool has_nested_loops(const Nest& nest) {
  return nest.loops.back().scope >= ir::first_serial_scope;
}

bool choose_inner_lanes(const Nest& nest) {
  if (last_loop(nest, ir::inner_scope) < 0) return false;
  if (last_loop(nest, ir::outer_scope) < 0) return true;
  // A thread can take a few very short rows whole, and store their results together.
  if (nest.points_in(ir::inner_scope) <= 4 && !stores_every_point(nest)) return false;
  return runs_along_inner(nest, nest.points_in(ir::outer_scope) < 32768);
}

/// As many as fill one access of the widest array, if most arrays can then use such accesses.
int choose_lanes(const Nest& nest, int loop, int passes, const Target& target) {
  if (has_nested_loops(nest)) return 1;
  const bool may_have_tail = nest.loops.size() == 1 && passes == 1 && !nest.is_sequential();
  int widest = 1;
  for (const Nest::Access& access : nest.accesses)
    if (nest.movement(access)[loop] != 0)
      widest = std::max(widest, access.role == Role::index ? 4 : size_of(access.type));

  const auto suits = [&](int lanes) {
    int balance = 0;
    for (const Nest::Access& access : nest.accesses) {
      if (access.role == Role::index || access.strides[loop] != 1) continue;
      if (is_packed(access, loop, lanes)) ++balance;
      else if (access.role == Role::output) return false;
      else --balance;
    }
    return balance >= 0 && lanes * nest.cost() <= 2 * unrolling_budget &&
           (may_have_tail || nest.loops[loop].extent % lanes == 0);
  };
  int lanes = target.access_bytes / widest;
  if (nest.loops[loop].scope == ir::outer_scope) // Columns keep a total for each lane.
    for (const ir::Value& value : nest.values)
      lanes = std::min(lanes, info(value.reducer).most_lanes);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  return lanes;
}

/// Whether it reads an array that an earlier access reads too. Reductions do not ask: the order in
/// which they add must not depend on where their operands lie.
bool repeats_earlier(const Nest& nest, const Nest::Access& access) {
  return last_loop(nest, ir::inner_scope) < 0 &&
         std::any_of(
             nest.accesses.data(), &access,
             [&](const Nest::Access& other) { return access.is_shift_of(other); });
}

/// How many runs of lanes give each thread `wanted` bytes on their way from memory.
int runs_in_flight(const Nest& nest, int loop, int lanes, int wanted, int most) {
  if (has_nested_loops(nest)) return 1;
  int bytes = 0;
  for (const Nest::Access& access : nest.accesses)
    if (access.role == Role::input && nest.movement(access)[loop] != 0 &&
        !repeats_earlier(nest, access))
      bytes += lanes * size_of(access.type);
  const int runs = std::min(wanted / std::max(bytes, 4), unrolling_budget / (lanes * nest.cost()));
  return static_cast<int>(std::bit_floor<unsigned>(std::clamp(runs, 1, most)));
}

/// Shapes the tiles, where the lanes run along `loop` and some input along the loop before it.
///
/// A tile is turned round in shared memory. With few rows, or small elements in whole 16-byte
/// accesses, the first-level cache does that instead.
void form_tiles(const Nest& nest, int loop, bool reduces, ir::Schedule& schedule) {
  const SymInt rows = nest.loops[loop - 1].extent;
  int staged_bytes = 0;
  for (const Nest::Access& access : nest.accesses)
    if (runs_across(nest, access, loop)) staged_bytes += size_of(access.type);

  schedule.tiles_downwards = rows < 128;
  schedule.stages_tiles =
      (schedule.lanes < 4 || staged_bytes >= 4) && !reduces && rows > 16 && staged_bytes <= 32;
  if (schedule.stages_tiles) {
    schedule.lanes = 1;
    schedule.tile_across = schedule.tile_rows = staged_bytes <= 8 ? 64 : 32;
    const Nest::Access& output = nest.accesses[nest.stores[0].operand];
    if (nest.loops[loop].extent >= 256 && output.strides[loop] == 1 &&
        output.strides[loop - 1] * size_of(output.type) % 32 != 0)
      schedule.tile_overhang = 8;
  } else {
    schedule.tile_across = schedule.lanes >= 4 ? 8 : 16;
    schedule.tile_rows = fixed(min(bit_ceil(rows), rows < 128 ? 8 : 256 / schedule.tile_across));
    schedule.tile_strips = nest.loops[loop].extent < 128 * schedule.lanes ? 1 : 2;
  }
}

/// For several passes over rows of so many units, which are best kept in registers.
void fit_rows(SymInt units, int warp_size, ir::Schedule& schedule) {
  if (units <= 8) {
    schedule.unroll = 1;
    schedule.rows = 4;
  } else if (schedule.lanes == 1 && schedule.unroll == 8) {
    // Single elements leave no instructions to spare for units past the end of a row, or for
    // merging large thread groups.
    const int small_group = units <= 32 ? 8 : units <= 128 ? 16 : warp_size;
    const SymInt group = clamp(bit_ceil(ceil_div(units, 16)), small_group, schedule.threads);
    const SymInt needed = ceil_div(units, group);
    if (needed > 20) return;
    schedule.unroll = fixed(needed <= 8 ? needed : needed + needed % 2);
    schedule.live_unroll = schedule.unroll - (needed <= 8 ? 1 : 2);
    if (group < warp_size) schedule.rows = needed <= 2 ? 4 : 2;
  } else if (units <= 4 * warp_size) {
    schedule.unroll = units <= 2 * warp_size && schedule.lanes > 1 ? 2 : 4;
    schedule.rows = schedule.lanes > 1 ? 1 : 2;
  }
}

/// Unrolls just far enough for a thread group to cover a row, so that only the last unit can lie
/// past its end.
void share_row(SymInt units, SymInt group, ir::Schedule& schedule) {
  schedule.unroll = fixed(ceil_div(units, group));
  schedule.live_unroll = schedule.unroll - 1;
}

/// For one pass over rows that are too short for the unrolled loads of a warp, or of a part of one.
/// The wasted loads, and a start and a merge for each row, would cost more than reading it.
void pair_rows(SymInt units, int warp_size, ir::Schedule& schedule) {
  const SymInt group = bit_ceil(ceil_div(units, schedule.unroll));
  if (units == 0 || group > warp_size || units == group * schedule.unroll) return;
  share_row(units, group, schedule);
  schedule.rows = 2;
}

/// Shapes the block: how many threads share a reduction, and how many reductions share a block.
void form_thread_groups(const Nest& nest, Mapping& mapping, int passes, const Target& target) {
  const ir::Schedule& schedule = mapping.schedule;
  auto& launch = mapping.launch;
  const int warp_size = target.warp_size;
  const int resident_threads = target.resident_threads(thread_registers);
  const int device_threads = target.multiprocessors * resident_threads;
  const SymInt batches = ceil_div(mapping.inner_units, schedule.unroll);
  const int block = 256;

  SymInt group = min(bit_ceil(batches), schedule.threads);
  SymInt per_block = 0;
  int least_batches = 2; // Of each thread of a split.
  if (schedule.lanes_are_inner) {
    if (mapping.outer_units * warp_size >= device_threads && passes == 1)
      group = min(group, clamp(group / 4, warp_size, block));
    if (passes == 1 && batches >= 2 * group && 2 * mapping.outer_units * batches < device_threads) {
      group = block; // Too little work for the device is spread over more of it.
      least_batches = 1;
    }
    if (nest.is_sequential()) group = mapping.inner_units > 8 ? warp_size : 1;
    launch.block_x = group;
    launch.block_y = per_block = max(block / group, 1);
  } else {
    // A block reads whole rows if they are short, and else long runs of them.
    const SymInt row_units = nest.loops[last_loop(nest, ir::outer_scope)].extent / schedule.lanes;
    // A small matrix lies in the cache, and gains more from having blocks enough without splits.
    const bool is_small = nest.points_in(ir::outer_scope) * mapping.inner_units <= 256 * kibibyte;
    const int64_t run = passes > 1 ? warp_size : ceil_div(is_small ? 8 : 128, schedule.lanes);
    const SymInt across = row_units < 2 * run ? max(row_units, 1) : run;
    group = min(group, bit_floor(schedule.threads / across));
    group = min(group, bit_ceil(ceil_div(2 * device_threads, mapping.outer_units)));
    if (nest.is_sequential()) group = 1;
    launch.block_x = per_block = across * max(block / (across * group), 1);
    launch.block_y = group;
  }
  launch.grid_x = ceil_div(mapping.outer_units, per_block * schedule.rows);
  if (passes > 1 || nest.is_sequential() || launch.grid_x > ir::max_split_blocks) return;
  // As many splits as run at once, since a few more would take twice as long.
  const SymInt warps = ceil_div(group * per_block, warp_size);
  const SymInt blocks = target.multiprocessors * (resident_threads / warp_size / warps);
  launch.splits = max(min(blocks / launch.grid_x, batches / (least_batches * group)), 1);
}

/// A thread group keeps whole rows in registers, and each thread the sums of its own columns.
Mapping map_partial_reduction(Nest& nest, int passes, const Target& target) {
  Mapping mapping;
  ir::Schedule& schedule = mapping.schedule;
  schedule.lanes_are_inner = schedule.keeps_partial_sums = true;
  schedule.lanes = choose_lanes(nest, last_loop(nest, ir::inner_scope), passes, target);
  schedule.threads = 256;
  mapping.outer_units = units_in(nest, ir::outer_scope);
  mapping.inner_units = units_in(nest, ir::inner_scope) / schedule.lanes;

  const int wanted_unroll = schedule.lanes == 1 ? 8 : 4;
  const SymInt group =
      min(bit_ceil(ceil_div(mapping.inner_units, wanted_unroll)), schedule.threads);
  share_row(mapping.inner_units, group, schedule);
  schedule.rows = schedule.unroll <= 4 ? 2 : 1;
  schedule.resident_blocks = 2;

  form_blocks(nest, true);
  schedule.wide_indices = needs_wide_indices(nest, mapping);
  mapping.launch = {
      .grid_x = nest.loops[0].extent, .block_x = group, .block_y = schedule.threads / group};
  return mapping;
}

} // namespace

bool needs_wide_indices(const Nest& nest, const Mapping& mapping) {
  constexpr int64_t limit =
      (int64_t{1} << 31) - (int64_t{1} << 26); // Leaves room for a last stride.
  const auto is_far = [&](const Nest::Access& access) {
    SymInt distance = 0;
    for (int loop = 0; loop < count_of(nest.loops); ++loop)
      distance += abs(access.strides[loop]) * (nest.loops[loop].extent - 1);
    return distance >= limit;
  };
  return max(mapping.outer_units, mapping.inner_units) * mapping.schedule.lanes >= limit ||
         std::any_of(nest.loops.begin(), nest.loops.end(),
                     [](const Nest::Loop& loop) { return loop.extent >= limit; }) ||
         std::any_of(nest.accesses.begin(), nest.accesses.end(), is_far);
}

bool runs_across(const Nest& nest, const Nest::Access& access, int loop) {
  return access.role == Role::input && access.grain == 0 && access.strides[loop] != 0 &&
         nest.fastest_loop(access) == loop - 1;
}

bool is_packed(const Nest::Access& access, int loop, int lanes) {
  if (access.strides[loop] != 1 || access.alignment < lanes * size_of(access.type) ||
      access.offset % lanes != 0 || access.grain % lanes != 0)
    return false;
  for (int other = 0; other < count_of(access.strides); ++other)
    if (other != loop && access.strides[other] % lanes != 0) return false;
  return true;
}

Mapping map_to_gpu(Nest& nest, int passes, const Target& target, LaunchShape wish) {
  if (ir::has_partial_sums(nest.stores)) return map_partial_reduction(nest, passes, target);
  if (const auto product = map_product(nest, passes)) return *product;
  if (const auto filter = map_filter(nest, passes, target)) return *filter;
  Mapping mapping;
  ir::Schedule& schedule = mapping.schedule;
  const bool reduces = last_loop(nest, ir::inner_scope) >= 0;
  schedule.lanes_are_inner = choose_inner_lanes(nest);
  const int scope = schedule.lanes_are_inner ? ir::inner_scope : ir::outer_scope;
  const int loop = last_loop(nest, scope);
  const bool is_tiled = (schedule.lanes_are_inner || !reduces) &&
                        gather_transposed_loop(nest, scope) && nest.loops[loop].extent >= 24;
  schedule.lanes = choose_lanes(nest, loop, passes, target);
  if (is_tiled) form_tiles(nest, loop, reduces, schedule);
  schedule.threads = reduces ? 512 : 256;
  schedule.unroll = reduces ? runs_in_flight(nest, loop, schedule.lanes, 64, 8)
                            : runs_in_flight(nest, loop, schedule.lanes, 32, 4);
  if (wish.threads > 0 && !schedule.stages_tiles) {
    schedule.threads = wish.threads;
    schedule.unroll = wish.batch;
  }
  // Work that would spill gets twice the registers.
  const bool is_heavy = has_nested_loops(nest) || nest.accesses.size() > 12 ||
                        schedule.lanes * nest.cost() > unrolling_budget / 2;
  schedule.resident_blocks = std::max(
      target.resident_threads((is_heavy ? 2 : 1) * thread_registers) / schedule.threads, 1);

  mapping.outer_units = units_in(nest, ir::outer_scope);
  mapping.inner_units = units_in(nest, ir::inner_scope);
  SymInt& units = schedule.lanes_are_inner ? mapping.inner_units : mapping.outer_units;
  if (is_tiled) {
    const int across = schedule.tile_across * schedule.tile_strips;
    units = units_in(nest, scope, across * schedule.lanes, schedule.tile_rows) * across;
  } else {
    units /= schedule.lanes;
  }
  if (schedule.lanes_are_inner && schedule.unroll > 2) {
    if (passes > 1) fit_rows(units, target.warp_size, schedule);
    else if (mapping.outer_units > 1 && !is_tiled && !nest.is_sequential())
      pair_rows(units, target.warp_size, schedule);
  }
  schedule.wide_indices = needs_wide_indices(nest, mapping);

  if (reduces) {
    form_thread_groups(nest, mapping, passes, target);
    schedule.holds_row = passes > 1 && schedule.lanes_are_inner &&
                         mapping.inner_units <= mapping.launch.block_x * schedule.unroll;
  } else {
    mapping.launch.block_x = schedule.threads;
    const int per_block = schedule.stages_tiles ? schedule.tile_rows * schedule.tile_across
                                                : schedule.threads * schedule.unroll;
    mapping.launch.grid_x = max(ceil_div(units, per_block), 1);
  }
  return mapping;
}

} // namespace afx::jit
