// Scans in which more than a warp shares a row, or more than a thread a column.

#include "jit/plan/gpu_model.hpp"

#include "prelude/reducers.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// A block waits for those before it. The more it holds, the less that counts, as long as there are
/// blocks for the whole device.
void chain_blocks(const Nest& nest, Mapping& mapping, const Target& target) {
  ir::Schedule& schedule = mapping.schedule;
  const bool is_large = nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope) >=
                        32 * device_threads(target);
  const int elements_each = is_large ? 64 : 16;
  schedule.chains_scan = true;
  schedule.threads = usual_block;
  schedule.unroll = runs_in_flight(
      nest, last_loop(nest, ir::inner_scope), schedule.lanes, 4 * elements_each,
      std::clamp(elements_each / schedule.lanes, 1, 8), (is_large ? 4 : 1) * unrolling_budget);
  mapping.launch = {.grid_x = mapping.outer_units *
                              ceil_div(mapping.inner_units, schedule.threads * schedule.unroll),
                    .block_x = schedule.threads};
  mapping.scratch_bytes = mapping.launch.grid_x * 2 * prelude::max_reducer_bytes;
}

/// A block takes so few columns that there are blocks for the whole device, and its other threads
/// lie down those columns.
void share_columns(const Nest& nest, Mapping& mapping, const Target& target) {
  ir::Schedule& schedule = mapping.schedule;
  schedule.shares_columns = true;
  schedule.threads = usual_block;
  schedule.unroll = runs_in_flight(nest, last_loop(nest, ir::inner_scope), schedule.lanes, 128,
                                   std::min(32 / schedule.lanes, 16));
  const SymInt across = clamp(bit_floor(max(mapping.outer_units / (4 * target.multiprocessors), 1)),
                              fewest_shared_columns, usual_block / 4);
  mapping.launch = {.grid_x = ceil_div(mapping.outer_units, across),
                    .block_x = across,
                    .block_y = usual_block / across};
}

} // namespace

bool needs_chain(const Nest& nest, const Target& target) {
  constexpr int longest_for_warp = 4096;
  return nest.is_sequential() && nest.points_in(ir::inner_scope) > longest_for_warp &&
         nest.points_in(ir::outer_scope) * target.warp_size < device_threads(target);
}

bool try_share_scan(const Nest& nest, Mapping& mapping, const Target& target) {
  const SymInt length = nest.points_in(ir::inner_scope);
  if (!mapping.schedule.lanes_are_inner) {
    if (length < shortest_shared_column || mapping.outer_units >= device_threads(target))
      return false;
    share_columns(nest, mapping, target);
    return true;
  }
  if (mapping.schedule.tile_rows > 1) return false;
  mapping.schedule.scans_in_warps = mapping.inner_units >= 4 * target.warp_size;
  if (!needs_chain(nest, target)) return false;
  chain_blocks(nest, mapping, target);
  return true;
}

} // namespace afx::jit
