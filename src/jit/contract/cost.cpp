#include "jit/contract/cost.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using ir::Contraction;

SymInt rounded_up(SymInt x, int granule) { return ceil_div(x, granule) * granule; }

int type_weight(DType type) { return size_of(type) / size_of(DType::float32); }

/// Of the elementwise work at each point.
int point_cost(const TiledNest& tiled) {
  const std::vector<AxisSet> loops = tiled.nest.loops_of_values();
  const AxisSet plane = 0b11U << tiled.form.row_axis;
  Nest points;
  points.values = tiled.nest.values;
  for (int v = 0; v < count_of(loops); ++v)
    if ((loops[v] & plane) != plane) points.values[v].form = ir::Value::Form::number;
  return points.cost();
}

/// For one point of a sum of so many terms.
template <class Product>
SymInt arithmetic_cost(const Product& product, SymInt terms, DType type, const Target& target) {
  constexpr int plain_gpu_cost = 8; // Each factor is loaded for very few terms.
  if (!target.is_gpu) return terms * type_weight(type) * 5 / 4;
  const int left = product.left.parts;
  const int right = product.right.parts;
  if (left == 0) return terms * plain_gpu_cost * type_weight(type);
  const int pairs = left == right ? left * (left + 1) / 2 : std::max(left, right);
  return ceil_div(rounded_up(terms, Contraction::step_depth) * pairs * 3,
                  2 * target.tensor_speedup);
}

/// For one element of a factor.
int loading_cost(const Contraction::Factor& factor, const Target& target) {
  if (!target.is_gpu) return 48;
  return factor.parts == 0 ? 0 : factor.copied_operand >= 0 ? 8 : 40;
}

/// The bytes of an element of a product, as BLAS would store it.
template <class Product> int stored_bytes(const Product& product, DType type) {
  return product.left.parts == 1 && product.right.parts == 1 ? 2 : size_of(type);
}

template <class Product>
SymInt blas_cost(const Product& product, SymInt terms, DType type, const Target& target) {
  const bool is_half = stored_bytes(product, type) == 2;
  if (is_half || (product.allows_tf32 && target.has_tensor_cores && type == DType::float32))
    return ceil_div(terms * (is_half ? 3 : 6), 2 * target.tensor_speedup);
  return terms * (target.is_gpu ? 6 : 5 * type_weight(type)) / 4;
}

} // namespace

SymInt cost_in_tiles(const TiledNest& tiled, const Target& target) {
  constexpr int gpu_block_cost = 600'000; // To start and to finish, while nothing else runs.
  constexpr int cpu_run_cost = 2000;      // For each row of a tile, however short.
  const Contraction& form = tiled.form;
  const SymInt rows =
      target.is_gpu ? form.rows : min(rounded_up(tiled.extent(form.row_axis), 8), form.rows);
  // For each column of a block:
  SymInt computing = rows * point_cost(tiled);
  SymInt loading = 0;
  for (const Contraction::Product& product : form.products) {
    const SymInt depth = tiled.extent(product.depth_axis);
    computing += rows * arithmetic_cost(product, depth, tiled.product_type(), target);
    loading += depth * loading_cost(product.right, target);
    if (target.is_gpu && product.resident_steps == 0)
      loading += depth * loading_cost(product.left, target) * form.rows / form.columns;
  }
  for (const Contraction::WeightedSum& sum : form.weighted_sums) {
    computing += rows * arithmetic_cost(sum, sum.width, tiled.weight_type(), target);
    loading += sum.width * loading_cost(sum.right, target);
  }
  if (tiled.stores_points())
    computing += rows * size_of(tiled.results[0].array.type) * target.instructions_per_byte / 2;

  SymInt columns = tiled.extent(form.column_axis());
  if (tiled.stores_points()) columns = ceil_div(columns, tiled.slices);
  const SymInt blocks = tiled.row_blocks() * tiled.slices;
  // A CPU's plan does not depend on its number of threads, and reckons with a common one.
  if (!target.is_gpu)
    return max(blocks, 8) * (rounded_up(columns, 32) * (computing + loading) +
                             ceil_div(columns, form.columns) * rows * cpu_run_cost *
                                 (1 + count_of(form.weighted_sums)));
  return rounded_up(blocks, target.multiprocessors) *
         (rounded_up(columns, form.columns) * max(computing + loading / 2, loading) +
          gpu_block_cost);
}

SymInt cost_through_memory(const Program& program, const Region& region,
                           std::span<const TiledNest> kernels, const Target& target) {
  const Contraction::Product& first = kernels[0].form.products[0];
  const DType type = program[region.products[0]].type;
  const int bytes = stored_bytes(first, type);
  // For each element of the region:
  SymInt blas = 0;
  int moved_bytes = 0;
  int elementwise = 0;
  for (const int product : region.products) {
    blas += blas_cost(first, Sides(program, product).depth, type, target);
    moved_bytes += bytes;
  }
  for (const TiledNest& kernel : kernels) {
    if (4 * kernel.nest.points_in(ir::outer_scope) * kernel.nest.points_in(ir::inner_scope) <=
        region.size)
      continue;
    moved_bytes += bytes * count_of(kernel.form.products);
    if (kernel.stores_points()) moved_bytes += size_of(kernel.results[0].array.type);
    elementwise = std::max(elementwise, point_cost(kernel));
    for (const Contraction::WeightedSum& sum : kernel.form.weighted_sums) {
      blas += blas_cost(sum, kernel.extent(sum.width_axis), kernel.weight_type(), target);
      moved_bytes += 2 * stored_bytes(sum, kernel.weight_type());
    }
  }

  // Memory is scarce, so a large array counts for more than the time that it takes to move.
  const SymInt stored = region.size * bytes;
  const int quarters = stored <= target.cache_bytes / 8 ? 2
                       : stored <= 1024 * mebibyte      ? (target.is_gpu ? 4 : 8)
                       : stored <= 8192 * mebibyte      ? 8
                                                        : 64;
  const int traffic = moved_bytes * target.instructions_per_byte * quarters / 4;
  return region.size * (blas + std::max(traffic, elementwise));
}

} // namespace afx::jit
