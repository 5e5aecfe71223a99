// A GPU schedule is made in steps: short loops are unrolled, an axis gets the lanes, tiles are
// formed where arrays lie across each other, and then the work is shared out among threads.

#include "jit/plan/gpu_model.hpp"
#include "jit/plan/unroll.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

bool choose_inner_lanes(const Nest& nest, int passes) {
  if (last_loop(nest, ir::inner_scope) < 0) return false;
  if (last_loop(nest, ir::outer_scope) < 0) return true;
  if (is_all_pairs(nest, passes)) return false;
  // A thread can take a few very short rows whole, and store their results together. Slightly
  // longer ones gain too, if they would otherwise be read singly or need costly merges.
  const SymInt length = nest.points_in(ir::inner_scope);
  const bool is_awkward = length % 4 != 0 || std::ranges::any_of(nest.values, &ir::Value::is_pair);
  if (length <= (is_awkward ? 8 : 4) && !stores_every_point(nest)) return false;
  return runs_along_inner(nest, nest.points_in(ir::outer_scope) < 32768);
}

/// Shapes the tiles, where the lanes run along `loop` and some input along the loop before it.
///
/// A tile is turned round in shared memory. With few rows, or small elements in whole 16-byte
/// accesses, the first-level cache does that instead.
void tile_transposes(const Nest& nest, int loop, bool reduces, ir::Schedule& schedule) {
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

/// Whether the kernel reads an array at many shifts, over three axes. A flat block would then fetch
/// each element once for every row and plane that needs it.
bool is_solid_stencil(const Nest& nest) {
  const int last = last_loop(nest, ir::outer_scope);
  return last >= 2 && last + 1 == count_of(nest.loops) && nest.loops[last].extent >= 64 &&
         min(nest.loops[last - 1].extent, nest.loops[last - 2].extent) >= 16 &&
         std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
           return std::ranges::count_if(nest.accesses, [&](const Nest::Access& other) {
                    return access.is_shift_of(other);
                  }) >= 5;
         });
}

/// A block takes a tile of one plane, whose rows share their neighbours.
void tile_stencil(const Target& target, ir::Schedule& schedule) {
  schedule.tile_across = target.warp_size;
  schedule.tile_rows = schedule.threads / schedule.tile_across;
  schedule.unroll = schedule.lanes > 1 ? 1 : 2;
}

/// Chooses the loop that has the lanes, how many there are, and any tiles around them.
void lay_out_lanes(Nest& nest, int passes, const Target& target, ir::Schedule& schedule) {
  constexpr int shortest_tiled_row = 24;
  const bool reduces = last_loop(nest, ir::inner_scope) >= 0;
  const bool combines = scatters_much(nest);
  schedule.lanes_are_inner = choose_inner_lanes(nest, passes);
  const int scope = schedule.lanes_are_inner ? ir::inner_scope : ir::outer_scope;
  const int loop = last_loop(nest, scope);
  const bool has_transposes = (schedule.lanes_are_inner || !reduces) && !combines &&
                              gather_transposed_loop(nest, scope) &&
                              nest.loops[loop].extent >= shortest_tiled_row;
  if (const int crossing = schedule.lanes_are_inner ? crossing_loop(nest, loop) : -1; crossing >= 0)
    move_loop(nest, crossing, last_loop(nest, ir::outer_scope));
  if (!has_transposes) find_records(nest, loop);
  schedule.lanes = choose_lanes(nest, loop, passes, target);
  if (has_transposes) tile_transposes(nest, loop, reduces, schedule);
  else if (!combines && !is_solid_stencil(nest))
    try_mask_lanes(nest, loop, passes, target, schedule);
}

/// Sets the block, and the units for each of its threads, so that enough bytes are in flight. A
/// thread that loops waits for each batch before it loads the next, and so needs twice as many.
void fill_with_loads(const Nest& nest, ir::Schedule& schedule) {
  constexpr int wanted_bytes = 32;
  constexpr int most_units = 8;
  const bool loops = last_loop(nest, ir::inner_scope) >= 0 || scatters_much(nest);
  const bool is_flat_and_narrow = schedule.lanes == 1 && schedule.tile_rows == 1;
  schedule.threads = loops                                ? 2 * usual_block
                     : nest.has(ir::Value::Form::routine) ? usual_block / 2
                                                          : usual_block;
  schedule.unroll = runs_in_flight(
      nest, last_loop(nest, schedule.lanes_are_inner ? ir::inner_scope : ir::outer_scope),
      schedule.lanes, (loops ? 2 : 1) * wanted_bytes,
      loops || is_flat_and_narrow ? most_units : most_units / 2);
}

void count_units(const Nest& nest, Mapping& mapping) {
  const ir::Schedule& schedule = mapping.schedule;
  const int scope = schedule.lanes_are_inner ? ir::inner_scope : ir::outer_scope;
  mapping.outer_units = units_in(nest, ir::outer_scope);
  mapping.inner_units = units_in(nest, ir::inner_scope);
  SymInt& units = schedule.lanes_are_inner ? mapping.inner_units : mapping.outer_units;
  const int across = schedule.tile_across * schedule.tile_strips;
  const SymInt extent = nest.loops[last_loop(nest, scope)].extent;
  if (schedule.masks_lanes)
    units = units / extent * ceil_div(extent + schedule.lane_slack, schedule.lanes);
  else if (schedule.tile_rows > 1)
    units = units_in(nest, scope, across * schedule.lanes, schedule.tile_rows) * across;
  else units = units / schedule.lanes;
}

/// A block takes so many values that clearing and flushing its counters count for little.
void combine_scatter(const Nest& nest, Mapping& mapping, const Target& target) {
  ir::Schedule& schedule = mapping.schedule;
  schedule.combines_scatter = true;
  const SymInt points = nest.points_in(ir::outer_scope);
  const SymInt share = clamp(points / (4 * target.multiprocessors), 4 * kibibyte, 32 * kibibyte);
  mapping.launch = {.grid_x = ceil_div(points, share), .block_x = schedule.threads};
}

/// Otherwise each unit of a batch would wait for memory in turn.
bool gains_by_gathering_ahead(const Nest& nest, const ir::Schedule& schedule) {
  constexpr int most_gathers = 8;
  const auto gathers = std::ranges::count(nest.values, ir::Value::Form::gather, &ir::Value::form);
  return gathers > 0 && gathers <= most_gathers && schedule.unroll * schedule.rows > 1 &&
         !schedule.stages_tiles && !has_nested_loops(nest);
}

} // namespace

Mapping map_to_gpu(Nest& nest, int passes, const Target& target, LaunchShape wish) {
  if (ir::has_partial_reductions(nest.stores)) return map_partial_reduction(nest, passes, target);
  if (const auto batch = map_batch(nest, passes, target)) return *batch;
  if (const auto filter = map_filter(nest, passes, target)) return *filter;
  if (const auto pairs = map_pairs(nest, passes, target)) return *pairs;
  unroll_short_loops(nest, target);
  if (!is_all_pairs(nest, passes)) unroll_short_folds(nest, target);

  Mapping mapping;
  ir::Schedule& schedule = mapping.schedule;
  const bool reduces = last_loop(nest, ir::inner_scope) >= 0;
  const bool combines = scatters_much(nest);
  if (!reduces) passes = 1;
  lay_out_lanes(nest, passes, target, schedule);
  fill_with_loads(nest, schedule);
  if (wish.threads > 0 && !schedule.stages_tiles) {
    schedule.threads = wish.threads;
    schedule.unroll = wish.batch;
  }
  if (schedule.tile_rows == 1 && !combines && is_solid_stencil(nest))
    tile_stencil(target, schedule);
  count_units(nest, mapping);
  schedule.wide_indices = needs_wide_indices(nest, mapping);

  if (reduces) {
    form_thread_groups(nest, mapping, passes, target);
  } else if (combines) {
    combine_scatter(nest, mapping, target);
  } else {
    const int per_block = schedule.stages_tiles ? schedule.tile_rows * schedule.tile_across
                                                : schedule.threads * schedule.unroll;
    mapping.launch = {.grid_x = max(ceil_div(mapping.outer_units, per_block), 1),
                      .block_x = schedule.threads};
  }
  schedule.gathers_ahead = gains_by_gathering_ahead(nest, schedule);
  budget_registers(nest, schedule, target);
  return mapping;
}

} // namespace afx::jit
