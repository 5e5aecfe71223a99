// Reductions such as the distances between all the points of two lists. Like a matrix product, they
// are bound by their loads unless each of those serves many results.

#include "jit/plan/gpu_model.hpp"

#include <algorithm>
#include <bit>

namespace afx::jit {
namespace {

using ir::PairTile;

/// Whether each array that is reduced over follows only one of two outer loops, and both have one.
bool are_lists(const Nest& nest, int first, int second) {
  std::array<bool, 2> is_followed{};
  for (const Nest::Access& access : nest.accesses) {
    const std::vector<SymInt> steps = nest.movement(access);
    if (access.role != ir::Operand::Role::input ||
        std::all_of(steps.begin() + last_loop(nest, ir::outer_scope) + 1, steps.end(),
                    [](SymInt step) { return step == 0; }))
      continue;
    if (steps[first] != 0 && steps[second] != 0) return false;
    is_followed = {is_followed[0] || steps[first] != 0, is_followed[1] || steps[second] != 0};
  }
  return is_followed[0] && is_followed[1];
}

/// A thread has registers for a square of small states, and instructions for that of cheap terms.
bool suits_tiles(const Nest& nest, int passes) {
  constexpr int most_cost = 96;
  constexpr int shortest = 8;
  return passes == 1 && !has_nested_loops(nest) && !nest.is_sequential() &&
         std::ranges::count_if(nest.values, &ir::Value::is_total) == 1 &&
         std::ranges::none_of(nest.values, &ir::Value::is_pair) && nest.cost() <= most_cost &&
         nest.points_in(ir::inner_scope) >= shortest && !stores_every_point(nest) &&
         nest.points_in(ir::outer_scope) * nest.points_in(ir::inner_scope) >= 4 * mebibyte;
}

/// The loops of the two lists. The last outer loop must be one if an array that is reduced over
/// lies along it, since the threads of a warp then read that array together.
std::optional<std::pair<int, int>> find_lists(const Nest& nest) {
  const int last = last_loop(nest, ir::outer_scope);
  const int inner = last_loop(nest, ir::inner_scope);
  const bool needs_last = std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
    return access.strides[inner] != 0 && nest.fastest_loop(access) == last;
  });
  for (int second = last; second >= (needs_last ? last : 0); --second)
    for (int first = second - 1; first >= 0; --first)
      if (min(nest.loops[first].extent, nest.loops[second].extent) >= PairTile::rows &&
          are_lists(nest, first, second))
        return {{first, second}};
  return std::nullopt;
}

} // namespace

std::optional<Mapping> map_pairs(Nest& nest, int passes, const Target& target) {
  const int last = last_loop(nest, ir::outer_scope);
  const auto lists = last > 0 && suits_tiles(nest, passes) ? find_lists(nest) : std::nullopt;
  if (!lists) return std::nullopt;
  move_loop(nest, lists->second, last);
  move_loop(nest, lists->first, last - 1);

  Mapping mapping{{.lanes_are_inner = true,
                   .rows = PairTile::side * PairTile::side,
                   .peels_batches = true,
                   .threads = 128,
                   .tiles_pairs = true}};
  ir::Schedule& schedule = mapping.schedule;
  const int inner = last_loop(nest, ir::inner_scope);
  constexpr int most_steps = 4; // For whose loads there are registers.
  const int steps =
      power_of_two_up_to(2 * unrolling_budget / (schedule.rows * nest.cost()), most_steps);
  schedule.lanes = std::min(choose_lanes(nest, inner, passes, target), steps);
  schedule.unroll = steps / schedule.lanes;
  mapping.outer_units =
      units_in(nest, ir::outer_scope, PairTile::columns, PairTile::rows) * PairTile::columns;
  mapping.inner_units = units_in(nest, ir::inner_scope) / schedule.lanes;
  schedule.wide_indices = needs_wide_indices(nest, mapping);
  mapping.launch = {.grid_x = ceil_div(mapping.outer_units, schedule.threads * schedule.rows),
                    .block_y = schedule.threads};
  // The last block merges the splits of each result one by one.
  constexpr int most_splits = 32;
  if (mapping.launch.grid_x < 2 * target.multiprocessors)
    mapping.launch.splits = min(splits_for(mapping, 8, 1, target), most_splits);
  budget_registers(nest, schedule, target);
  return mapping;
}

} // namespace afx::jit
