#include "jit/plan/schedule.hpp"

#include <algorithm>
#include <bit>

namespace afx::jit {
namespace {

constexpr int filter_threads = 256;
constexpr int64_t most_taps = 1024;
/// A thread keeps a column of taps in registers.
constexpr int most_taps_down = 64;

/// What a value reads, however indirectly.
std::vector<const Nest::Access*> accesses_under(const Nest& nest, int root) {
  std::vector<const Nest::Access*> found;
  std::vector<bool> is_needed(root + 1);
  is_needed[root] = true;
  for (int v = root; v >= 0; --v) {
    if (!is_needed[v]) continue;
    for (const int argument : nest.values[v].arguments) is_needed[argument] = true;
    if (nest.values[v].reads_operand()) found.push_back(&nest.accesses[nest.values[v].source]);
  }
  return found;
}

/// The window, without a tile yet, if `signal` has each inner loop only in a sum with one of the
/// last two outer ones, and `taps` has no outer one.
std::optional<ir::FilterTile> window_over(const Nest& nest, int signal, int taps) {
  const int outer_rank = last_loop(nest, ir::outer_scope) + 1;
  for (const Nest::Access* access : accesses_under(nest, taps))
    for (int loop = 0; loop < outer_rank; ++loop)
      if (access->strides[loop] != 0) return std::nullopt;

  const auto reads = accesses_under(nest, signal);
  const auto slides = [&](int inner, int outer) {
    const auto agrees = [&](auto* x) { return x->strides[inner] == x->strides[outer]; };
    const auto moves = [&](auto* x) { return x->strides[inner] != 0; };
    return outer >= 0 && std::all_of(reads.begin(), reads.end(), agrees) &&
           std::any_of(reads.begin(), reads.end(), moves);
  };
  ir::FilterTile tile;
  for (int loop = outer_rank; loop < count_of(nest.loops); ++loop) {
    const ir::FilterTile::Slide slide{0, loop};
    if (tile.across.axis < 0 && slides(loop, outer_rank - 1)) tile.across = slide;
    else if (tile.down.axis < 0 && slides(loop, outer_rank - 2)) tile.down = slide;
    else return std::nullopt;
  }
  for (ir::FilterTile::Slide* slide : {&tile.across, &tile.down})
    if (slide->axis >= 0) slide->taps = static_cast<int>(nest.loops[slide->axis].extent.pinned());
  return tile;
}

} // namespace

std::optional<Mapping> map_filter(const Nest& nest, int passes, const Target& target) {
  const auto is_reduction = [](const ir::Value& x) { return x.form == ir::Value::Form::reduce; };
  const int last = last_loop(nest, ir::outer_scope);
  if (passes > 1 || last < 0 || nest.loops.back().scope != ir::inner_scope ||
      nest.points_in(ir::inner_scope) > most_taps || stores_every_point(nest) ||
      std::count_if(nest.values.begin(), nest.values.end(), is_reduction) != 1)
    return std::nullopt;
  const ir::Value& sum = *std::find_if(nest.values.begin(), nest.values.end(), is_reduction);
  const ir::Value& term = nest.values[sum.arguments[0]];
  if (sum.reducer != ir::Reducer::sum || term.form != ir::Value::Form::apply ||
      (term.op != Op::multiply && term.op != Op::multiply_padded) ||
      (term.type != DType::float32 && term.type != DType::float64))
    return std::nullopt;
  std::optional<ir::FilterTile> tile = window_over(nest, term.arguments[0], term.arguments[1]);
  if (!tile || tile->down.taps > most_taps_down) return std::nullopt;

  tile->is_padded = term.op == Op::multiply_padded;

  // A thread sums 64 bytes of results. Tiles are near square if they overlap on all sides.
  const int results = filter_threads * 64 / size_of(term.type);
  const SymInt width = nest.loops[last].extent;
  const SymInt height = last > 0 ? nest.loops[last - 1].extent : 1;
  tile->columns = static_cast<int>(
      clamp(bit_ceil(width), target.warp_size, tile->down.taps > 1 ? 64 : results).pinned());
  tile->rows = results / tile->columns;
  const SymInt held =
      int64_t{tile->rows + tile->down.taps - 1} * (tile->columns + tile->across.taps - 1);
  if ((held + nest.points_in(ir::inner_scope)) * size_of(term.type) > target.shared_bytes)
    return std::nullopt;

  Mapping mapping;
  mapping.schedule.lanes_are_inner = true;
  mapping.schedule.threads = filter_threads;
  mapping.schedule.resident_blocks = 3;
  mapping.schedule.filter = *tile;
  mapping.schedule.factors = {{{term.arguments[0]}, {term.arguments[1]}}};
  mapping.outer_units = nest.points_in(ir::outer_scope);
  mapping.inner_units = nest.points_in(ir::inner_scope);
  mapping.schedule.wide_indices = needs_wide_indices(nest, mapping);
  mapping.launch = {.grid_x = mapping.outer_units / (width * height) *
                              ceil_div(height, tile->rows) * ceil_div(width, tile->columns),
                    .block_x = filter_threads};
  return mapping;
}

} // namespace afx::jit
