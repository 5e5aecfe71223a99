// How many neighbouring elements a GPU thread handles together.

#include "jit/plan/gpu_model.hpp"

#include <algorithm>
#include <numeric>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;

constexpr int sector_bytes = 32;

/// Of what one lane accesses, the greatest power of two that divides it.
int aligned_bytes(const Nest::Access& access) {
  return std::gcd(size_of(access.type) * (access.field ? access.field->width : 1), 16);
}

/// Of the arrays that move along `loop`.
int widest_along(const Nest& nest, int loop) {
  int widest = 1;
  for (const Nest::Access& access : nest.accesses)
    if (nest.movement(access)[loop] != 0 && (access.role != Role::output || access.grain == 0))
      widest = std::max(widest, access.role == Role::index ? 4 : aligned_bytes(access));
  return widest;
}

/// As many as fill one access of the widest array, and as registers and instructions allow.
int most_lanes(const Nest& nest, int loop, int passes, const Target& target) {
  constexpr int most_column_totals = 16;
  if (has_nested_loops(nest)) return 1;
  int lanes = target.access_bytes / widest_along(nest, loop);
  if (is_all_pairs(nest, passes)) lanes = std::min(lanes, 4); // Wide loads gain nothing there.
  if (nest.loops[loop].scope == ir::outer_scope) { // Columns keep their totals for each lane.
    for (const ir::Value& value : nest.values)
      lanes = std::min(lanes, info(value.reducer).most_lanes);
    while (lanes > 1 &&
           lanes * std::ranges::count_if(nest.values, &ir::Value::is_total) > most_column_totals)
      lanes /= 2;
    // A column of a scan is walked by one block, and each takes at least a few units of a row.
    while (lanes > 1 && nest.is_sequential() &&
           nest.points_in(ir::inner_scope) >= shortest_shared_column &&
           nest.points_in(ir::outer_scope) < lanes * fewest_shared_columns * target.multiprocessors)
      lanes /= 2;
  } else if (passes == 1 && needs_chain(nest, target) && lanes < target.access_bytes) {
    lanes *= 2; // It scans twice, and each run takes the same shuffles whatever its length.
  }
  while (lanes > 1 && lanes * nest.cost() > 2 * unrolling_budget) lanes /= 2;
  return lanes;
}

/// Whether something that differs between lanes is loaded, and then used where a wrong value would
/// do harm: as an index, or in a user's function.
bool trusts_loaded_lanes(const Nest& nest, int loop) {
  std::vector<bool> is_loaded;
  for (const ir::Value& value : nest.values) {
    const bool takes_loaded =
        std::ranges::any_of(value.arguments, [&](int argument) { return is_loaded[argument]; });
    if (takes_loaded && (value.form == ir::Value::Form::gather || value.function != nullptr ||
                         value.op == Op::checked_index))
      return true;
    const Nest::Access* read = value.reads_operand() ? &nest.accesses[value.source] : nullptr;
    is_loaded.push_back(takes_loaded || (read != nullptr && read->role == Role::input &&
                                         nest.movement(*read)[loop] != 0));
  }
  return false;
}

/// In a kernel that works in place, the lanes which overlap may load what has just been stored.
bool can_mask(const Nest& nest, int loop) {
  bool stores_lanes = false;
  for (const Nest::Access& access : nest.accesses) {
    if (access.field) return false;
    if (access.role != Role::output) continue;
    if (access.grain != 0 || (access.strides[loop] != 0 && access.strides[loop] != 1)) return false;
    stores_lanes = stores_lanes || access.strides[loop] == 1;
  }
  return !stores_lanes || !trusts_loaded_lanes(nest, loop);
}

} // namespace

int choose_lanes(const Nest& nest, int loop, int passes, const Target& target) {
  const bool may_have_tail = nest.loops.size() == 1 && passes == 1 && !nest.is_sequential();
  const auto suits = [&](int lanes) {
    int balance = 0;
    for (const Nest::Access& access : nest.accesses) {
      // Close elements share cache lines between threads, but not if each thread has several.
      if (access.role == Role::input && !access.field && abs(access.strides[loop]) > 1 &&
          abs(access.strides[loop]) * size_of(access.type) <= sector_bytes)
        --balance;
      if (access.role == Role::index || access.strides[loop] != 1) continue;
      if (is_packed(access, loop, lanes)) ++balance;
      else if (access.role == Role::output) return false;
      else --balance;
    }
    return balance >= 0 && (may_have_tail || nest.loops[loop].extent % lanes == 0);
  };
  int lanes = most_lanes(nest, loop, passes, target);
  while (lanes > 1 && !suits(lanes)) lanes /= 2;
  return lanes;
}

void try_mask_lanes(const Nest& nest, int loop, int passes, const Target& target,
                    ir::Schedule& schedule) {
  constexpr int64_t least_points = 64 * kibibyte; // A smaller nest only costs its launch.
  constexpr int most_masked_lanes = 8;
  constexpr int most_wide_inputs = 3; // Each takes several times the cache's bandwidth.
  const bool folds = last_loop(nest, ir::inner_scope) >= 0;
  const int widest = widest_along(nest, loop);
  // A fold must not depend on where its output lies, so it cannot align its stores. Only scans and
  // narrow elements gain more than that costs.
  const bool misaligns_stores = folds && stores_every_point(nest);
  if (misaligns_stores && !(schedule.lanes_are_inner && (nest.is_sequential() || widest < 4)))
    return;
  if (!folds && nest.points_in(ir::outer_scope) < least_points) return;
  if (is_all_pairs(nest, passes) || !can_mask(nest, loop)) return;

  int lanes = most_lanes(nest, loop, passes, target);
  lanes = std::min(lanes, misaligns_stores && !nest.is_sequential() ? 4 : most_masked_lanes);
  const int least_runs = (widest < 4 ? 2 : 4) * (folds ? 1 : 2); // Part of a row's runs is wasted.
  while (lanes > schedule.lanes && nest.loops[loop].extent < least_runs * lanes) lanes /= 2;
  const auto is_wide_input = [&](const Nest::Access& access) {
    return access.role == Role::input && !is_narrow(access) && access.strides[loop] != 0;
  };
  if (lanes < 4 * schedule.lanes ||
      std::ranges::count_if(nest.accesses, is_wide_input) > most_wide_inputs)
    return;
  schedule.lanes = lanes;
  schedule.masks_lanes = true;
  if (!folds && !is_packed(nest.accesses[nest.stores.front().operand], loop, lanes))
    schedule.lane_slack = lanes - 1;
}

} // namespace afx::jit
