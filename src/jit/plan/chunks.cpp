#include "jit/plan/chunks.hpp"

#include "jit/codegen/source.hpp"
#include "jit/plan/kernel_step.hpp"
#include "jit/plan/schedule.hpp"

#include <algorithm>
#include <bit>

namespace afx::jit {
namespace {

using Role = ir::Operand::Role;
using runtime::Point;
using runtime::Window;

/// A copy engine is slow on many rows shorter than this.
constexpr int64_t shortest_row_bytes = 256;

Point pinned(const std::vector<SymInt>& sizes) {
  Point point;
  for (const SymInt size : sizes) point.push_back(size.pinned());
  return point;
}

Window window_of(const Nest::Access& access, const Point& tile) {
  return {size_of(access.type), pinned(access.strides), tile, access.role == Role::output};
}

struct Footprint {
  int64_t bytes = 0;
  double cost_per_point = 0; ///< In bytes to copy, with a toll for each row.
};

Footprint footprint_of(const Nest& nest, const Point& tile) {
  Footprint footprint;
  for (const Nest::Access& access : nest.accesses) {
    if (access.role == Role::index) continue;
    const Window window = window_of(access, tile);
    footprint.bytes = std::min(footprint.bytes + window.bytes(), int64_t{1} << 61);
    footprint.cost_per_point += static_cast<double>(window.bytes()) +
                                static_cast<double>(window.rows()) * shortest_row_bytes;
  }
  for (const int64_t extent : tile) footprint.cost_per_point /= static_cast<double>(extent);
  return footprint;
}

/// Halves outer loops, each time the one that leaves least to copy for each point.
std::optional<Point> tile_within(const Nest& nest, Point tile, int64_t bytes) {
  while (footprint_of(nest, tile).bytes > bytes) {
    std::optional<Point> best;
    for (int loop = 0; loop <= last_loop(nest, ir::outer_scope); ++loop) {
      if (tile[loop] == 1) continue;
      Point half = tile;
      half[loop] = static_cast<int64_t>(std::bit_floor<std::uint64_t>(tile[loop] - 1));
      if (!best ||
          footprint_of(nest, half).cost_per_point < footprint_of(nest, *best).cost_per_point)
        best = std::move(half);
    }
    if (!best) return std::nullopt;
    tile = std::move(*best);
  }
  return tile;
}

/// The order of a reduction's additions follows from its kernel and, on a GPU, the size of its
/// thread groups. Gives a chunk's rows the thread groups of the whole, and says whether it then
/// adds as that does.
bool match_order(runtime::KernelStep& part, const runtime::KernelStep& whole,
                 const Target& target) {
  using Word = ir::ArgumentLayout::Word;
  if (whole.code->kernel.rank_of(ir::inner_scope) == 0)
    return part.code->kernel.rank_of(ir::inner_scope) == 0;
  ir::Kernel kernel = part.code->kernel;
  kernel.schedule.wide_indices = whole.code->kernel.schedule.wide_indices;
  if (whole.launch.splits > 1 || kernel.schedule.chains_scan ||
      generate_source(kernel, target) != whole.code->source)
    return false;
  if (!target.is_gpu) return part.launch.splits == 1;
  if (!kernel.schedule.lanes_are_inner || kernel.schedule.multiplies())
    return part.launch.splits == 1 && part.launch.block_x == whole.launch.block_x &&
           part.launch.block_y == whole.launch.block_y;

  const auto rows = static_cast<int64_t>(part.words[Word::outer_units]);
  part.launch = whole.launch;
  part.launch.grid_x = ceil_div(rows, whole.launch.block_y * kernel.schedule.rows);
  part.words[Word::splits] = 1;
  return true;
}

} // namespace

std::optional<runtime::Chunks> cut_into_chunks(Nest nest, const runtime::KernelStep& whole,
                                               const Target& target) {
  if (ir::has_partial_reductions(nest.stores) ||
      std::any_of(nest.accesses.begin(), nest.accesses.end(),
                  [](const Nest::Access& access) { return access.grain != 0; }))
    return std::nullopt;
  simplify_loops(nest);
  Point extents;
  for (const Nest::Loop& loop : nest.loops) extents.push_back(loop.extent.pinned());
  const std::optional<Point> tile = tile_within(nest, extents, target.chunk_bytes);
  if (!tile || tile == extents) return std::nullopt;

  runtime::Chunks chunks{extents, *tile};
  Nest part = nest;
  for (Nest::Access& access : part.accesses) {
    if (access.role == Role::index) continue;
    const Window window = window_of(access, *tile);
    if (window.rows() > 64 && window.bytes() < window.rows() * shortest_row_bytes)
      return std::nullopt;
    chunks.arrays.push_back({{access.term, access.offset.pinned() * size_of(access.type)}, window});
    const Point& strides = window.slot_strides();
    access = {access.role, access.type,     count_of(chunks.arrays) - 1,
              16,          window.origin(), {strides.begin(), strides.end()}};
  }
  for (int loop = count_of(extents) - 1; loop >= 0; --loop) {
    part.loops[loop].extent = chunks.tile[loop];
    if (chunks.tile[loop] == 1) erase_loop(part, loop);
  }

  chunks.kernel = schedule_kernel(part, target).step;
  if (!match_order(chunks.kernel, whole, target)) return std::nullopt;
  const ir::ArgumentLayout layout(chunks.kernel.code->kernel);
  for (int i = 0; i < count_of(nest.accesses); ++i)
    if (nest.accesses[i].role == Role::index)
      chunks.indices.push_back({layout.operands[i], pinned(nest.accesses[i].strides)});
  // The copies that unrolling makes of an index would not follow the chunks.
  const auto moves_with_chunks = [&](const Nest::Access& access) {
    const auto outer = std::span(access.strides).first(last_loop(nest, ir::outer_scope) + 1);
    return access.role == Role::index &&
           std::ranges::any_of(outer, [](SymInt stride) { return stride != 0; });
  };
  if (std::ranges::any_of(nest.accesses, moves_with_chunks) &&
      std::ranges::count(chunks.kernel.code->kernel.operands, Role::index, &ir::Operand::role) !=
          std::ssize(chunks.indices))
    return std::nullopt;
  return chunks;
}

} // namespace afx::jit
