// A block of C's tiles stays on a device while the tiles of A and B that it needs pass by, one
// panel of the inner axis after another. Tiles keep their layout, and so the call keeps its flags.

#include "runtime/tiles/tiled_gemm.hpp"

#include "runtime/run/coefficient.hpp"
#include "runtime/run/runner.hpp"
#include "runtime/tiles/staging.hpp"
#include "support/number.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>
#include <bit>
#include <deque>

namespace afx::runtime {
namespace {

using ir::Blas;
using ir::Transpose;

/// The loops.
enum Loop { batch, n, m, k };
/// The arrays.
enum Matrix { a, b, c, bias };

/// Past this many tiles a side, a block's transfers are already far shorter than its products.
constexpr int64_t widest_block = 8;

/// The loops along the rows and the columns of a matrix, as it lies in memory.
std::pair<Loop, Loop> loops_of(const ir::Gemm& call, Matrix array) {
  if (array == a) return call.a.op == Transpose::none ? std::pair(m, k) : std::pair(k, m);
  if (call.routine == Blas::gemv) return {n, array == b ? k : m}; // Its increments are a row's.
  if (array == b) return call.b.op == Transpose::none ? std::pair(k, n) : std::pair(n, k);
  return {m, n};
}

class Tiling {
public:
  /// Halves the batch and then the longest side of the largest array, until each fits in `bytes`.
  Tiling(const ir::Gemm& call, int64_t bytes)
      : extents{call.batch, call.n, call.m, call.k}, tile(extents), call_(call) {
    // Each panel would round a C of a half type. The planner keeps such products short.
    const bool cuts_k = call.result_type() == call.type;
    const auto length = [&](Loop loop) { return loop == k && !cuts_k ? 0 : tile[loop]; };
    while (true) {
      const Matrix largest = std::max(
          {a, b, c}, [&](Matrix x, Matrix y) { return window(x).bytes() < window(y).bytes(); });
      if (window(largest).bytes() <= bytes) return;
      const auto [rows, columns] = loops_of(call, largest);
      const Loop cut = tile[batch] > 1 ? batch : length(rows) > length(columns) ? rows : columns;
      if (tile[cut] == 1) return;
      const int64_t granule = tile[cut] > 1024 ? 128 : tile[cut] > 32 ? 8 : 1;
      tile[cut] = ceil_div(tile[cut], 2 * granule) * granule;
      if (call.writes_triangle()) tile[m] = tile[n] = std::min(tile[m], tile[n]);
    }
  }

  int64_t tiles_along(Loop loop) const { return ceil_div(extents[loop], tile[loop]); }

  Window window(Matrix array) const {
    const int element = size_of(array < c ? call_.factor_type() : call_.result_type());
    if (array == bias) return {element, {0, 0, 1, 0}, tile, false};
    const ir::MatrixOperand operand = std::array{call_.a, call_.b, call_.c}[array];
    const auto [rows, columns] = loops_of(call_, array);
    Point strides(tile.size());
    strides[batch] = operand.stride;
    strides[rows] = 1;
    strides[columns] = operand.leading;
    return {element, std::move(strides), tile, array == c};
  }

  /// The call for a whole tile in its slots.
  ir::Gemm call_in_slots() const {
    ir::Gemm call = call_;
    call.algorithm = {};
    for (const Matrix array : {a, b, c}) {
      ir::MatrixOperand& operand = *std::array{&call.a, &call.b, &call.c}[array];
      const auto [rows, columns] = loops_of(call, array);
      const Point strides = window(array).slot_strides();
      operand.leading = static_cast<int>(std::max(strides[columns], tile[rows]));
      operand.stride = strides[batch];
    }
    return call;
  }

  const Point extents;
  Point tile;

private:
  const ir::Gemm& call_;
};

/// So many tiles of C along m and along n.
struct BlockShape {
  int64_t rows = 1;
  int64_t columns = 1;
};

/// For each array: enough for one panel or block, and for the next to arrive meanwhile.
std::array<int64_t, 4> slots_for(const Tiling& tiling, BlockShape shape) {
  const auto twice = [&](int64_t count, Loop first, Loop second) {
    return std::min(2 * count, tiling.tiles_along(batch) * tiling.tiles_along(first) *
                                   tiling.tiles_along(second));
  };
  return {twice(shape.rows, m, k), twice(shape.columns, n, k),
          twice(shape.rows * shape.columns, m, n), 2};
}

/// The one that fits in `room`, leaves work for every device and uploads least.
BlockShape block_shape(const Tiling& tiling, int64_t room, int devices) {
  const std::array bytes{size_class(tiling.window(a).bytes()), size_class(tiling.window(b).bytes()),
                         size_class(tiling.window(c).bytes())};
  const int64_t rows = tiling.tiles_along(m);
  const int64_t columns = tiling.tiles_along(n);
  const auto traffic = [&](BlockShape shape) {
    return bytes[a] * rows * ceil_div(columns, shape.columns) +
           bytes[b] * columns * ceil_div(rows, shape.rows);
  };
  BlockShape best;
  for (BlockShape shape; shape.rows <= std::min(rows, widest_block); ++shape.rows)
    for (shape.columns = 1; shape.columns <= std::min(columns, widest_block); ++shape.columns) {
      const auto slots = slots_for(tiling, shape);
      const int64_t blocks =
          tiling.tiles_along(batch) * ceil_div(rows, shape.rows) * ceil_div(columns, shape.columns);
      if (slots[a] * bytes[a] + slots[b] * bytes[b] + (slots[c] + 1) * bytes[c] <= room &&
          (devices == 1 || blocks >= int64_t{2} * devices) && traffic(shape) < traffic(best))
        best = shape;
    }
  return best;
}

class Multiplication {
public:
  Multiplication(const GemmStep& step, const Tiling& tiling, std::span<const Number> numbers)
      : tiling_(tiling), call_(tiling.call_in_slots()), scalars_(scalars_of(step, numbers)) {
    if (call_.routine != Blas::herk) return;
    for (Number* scalar : {&scalars_.alpha, &scalars_.beta}) // Also for the tiles that gemm takes.
      *scalar = cast_number(number_as<std::complex<double>>(*scalar).real(), call_.type);
  }

  /// `block` is the extents of one, with all of k.
  void run_block(StagingPipeline& pipeline, const Point& start, const Point& block) const {
    const Point& tile = tiling_.tile;
    const auto end = [&](Loop loop) {
      return std::min(start[loop] + block[loop], tiling_.extents[loop]);
    };
    Point at = start;
    for (at[k] = 0; at[k] < end(k); at[k] += tile[k])
      for (at[n] = start[n]; at[n] < end(n); at[n] += tile[n])
        for (at[m] = start[m]; at[m] < end(m); at[m] += tile[m])
          if (!call_.writes_triangle() || at[m] >= at[n]) run_tile(pipeline, at);
  }

private:
  void run_tile(StagingPipeline& pipeline, const Point& corner) const {
    Point count = tiling_.tile;
    ir::Gemm call = call_;
    for (const Loop loop : {batch, n, m, k}) {
      count[loop] = std::min(count[loop], tiling_.extents[loop] - corner[loop]);
      *std::array{&call.batch, &call.n, &call.m, &call.k}[loop] = static_cast<int>(count[loop]);
    }
    if (call.writes_triangle() && corner[m] != corner[n]) call.routine = Blas::gemm;
    const bool is_first = corner[k] == 0;
    call.adds_bias = call.adds_bias && is_first;

    const Box box{corner, count};
    pipeline.work_on(box, [&](Backend& backend, const Addresses& slots) {
      backend.library().gemm(call, {scalars_.alpha,
                                    is_first ? scalars_.beta : cast_number(1, call.type), slots[a],
                                    slots[b], slots[c], call.adds_bias ? slots[bias] : nullptr});
    });
    if (corner[k] + count[k] == tiling_.extents[k]) pipeline.store(box);
  }

  const Tiling& tiling_;
  ir::Gemm call_;
  GemmArguments scalars_;
};

} // namespace

std::vector<Context*> helpers_of(const Context& owner) {
  std::vector<Context*> helpers;
  for (const Device device : detail::options().tile_devices) {
    if (device.is_cpu() != owner.device.is_cpu())
      fail<ValueError>("tile_devices: {} cannot share a product with {}", text(device),
                       text(owner.device));
    Context* helper = &context(device);
    if (helper != &owner && !helper->memory.is_library_busy &&
        std::count(helpers.begin(), helpers.end(), helper) == 0)
      helpers.push_back(helper);
  }
  return helpers;
}

void multiply_in_tiles(const Step& step, Context& context, std::vector<Context*> helpers,
                       const Places& places, Address initial, std::span<const Number> numbers) {
  const auto& gemm = std::get<GemmStep>(step.work);
  std::vector<Context*> devices = std::move(helpers);
  devices.insert(devices.begin(), &context);
  int64_t limit = INT64_MAX;
  int64_t room = INT64_MAX;
  for (Context* device : devices) {
    device->ready_library();
    const Memory& memory = device->memory;
    limit = std::min(limit, memory.limit());
    // Larger blocks are not worth evicting everything else for.
    room = std::min({room, memory.room(), std::max(memory.unused_bytes(), memory.limit() / 4)});
  }

  const Tiling tiling(gemm.call, std::clamp<int64_t>(std::bit_floor<std::uint64_t>(limit / 32), 256,
                                                     128 * mebibyte));
  const BlockShape shape = block_shape(tiling, room, count_of(devices));
  const auto slots = slots_for(tiling, shape);
  std::vector<StagingPipeline::Array> arrays;
  const auto add = [&](Matrix array, Place from, Place to) {
    arrays.push_back({tiling.window(array), slots[array], from, to});
  };
  add(a, place_of(gemm.a, places), {});
  add(b, place_of(gemm.b, places), {});
  add(c, gemm.accumulates ? place_of(initial, places) : Place(), place_of(gemm.c, places));
  if (gemm.call.adds_bias) add(bias, place_of(gemm.bias, places), {});
  std::deque<StagingPipeline> pipelines;
  for (Context* device : devices)
    pipelines.emplace_back(step, *device, context.memory.streams(), arrays);

  const Multiplication multiplication(gemm, tiling, numbers);
  const Point& tile = tiling.tile;
  const Point block{tile[batch], tile[n] * shape.columns, tile[m] * shape.rows, tiling.extents[k]};
  Point start(block.size());
  std::size_t turn = 0;
  do {
    if (gemm.call.writes_triangle() && start[m] + block[m] <= start[n]) continue;
    multiplication.run_block(pipelines[turn++ % pipelines.size()], start, block);
  } while (advance(start, block, tiling.extents));
  for (StagingPipeline& pipeline : pipelines) pipeline.finish();
}

} // namespace afx::runtime
