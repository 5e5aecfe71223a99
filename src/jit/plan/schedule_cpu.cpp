#include "jit/plan/schedule.hpp"

#include "jit/plan/unroll.hpp"
#include "prelude/space.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// The elements of all its matrices lie on the stack for each lane of a routine.
constexpr int routine_lanes = 16;
/// So many cache lines stay in the second level, even if their stride is a large power of two.
constexpr int leaping_lanes = 32;
constexpr int tile_rows = 16;
constexpr int cache_line_bytes = 64;
constexpr int64_t most_staged_bytes = 128 * kibibyte;
constexpr int kept_runs = 32; ///< They lie on a thread's stack.
/// Below this, a loop is too short to vectorise.
constexpr int64_t short_loop = 16;
constexpr int64_t points_per_task = 16 * kibibyte;

/// Whether each step of a loop takes an access to another cache line.
bool leaps_lines(const Nest& nest, const Nest::Access& access, int loop) {
  return access.role != ir::Operand::Role::index &&
         abs(nest.movement(access)[loop]) * size_of(access.type) >= 2 * cache_line_bytes;
}

/// Moves a long loop to the lanes in place of a short one, and returns whether it did. A few lanes
/// side by side are still better than many that each have their own cache line.
bool avoid_short_lanes(Nest& nest, int scope) {
  const int last = last_loop(nest, scope);
  if (nest.loops[last].extent >= short_loop) return false;
  const Nest::Access* leader = nest.dominant();
  const bool is_usable =
      leader != nullptr && leader->strides[last] == 1 && nest.loops[last].extent >= short_loop / 4;
  for (int loop = last - 1; loop >= 0 && nest.loops[loop].scope == scope; --loop) {
    if (nest.loops[loop].extent < 16 * short_loop) continue;
    if (is_usable && leaps_lines(nest, *leader, loop)) return false;
    move_loop(nest, loop, last);
    return true;
  }
  return false;
}

/// The loop along which an access is contiguous, if each of the lanes takes a cache line of it.
std::optional<int> loop_within_lines(const Nest& nest, const Nest::Access& access, int lanes) {
  if (!leaps_lines(nest, access, lanes)) return std::nullopt;
  const int fastest = nest.fastest_loop(access);
  if (abs(nest.movement(access)[fastest]) != 1 || nest.loops[fastest].extent < short_loop)
    return std::nullopt;
  return fastest;
}

/// If a gathered input runs across the lanes, puts its fastest loop next to them and returns true.
bool meet_transposed_gather(Nest& nest) {
  if (last_loop(nest, ir::inner_scope) >= 0) return false;
  const int lanes = last_loop(nest, ir::outer_scope);
  for (const Nest::Access& access : nest.accesses) {
    const auto loop = access.grain != 0 ? loop_within_lines(nest, access, lanes) : std::nullopt;
    if (!loop || *loop > lanes) continue;
    move_loop(nest, *loop, lanes - 1);
    return true;
  }
  return false;
}

/// Whether the lanes along the results take a cache line each of some array, whose next elements
/// are soon wanted: in the next row of a tile, or the next step of a reduction.
bool revisits_lines(const Nest& nest, const ir::Schedule& schedule) {
  const int lanes = last_loop(nest, ir::outer_scope);
  const int inner = last_loop(nest, ir::inner_scope);
  if (schedule.lanes_are_inner || schedule.stages_tiles || (inner < 0 && schedule.tile_rows == 1))
    return false;
  return std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
    return loop_within_lines(nest, access, lanes) == (inner < 0 ? lanes - 1 : inner);
  });
}

/// Has an elementwise kernel turn its transposed inputs round on the stack, a cache line of each
/// column at a time. Read where they lie, the lines of a run would often evict each other.
void stage_tiles(const Nest& nest, ir::Schedule& schedule) {
  const int lanes = count_of(nest.loops) - 1;
  if (nest.loops[lanes].scope != ir::outer_scope || nest.has(ir::Value::Form::routine) ||
      nest.points_in(ir::outer_scope) < points_per_task)
    return;
  int rows = tile_rows;
  int bytes = 0;
  for (const Nest::Access& access : nest.accesses) {
    if (!runs_across(nest, access, lanes)) continue;
    rows = std::max(rows, cache_line_bytes / size_of(access.type));
    bytes += size_of(access.type);
  }
  if (bytes == 0 || rows * schedule.lanes * bytes > most_staged_bytes) return;
  schedule.stages_tiles = true;
  schedule.tile_rows = rows;
}

/// Chooses the loop for the lanes, and tiles it with another where arrays lie across each other.
void form_tiles(Nest& nest, int scope, ir::Schedule& schedule) {
  const bool has_moved = avoid_short_lanes(nest, scope);
  const bool is_transposed = !has_moved && gather_transposed_loop(nest, scope);
  if (has_moved || is_transposed || meet_transposed_gather(nest)) schedule.tile_rows = tile_rows;
  if (is_transposed) stage_tiles(nest, schedule);
  if (revisits_lines(nest, schedule)) schedule.lanes = std::min(schedule.lanes, leaping_lanes);
}

/// Whether some input of a reduction runs along the results, and would take a cache line for each
/// element of a row. Row by row, those lines would be gone before their next elements were wanted.
bool has_contiguous_columns(const Nest& nest) {
  const int inner = last_loop(nest, ir::inner_scope);
  return std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
    return access.role == ir::Operand::Role::input &&
           nest.reach(access) >= nest.reach(*nest.dominant()) &&
           loop_within_lines(nest, access, inner) == last_loop(nest, ir::outer_scope);
  });
}

/// Whether some input would be read with a stride along the results, in each step of a reduction
/// along which it is contiguous.
bool has_contiguous_rows(const Nest& nest) {
  const int outer = last_loop(nest, ir::outer_scope);
  const int inner = last_loop(nest, ir::inner_scope);
  return std::ranges::any_of(nest.accesses, [&](const Nest::Access& access) {
    return access.role == ir::Operand::Role::input && access.strides[inner] == 1 &&
           abs(access.strides[outer]) > 1;
  });
}

/// Whether the largest array steps alike along both scopes, and the results are the longer run.
bool slides_window(const Nest& nest) {
  const Nest::Access* leader = nest.dominant();
  const int outer = last_loop(nest, ir::outer_scope);
  const int inner = last_loop(nest, ir::inner_scope);
  return leader != nullptr && leader->strides[outer] == 1 && leader->strides[inner] == 1 &&
         nest.loops[outer].extent > nest.loops[inner].extent;
}

bool runs_along_inner_loop(const Nest& nest) {
  const SymInt rows = nest.points_in(ir::outer_scope);
  const SymInt length = nest.points_in(ir::inner_scope);
  if (last_loop(nest, ir::inner_scope) < 0) return false;
  if (last_loop(nest, ir::outer_scope) < 0) return true;
  if (slides_window(nest)) return false;
  if (min(rows, length) < short_loop && max(rows, length) >= 16 * short_loop) return length > rows;
  if (has_contiguous_columns(nest) && !stores_every_point(nest)) return false;
  return runs_along_inner(nest, rows < 4 * short_loop ||
                                    (length >= 4 * short_loop && has_contiguous_rows(nest)));
}

} // namespace

Mapping map_to_cpu(Nest& nest, int passes, const Target& target, LaunchShape wish) {
  if (const auto batch = map_batch(nest, passes, target)) return *batch;
  unroll_short_loops(nest, target);
  unroll_short_folds(nest, target);
  Mapping mapping;
  ir::Schedule& schedule = mapping.schedule;
  const bool partial_totals = ir::has_partial_reductions(nest.stores);
  schedule.lanes_are_inner = partial_totals || runs_along_inner_loop(nest);
  schedule.lanes = nest.has(ir::Value::Form::routine) ? routine_lanes : prelude::run_length;
  const int scope = schedule.lanes_are_inner ? ir::inner_scope : ir::outer_scope;
  form_tiles(nest, scope, schedule);
  find_records(nest, last_loop(nest, scope));

  mapping.outer_units = units_in(nest, ir::outer_scope);
  mapping.inner_units = units_in(nest, ir::inner_scope);
  (schedule.lanes_are_inner ? mapping.inner_units : mapping.outer_units) =
      units_in(nest, scope, schedule.lanes, schedule.tile_rows);
  if (schedule.stages_tiles) mapping.outer_units = mapping.outer_units / schedule.tile_rows;

  if (passes > 1 && schedule.lanes_are_inner && mapping.inner_units <= kept_runs &&
      nest.loops[last_loop(nest, scope)].extent == nest.points_in(scope))
    schedule.kept_runs = kept_runs;
  if (partial_totals) {
    form_blocks(nest, false);
    mapping.launch = {.grid_x = nest.loops[0].extent, .block_x = nest.loops[1].extent};
    return mapping;
  }

  // Costly points count for more, but not in a reduction, whose order would then depend on the
  // cost.
  SymInt points = nest.has(ir::Value::Form::reduce) ? 1 : ceil_div(nest.cost(), 32);
  for (const Nest::Loop& loop : nest.loops) points *= loop.extent;
  const SymInt tasks = ceil_div(points, wish.batch > 0 ? wish.batch * kibibyte : points_per_task);
  auto& launch = mapping.launch;
  if (passes == 1 && mapping.outer_units < 64 && !nest.is_sequential()) {
    // A column's partial result is a whole run of lanes, so there are fewer of them.
    const SymInt most = (schedule.lanes_are_inner ? 8192 : 256) / mapping.outer_units;
    launch.splits = clamp(tasks / mapping.outer_units, 1, min(most, mapping.inner_units));
  }
  if (scatters_much(nest)) {
    // Merging a copy of the places costs about a third as much as scattering so many values.
    const SymInt ratio = 3 * nest.points_in(ir::outer_scope) / nest.places;
    for (SymInt copies = 2; copies <= min(tasks, 64) && copies * copies <= ratio; copies *= 2)
      launch.splits = copies;
    schedule.combines_scatter = true;
    mapping.scratch_bytes =
        launch.splits > 1 ? launch.splits * nest.places * size_of(DType::int64) : 0;
  }
  // One thread that scatters without atomic instructions is faster than several with them.
  const bool is_serial = nest.stores.front().scatter != ir::Scatter::assign;
  launch.block_x = is_serial ? mapping.outer_units : ceil_div(mapping.outer_units, tasks);
  launch.grid_x = ceil_div(mapping.outer_units, launch.block_x);
  return mapping;
}

} // namespace afx::jit
