#include "jit/plan/gpu_model.hpp"

#include "prelude/space.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using Form = ir::Value::Form;

struct Reads {
  AxisSet loops = 0;
  bool runs_along_inner = false;
};

std::vector<Reads> reads_of_values(const Nest& nest) {
  const int inner_loop = count_of(nest.loops) - 1;
  std::vector<Reads> all;
  for (const ir::Value& value : nest.values) {
    Reads reads;
    for (const int argument : value.arguments) {
      reads.loops |= all[argument].loops;
      reads.runs_along_inner = reads.runs_along_inner || all[argument].runs_along_inner;
    }
    if (value.reads_operand()) {
      const Nest::Access& access = nest.accesses[value.source];
      AxisSet own = 0;
      for (int loop = 0; loop <= inner_loop; ++loop)
        if (access.strides[loop] != 0) own |= 1U << loop;
      reads.loops |= own;
      if (access.role == ir::Operand::Role::input &&
          (own != 1U << inner_loop || access.grain != 0) && nest.fastest_loop(access) == inner_loop)
        reads.runs_along_inner = true;
    }
    all.push_back(reads);
  }
  return all;
}

/// The factors of a nest that asks for tiles, if it is still a product after what was fused with
/// it. Its last three loops are then the row, the column and the inner one.
std::optional<std::array<ir::TiledFactor, 2>> factors_of(const Nest& nest, int passes) {
  const int row = count_of(nest.loops) - 3;
  if (!nest.is_batch || passes > 1 || row < 0 || last_loop(nest, ir::outer_scope) != row + 1 ||
      last_loop(nest, ir::inner_scope) != row + 2 || stores_every_point(nest))
    return std::nullopt;
  const ir::Value& term =
      nest.values[std::ranges::find(nest.values, Form::reduce, &ir::Value::form)->arguments[0]];
  if (term.form != Form::apply || term.op != Op::multiply) return std::nullopt;

  const std::vector<Reads> reads = reads_of_values(nest);
  for (const int side : {0, 1}) {
    const int left = term.arguments[side];
    const int right = term.arguments[1 - side];
    if (!contains(reads[left].loops, row + 1) && !contains(reads[right].loops, row))
      return {{{{left, reads[left].runs_along_inner}, {right, reads[right].runs_along_inner}}}};
  }
  return std::nullopt;
}

/// Whether each access of the sums' consumers runs on from the end of one loop into the next.
bool results_continue(const Nest& nest, int loop) {
  std::vector<bool> is_read(nest.values.size());
  std::vector<int> operands;
  for (const ir::Store& store : nest.stores) {
    is_read[store.value] = true;
    operands.push_back(store.operand);
  }
  for (int v = count_of(nest.values) - 1; v >= 0; --v) {
    const ir::Value& value = nest.values[v];
    if (!is_read[v] || value.is_total()) continue;
    if (value.reads_operand()) operands.push_back(value.source);
    for (const int argument : value.arguments) is_read[argument] = true;
  }
  return std::ranges::all_of(operands, [&](int operand) {
    const std::vector<SymInt>& strides = nest.accesses[operand].strides;
    return strides[loop - 1] == strides[loop] * nest.loops[loop].extent;
  });
}

/// The lanes lie along the columns. A unit is as many products as fill a run of lanes.
Mapping map_batch_to_cpu(const Nest& nest, ir::BatchTile tile,
                         const std::array<ir::TiledFactor, 2>& factors) {
  constexpr int results_per_task = 16 * kibibyte;
  const int row = count_of(nest.loops) - 3;
  const int results = tile.rows * tile.columns;
  tile.is_flat = results_continue(nest, row + 1);
  tile.products =
      tile.is_flat && results_continue(nest, row) ? std::max(prelude::run_length / results, 1) : 1;

  Mapping mapping{{.lanes = prelude::run_length, .batch = tile, .factors = factors}};
  for (int loop = 0; loop < row; ++loop)
    mapping.outer_units *= ceil_div(nest.loops[loop].extent, loop == row - 1 ? tile.products : 1);
  mapping.launch.block_x = results_per_task / (tile.products * results);
  mapping.launch.grid_x = ceil_div(mapping.outer_units, mapping.launch.block_x);
  return mapping;
}

} // namespace

std::optional<Mapping> map_batch(const Nest& nest, int passes, const Target& target) {
  constexpr int threads = 256;
  const auto factors = nest.loops.size() > 3 ? factors_of(nest, passes) : std::nullopt;
  const auto sides = std::span(nest.loops).last(std::min<std::size_t>(nest.loops.size(), 3));
  if (!factors || std::ranges::any_of(sides, [](const Nest::Loop& loop) {
        return loop.extent > ir::BatchTile::longest_side;
      }))
    return std::nullopt;
  const int rows = fixed(sides[0].extent);
  const int columns = fixed(sides[1].extent);
  const int depth = fixed(sides[2].extent);
  if (!target.is_gpu) return map_batch_to_cpu(nest, {1, rows, columns, depth}, *factors);
  const int bytes = std::max((rows + columns) * (depth | 1), rows * columns) *
                    size_of(nest.values[factors->front().value].type);
  const auto products = static_cast<int>(
      std::min(threads / (ceil_div(rows, 4) * ceil_div(columns, 4)), target.shared_bytes / bytes));

  Mapping mapping{{.lanes_are_inner = true,
                   .threads = threads,
                   .resident_blocks = 4,
                   .batch = {products, rows, columns, depth},
                   .factors = *factors}};
  mapping.outer_units = nest.points_in(ir::outer_scope) / (int64_t{rows} * columns);
  mapping.inner_units = depth;
  mapping.schedule.wide_indices = needs_wide_indices(nest, mapping);
  mapping.launch = {.grid_x = ceil_div(mapping.outer_units, products), .block_x = threads};
  return mapping;
}

} // namespace afx::jit
