#include "jit/plan/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;

constexpr int access_bytes = 16;
constexpr int warp_size = 32;
constexpr int threads_per_multiprocessor = 2048;

int64_t power_of_two_above(int64_t n) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}
int64_t power_of_two_below(int64_t n) {
  return static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(n)));
}

bool choose_inner_lanes(const Nest& nest) {
  if (last_loop(nest, ir::inner_scope) < 0) return false;
  if (last_loop(nest, ir::outer_scope) < 0) return true;
  // A thread can take a few very short rows whole, and store their results together.
  if (nest.points_in(ir::inner_scope) <= 4) return false;
  return runs_along_inner(nest, nest.points_in(ir::outer_scope) < 32768);
}

/// As many as fill one access of the widest array, if most arrays can then use such accesses.
int choose_lanes(const Nest& nest, int loop) {
  int widest = 1;
  for (const Nest::Access& access : nest.accesses)
    if (access.role != Role::index && access.strides[loop] != 0)
      widest = std::max(widest, size_of(access.type));
  if (nest.loops.back().scope >= ir::first_serial_scope) return 1;

  const auto suits = [&](int lanes) {
    int balance = 0;
    for (const Nest::Access& access : nest.accesses) {
      if (access.role == Role::index || access.strides[loop] != 1) continue;
      if (is_packed(access, loop, lanes)) ++balance;
      else if (access.role == Role::output) return false;
      else --balance;
    }
    return balance >= 0 && (nest.loops.size() == 1 || nest.loops[loop].extent % lanes == 0);
  };
  int lanes = access_bytes / widest;
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  return lanes;
}

/// Enough for each thread to have `wanted` bytes on their way from memory.
int choose_slots(const Nest& nest, int loop, int lanes, int wanted, int most) {
  int bytes = 0;
  for (const Nest::Access& access : nest.accesses)
    if (access.role == Role::input && access.strides[loop] != 0)
      bytes += lanes * size_of(access.type);
  if (nest.loops.back().scope >= ir::first_serial_scope) return 1;
  return static_cast<int>(power_of_two_below(std::clamp(wanted / std::max(bytes, 4), 1, most)));
}

bool needs_wide_indices(const Nest& nest, const Mapping& mapping) {
  constexpr int64_t limit =
      (int64_t{1} << 31) - (int64_t{1} << 26); // Leaves room for a last stride.
  const auto is_far = [&](const Nest::Access& access) {
    int64_t distance = 0;
    for (int loop = 0; loop < count_of(nest.loops); ++loop)
      distance += std::abs(access.strides[loop]) * (nest.loops[loop].extent - 1);
    return distance >= limit;
  };
  return std::max(mapping.outer_units, mapping.inner_units) * mapping.schedule.lanes >= limit ||
         std::any_of(nest.loops.begin(), nest.loops.end(),
                     [](const Nest::Loop& loop) { return loop.extent >= limit; }) ||
         std::any_of(nest.accesses.begin(), nest.accesses.end(), is_far);
}

/// Shapes the block: how many threads share a reduction, and how many reductions share a block.
void form_teams(const Nest& nest, Mapping& mapping, int passes, const runtime::Target& target) {
  const ir::Schedule& schedule = mapping.schedule;
  ir::Launch& launch = mapping.launch;
  const int64_t device_threads = int64_t{target.multiprocessors} * threads_per_multiprocessor;
  const int64_t batches = ceil_div(mapping.inner_units, schedule.slots);
  const int64_t block = 256;

  int64_t team = std::min<int64_t>(power_of_two_above(batches), schedule.threads);
  int64_t per_block = 0;
  if (schedule.lanes_are_inner) {
    launch.block_x = team;
    launch.block_y = per_block = std::max<int64_t>(block / team, 1);
  } else {
    const int64_t row_units = nest.loops[last_loop(nest, ir::outer_scope)].extent / schedule.lanes;
    const int64_t across = std::clamp<int64_t>(row_units, 1, warp_size);
    team = std::min(team, power_of_two_below(schedule.threads / across));
    if (across == warp_size)
      team = std::min(team, power_of_two_above(ceil_div(device_threads, mapping.outer_units)));
    launch.block_x = per_block = across * std::max<int64_t>(block / (across * team), 1);
    launch.block_y = team;
  }
  launch.grid_x = ceil_div(mapping.outer_units, per_block);
  if (passes == 1 && launch.grid_x <= ir::max_split_blocks)
    launch.splits = std::max<int64_t>(
        std::min(device_threads / (launch.grid_x * team * per_block), batches / (2 * team)), 1);
}

} // namespace

bool is_packed(const Nest::Access& access, int loop, int lanes) {
  if (access.strides[loop] != 1 || access.offset % lanes != 0 ||
      access.alignment < lanes * size_of(access.type))
    return false;
  for (int other = 0; other < count_of(access.strides); ++other)
    if (other != loop && access.strides[other] % lanes != 0) return false;
  return true;
}

Mapping map_to_gpu(Nest& nest, int passes, const runtime::Target& target) {
  Mapping mapping;
  ir::Schedule& schedule = mapping.schedule;
  const bool reduces = last_loop(nest, ir::inner_scope) >= 0;
  schedule.lanes_are_inner = choose_inner_lanes(nest);
  const int scope = schedule.lanes_are_inner ? ir::inner_scope : ir::outer_scope;
  const int loop = last_loop(nest, scope);
  const bool is_tiled = (schedule.lanes_are_inner || !reduces) &&
                        gather_transposed_loop(nest, scope) &&
                        std::min(nest.loops[loop].extent, nest.loops[loop - 1].extent) >= warp_size;
  schedule.lanes = choose_lanes(nest, loop);
  schedule.threads = reduces ? 512 : 256;
  schedule.slots = reduces ? choose_slots(nest, loop, schedule.lanes, 64, 8)
                           : choose_slots(nest, loop, schedule.lanes, 32, 4);

  mapping.outer_units = units_in(nest, ir::outer_scope);
  mapping.inner_units = units_in(nest, ir::inner_scope);
  int64_t& units = schedule.lanes_are_inner ? mapping.inner_units : mapping.outer_units;
  if (is_tiled) {
    schedule.tile_across = 8;
    schedule.tile_rows = 32;
    schedule.tile_strips = schedule.lanes >= 4 ? 2 : 4;
    const int across = schedule.tile_across * schedule.tile_strips;
    units = units_in(nest, scope, across * schedule.lanes, schedule.tile_rows) * across;
  } else {
    units /= schedule.lanes;
  }
  schedule.wide_indices = needs_wide_indices(nest, mapping);

  if (reduces) {
    form_teams(nest, mapping, passes, target);
  } else {
    mapping.launch.block_x = schedule.threads;
    mapping.launch.grid_x =
        std::max<int64_t>(ceil_div(units, int64_t{schedule.threads} * schedule.slots), 1);
  }
  return mapping;
}

} // namespace afx::jit
