#include "jit/contract/arrange.hpp"

#include "jit/plan/schedule.hpp"
#include "prelude/space.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using ir::Contraction;

/// For the barriers, and to align the panels.
constexpr int spare_shared_bytes = 1024 + 256;
/// A product may wait for this many panels together.
constexpr int least_slots = 4;

void find_lane_axis(const Nest& nest, Contraction::Factor& factor, int summed, int other) {
  factor.lane_axis = summed;
  const std::vector<bool> is_needed = ir::needed_for(nest.values, {factor.value});
  for (int v = 0; v <= factor.value; ++v) {
    if (!is_needed[v] || !nest.values[v].reads_operand()) continue;
    const Nest::Access& access = nest.accesses[nest.values[v].source];
    const std::vector<SymInt> steps = nest.movement(access);
    if (access.role != ir::Operand::Role::input || steps[summed] == 0 || steps[other] == 0)
      continue;
    if (abs(steps[other]) < abs(steps[summed])) factor.lane_axis = other;
    return;
  }
}

/// The half-precision value that a factor is widened from, if any.
const ir::Value* half_source(const Nest& nest, const Contraction::Factor& factor) {
  const ir::Value& value = nest.values[factor.value];
  const ir::Value* source = value.applies(Op::cast) ? &nest.values[value.arguments[0]] : nullptr;
  return source != nullptr && is_half(source->type) ? source : nullptr;
}

/// Three bfloat16 parts hold a whole float, and two hold more than TF32 does.
template <class Product> void choose_parts(const Nest& nest, Product& product) {
  const auto type_of = [&](const Contraction::Factor& factor) {
    const ir::Value* source = half_source(nest, factor);
    return source != nullptr ? source->type : DType::float32;
  };
  if (type_of(product.left) == DType::float16 && type_of(product.right) == DType::float16)
    product.part = DType::float16;
  for (Contraction::Factor* factor : {&product.left, &product.right}) {
    factor->parts = type_of(*factor) == product.part ? 1 : product.allows_tf32 ? 2 : 3;
    const ir::Value* source = half_source(nest, *factor);
    if (factor->parts == 1 && factor->lane_axis >= 0 && source->form == ir::Value::Form::operand &&
        is_packed(nest.accesses[source->source], factor->lane_axis, 8))
      factor->copied_operand = source->source;
  }
}

/// Tensor cores round their weights as they take them.
void leave_rounding_to_tensor_cores(const Nest& nest, Contraction::Factor& weights) {
  if (weights.parts != 1) return;
  const ir::Value& half = *half_source(nest, weights);
  if (half.applies(Op::cast) && nest.values[half.arguments[0]].type == DType::float32)
    weights.value = half.arguments[0];
}

void use_tensor_cores(TiledNest& tiled) {
  // A shorter sum is as quick in ordinary arithmetic, which is then the more exact.
  constexpr int shortest_sum = 9;
  for (Contraction::Product& product : tiled.form.products)
    if (tiled.product_type() == DType::float32 && tiled.extent(product.depth_axis) >= shortest_sum)
      choose_parts(tiled.nest, product);
  if (tiled.weight_type() != DType::float32) return;
  for (Contraction::WeightedSum& sum : tiled.form.weighted_sums) {
    choose_parts(tiled.nest, sum);
    leave_rounding_to_tensor_cores(tiled.nest, sum.left);
  }
}

int most_parts(const Contraction& form) {
  int parts = 0;
  form.for_each_loaded_factor([&](const auto& factor) { parts = std::max(parts, factor.parts); });
  for (const auto& sum : form.weighted_sums) parts = std::max(parts, sum.left.parts);
  return parts;
}

/// The weighted sums of a block are as wide as `room` allows, in multiples of `granule`.
bool try_fit_widths(TiledNest& tiled, int room, int granule) {
  int total = 0;
  for (Contraction::WeightedSum& sum : tiled.form.weighted_sums) {
    const SymInt width = tiled.extent(sum.width_axis);
    tiled.slices = max(tiled.slices, ceil_div(width, room));
    sum.width = granule * static_cast<int>(ceil_div(width, tiled.slices * granule).pinned());
    total += sum.width;
  }
  return tiled.form.weighted_sums.size() < 2 || (tiled.slices == 1 && total <= room);
}

void lay_out_shared_memory(TiledNest& tiled, const Target& target) {
  constexpr int deepest_resident = 512;
  constexpr int most_slots = 12;
  Contraction& form = tiled.form;
  form.slot_bytes = most_parts(form) * Contraction::panel_bytes;
  if (form.slot_bytes == 0) return;
  // The driver takes a kibibyte for each block.
  const int64_t room = (target.most_shared_bytes + kibibyte) / form.resident_blocks - kibibyte;
  form.slots = least_slots;
  for (Contraction::Product& product : form.products) {
    const SymInt depth = tiled.extent(product.depth_axis);
    if (product.left.parts == 0 || depth > deepest_resident) continue;
    product.resident_steps = static_cast<int>(ceil_div(depth, Contraction::step_depth).pinned());
  }
  for (Contraction::Product& product : form.products)
    if (shared_bytes_of(form) > room) product.stays_whole = product.left.parts > 2;
  for (Contraction::Product& product : form.products)
    if (shared_bytes_of(form) > room) product.resident_steps = 0;
  for (Contraction::Product& product : form.products)
    product.stays_whole = product.stays_whole && product.resident_steps > 0;
  const auto spare = static_cast<int>(room - shared_bytes_of(form));
  form.slots = std::min(form.slots + spare / form.slot_bytes, most_slots);
}

bool try_arrange_for_gpu(TiledNest& tiled, const Target& target) {
  Contraction& form = tiled.form;
  if (target.has_tensor_cores) use_tensor_cores(tiled);
  form.rows = 2 * Contraction::panel_side;
  form.columns = Contraction::panel_side;

  // The sums take half a register for each column. Split floats need as many again, for parts.
  const bool is_light = most_parts(form) < 2 && tiled.product_type() == DType::float32 &&
                        tiled.weight_type() == DType::float32;
  int room = (is_light ? 2 : 1) * (target.has_warp_groups ? 128 : 64);
  if (!try_fit_widths(tiled, room, Contraction::step_depth)) return false;
  // With two blocks, one multiplies while the other does its elementwise work, starts or ends.
  if (target.has_warp_groups && is_light && most_parts(form) == 1 && form.only_copies() &&
      form.products.size() == 1 && form.weighted_sums.size() <= 1 &&
      (form.weighted_sums.empty() || form.weighted_sums[0].width <= Contraction::panel_side)) {
    form.resident_blocks = 2;
    room /= 2;
  }
  lay_out_shared_memory(tiled, target);
  if (form.products.size() == 1 && form.weighted_sums.empty() && form.slots > 0)
    while (form.columns < room && tiled.extent(form.column_axis()) > form.columns)
      form.columns *= 2;
  return true;
}

bool try_arrange_for_cpu(TiledNest& tiled) {
  constexpr int enough_blocks = 32;
  Contraction& form = tiled.form;
  form.columns = prelude::run_length;
  // The more rows share a tile, the less it costs each to pack its factors.
  form.rows = 256;
  if (tiled.row_blocks() < enough_blocks || tiled.extent(form.row_axis) <= 64) form.rows = 64;
  if (tiled.extent(form.row_axis) <= 16) form.rows = 16;
  return try_fit_widths(tiled, prelude::run_length, 32);
}

} // namespace

int shared_bytes_of(const Contraction& form) {
  if (form.slots == 0) return 0;
  return form.slots * form.slot_bytes + spare_shared_bytes +
         form.resident_panels(count_of(form.products)) * Contraction::panel_bytes;
}

bool try_arrange(TiledNest& tiled, const Target& target) {
  const Nest& nest = tiled.nest;
  Contraction& form = tiled.form;
  const std::vector<AxisSet> loops = nest.loops_of_values();
  for (Contraction::Product& product : form.products) {
    product.is_transposed = contains(loops[product.left.value], form.column_axis()) ||
                            contains(loops[product.right.value], form.row_axis);
    if (product.is_transposed) std::swap(product.left, product.right);
    find_lane_axis(nest, product.left, product.depth_axis, form.row_axis);
    find_lane_axis(nest, product.right, product.depth_axis, form.column_axis());
  }
  for (Contraction::WeightedSum& sum : form.weighted_sums)
    find_lane_axis(nest, sum.right, form.column_axis(), sum.width_axis);

  const auto type_of = [&](const auto& product) { return nest.values[product.value].type; };
  const bool are_types_alike =
      std::ranges::count(form.products, tiled.product_type(), type_of) ==
          std::ssize(form.products) &&
      std::ranges::count(form.weighted_sums, tiled.weight_type(), type_of) ==
          std::ssize(form.weighted_sums) &&
      (form.running_maximum < 0 || nest.values[form.running_maximum].type == tiled.weight_type());
  if (!are_types_alike ||
      !(target.is_gpu ? try_arrange_for_gpu(tiled, target) : try_arrange_for_cpu(tiled)))
    return false;

  if (tiled.stores_points()) {
    const int wanted_blocks = target.is_gpu ? 8 * target.multiprocessors : 64;
    const SymInt tiles = ceil_div(tiled.extent(form.column_axis()), form.columns);
    tiled.slices = ceil_div(tiles, ceil_div(tiles, ceil_div(wanted_blocks, tiled.row_blocks())));
  }
  return tiled.row_blocks() * tiled.slices <= INT32_MAX;
}

void share_out_depth(TiledNest& tiled, ir::ProductTile tile) {
  Contraction& form = tiled.form;
  Contraction::Product& product = form.products[0];
  for (Contraction::Factor* factor : {&product.left, &product.right})
    *factor = {factor->value, factor->lane_axis};
  product.resident_steps = form.slots = 0;
  product.stays_whole = false;
  form.resident_blocks = 1;
  form.shares_depth = true;
  form.rows = tile.rows;
  form.columns = tile.columns;
  tiled.slices = ceil_div(tiled.extent(form.column_axis()), tile.columns);
}

} // namespace afx::jit
