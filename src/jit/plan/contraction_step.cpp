#include "jit/plan/contraction_step.hpp"

#include "jit/contract/arrange.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

/// Whether a small relative error in an argument gives no more than that of a term of a sum.
bool passes_error_on(const Nest& nest, const ir::Value& value) {
  constexpr std::array linear{Op::add,      Op::subtract,       Op::negative,
                              Op::multiply, Op::chain_multiply, Op::chain_divide,
                              Op::divide,   Op::where,          Op::cast};
  return value.form == ir::Value::Form::apply && std::ranges::count(linear, value.op) > 0 &&
         is_inexact(value.type) && is_inexact(nest.values[value.arguments.back()].type);
}

/// Lets divisions, and in half precision exponentials, round less well where nothing can tell but
/// the last bits of a sum. Whatever is stored or compared keeps the bits of the plain formula.
void allow_rough_terms(Nest& nest, const ir::Contraction& form) {
  std::vector<bool> is_exact(nest.values.size());
  for (const ir::Store& store : nest.stores) is_exact[store.value] = true;
  form.for_each_loaded_factor([&](const auto& factor) { is_exact[factor.value] = true; });
  const bool is_coarse = std::ranges::all_of(form.products, [](const auto& product) {
    return product.left.parts > 0 && std::max(product.left.parts, product.right.parts) < 3;
  });
  // A running maximum that stays in the kernel cancels, however its scores are rounded.
  std::vector<int> stored;
  for (const ir::Store& store : nest.stores) stored.push_back(store.value);
  const bool hides_maximum =
      form.running_maximum != none &&
      !ir::needed_for(nest.values, stored, &ir::Value::adds_up)[form.running_maximum];
  const ir::Analysis analysis(kernel_of(nest, {}, {}));

  for (int v = count_of(nest.values) - 1; v >= 0; --v) {
    ir::Value& value = nest.values[v];
    const bool is_shifted = hides_maximum && (v == form.running_maximum ||
                                              (value.applies(Op::exp) && analysis.follows_fold[v]));
    const bool is_lenient = value.form == ir::Value::Form::product || value.is_total()
                                ? value.adds_up() || is_shifted
                                : !is_exact[v] && (is_shifted || passes_error_on(nest, value));
    if (!is_lenient)
      for (const int argument : value.arguments) is_exact[argument] = true;
    if (!is_exact[v] && value.type == DType::float32 &&
        (value.applies(Op::divide) || value.applies(Op::chain_divide) ||
         (is_coarse && value.applies(Op::exp))))
      value.manner = ir::Value::Manner::rough;
  }
}

/// A plain division has a branch, which keeps a thread from overlapping the work on its points.
void share_reciprocals(Nest& nest, const ir::Contraction& form) {
  const std::vector<AxisSet> loops = nest.loops_of_values();
  const ir::Analysis analysis(kernel_of(nest, {}, {}));
  const AxisSet plane = 0b11U << form.row_axis;
  for (int v = 0; v < count_of(nest.values); ++v) {
    ir::Value& value = nest.values[v];
    if (value.applies(Op::divide) && value.type == DType::float32 &&
        value.manner == ir::Value::Manner::plain && (loops[v] & plane) == plane &&
        !analysis.follows_fold[v] && !contains(loops[value.arguments[1]], form.column_axis()))
      value.manner = ir::Value::Manner::by_reciprocal;
  }
}

Mapping map_tiles_to_gpu(const TiledNest& tiled) {
  constexpr int loaders = 128;
  const ir::Contraction& form = tiled.form;
  int threads = 2 * form.rows + (form.slots > 0 ? loaders : 0);
  if (form.shares_depth) {
    // The sums of 512 threads fit in shared memory only as floats, and a small tile has no use for
    // them.
    const bool is_float = tiled.product_type() == DType::float32;
    threads = is_float && form.rows * form.columns >= 1024 ? 512 : 256;
  }
  Mapping mapping{{.threads = threads}};
  mapping.outer_units = tiled.row_blocks();
  mapping.launch = {.grid_x = tiled.row_blocks() * tiled.slices,
                    .block_x = threads,
                    .shared_bytes = shared_bytes_of(form)};
  mapping.schedule.wide_indices = needs_wide_indices(tiled.nest, mapping);
  return mapping;
}

/// Each task has scratch memory for the factors of a tile, and for its weighted sums.
Mapping map_tiles_to_cpu(const TiledNest& tiled) {
  constexpr int most_tasks = 64;
  const ir::Contraction& form = tiled.form;
  SymInt bytes = 0; // For each row and each column of a tile.
  for (const auto& product : form.products)
    bytes += tiled.extent(product.depth_axis) * size_of(tiled.product_type());
  for (const auto& sum : form.weighted_sums) bytes += sum.width * size_of(tiled.weight_type());
  Mapping mapping;
  mapping.outer_units = mapping.launch.grid_x = min(tiled.row_blocks() * tiled.slices, most_tasks);
  mapping.scratch_bytes = mapping.outer_units * bytes * (form.rows + form.columns);
  return mapping;
}

} // namespace

ScheduledKernel schedule_contraction(const Program& program, int term, const Target& target) {
  TiledNest tiled = program.contractions[program[term].as<prim::Contraction>()->position];
  Nest& nest = tiled.nest;
  for (Nest::Access& access : nest.accesses)
    if (access.role == ir::Operand::Role::input) access.term = program[term].operands[access.term];
  for (int id = term; TiledNest::Result & result : tiled.results) {
    if (!program[++id].is_live()) continue;
    result.access.term = id;
    nest.stores.push_back({count_of(nest.accesses), result.value});
    nest.accesses.push_back(result.access);
  }
  if (target.is_gpu) {
    allow_rough_terms(nest, tiled.form);
    share_reciprocals(nest, tiled.form);
  }

  Mapping mapping = target.is_gpu ? map_tiles_to_gpu(tiled) : map_tiles_to_cpu(tiled);
  mapping.inner_units = tiled.slices;
  mapping.schedule.contraction = tiled.form;
  return with_arguments(kernel_of(nest, mapping.schedule, target), nest, mapping, target);
}

} // namespace afx::jit
