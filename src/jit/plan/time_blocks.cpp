#include "jit/plan/time_blocks.hpp"

#include "jit/plan/kernel_step.hpp"
#include "runtime/describe.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

const Nest::Access& output_of(const Nest& nest) { return nest.accesses[nest.stores[0].operand]; }

bool is_neighbour(const Nest& nest, const Nest::Access& access) {
  return access.role == ir::Operand::Role::input && access.term == nest.frame.base;
}

bool is_stencil(const Nest& nest) {
  const Nest::Access& output = output_of(nest);
  return nest.stores.size() == 1 && std::ranges::none_of(nest.values, &ir::Value::folds) &&
         std::ranges::all_of(output.strides, [](SymInt stride) { return stride > 0; }) &&
         std::ranges::all_of(nest.accesses, [&](const Nest::Access& access) {
           return access.grain == 0 &&
                  (!is_neighbour(nest, access) || access.strides == output.strides);
         });
}

void skew(PlanTemplate& result, Nest nest, runtime::Stencil stencil, SymInt bytes,
          const Target& target) {
  simplify_loops(nest);
  const ir::Kernel& kernel = std::get<runtime::KernelStep>(result.plan.steps[0].work).code->kernel;
  const Nest::Access& output = output_of(nest);
  if (2 * bytes <= target.cache_bytes || kernel.schedule.tile_rows > 1) return;
  SymInt distance = 0;
  for (const Nest::Access& access : nest.accesses)
    if (is_neighbour(nest, access)) distance = max(distance, abs(access.offset - output.offset));
  const SymInt reach = ceil_div(distance, output.strides[0]);
  // The bands of all the steps, in both buffers, take a quarter of the cache.
  const SymInt rows = target.cache_bytes / 8 / (output.strides[0] * size_of(output.type));
  const SymInt steps = min(rows / max(2 * reach, 1), 16);
  if (steps < 2) return;
  stencil.steps = static_cast<int>(steps.pinned());
  result.plan.stencil = std::move(stencil);
  result.add_binder([reach, band = rows / 2](runtime::Plan& plan, SizeValues value_of) {
    plan.stencil->reach = value_of(reach);
    plan.stencil->band = value_of(band);
  });
}

/// A stencil of one or two axes, as a GPU streams it. See stencil.cuh.
class Streaming {
public:
  static constexpr int lanes = 4;
  static constexpr int threads = 128;
  static constexpr int thread_registers = 128;

  Streaming(Nest nest, const Term& array, const Target& target)
      : nest_(std::move(nest)), shape_(squeezed(array.shape)), target_(target) {}

  std::optional<ScheduledKernel> scheduled() {
    const Nest::Access& output = output_of(nest_);
    if (!suits_gpu() || count_of(nest_.loops) != shape_.ndim()) return std::nullopt;
    columns_ = shape_[shape_.ndim() - 1];
    if (output.strides.back() != 1 || (shape_.ndim() == 2 && output.strides[0] != columns_))
      return std::nullopt;
    Mapping mapping{{.lanes = lanes, .threads = threads, .wide_indices = false}};
    mapping.schedule.resident_blocks = target_.resident_threads(thread_registers) / threads;
    mapping.schedule.wide_indices = needs_wide_indices(nest_, mapping);
    const int source = std::exchange(nest_.frame, {}).base;
    ir::Kernel kernel = kernel_of(nest_, mapping.schedule, target_);
    if (!try_add_shifts(kernel, source)) return std::nullopt;

    const auto [down, across] = kernel.reach();
    // Past so many, the margins, the registers or the arithmetic cost more than the passes save.
    const int words = std::max(size_of(output.type) / 4, 1);
    const int steps = std::min({8 / std::max(down * words, across), 128 / nest_.cost(), 8});
    if (steps < 2) return std::nullopt;
    kernel.schedule.stencil = {steps, columns_ % lanes == 0};

    const SymInt rows = shape_.elements() / columns_;
    const int64_t margin = ceil_div(int64_t{steps} * across, lanes) * lanes;
    const SymInt strips = ceil_div(columns_, int64_t{target_.warp_size} * lanes - 2 * margin);
    const int warps =
        target_.multiprocessors * target_.resident_threads(thread_registers) / target_.warp_size;
    const SymInt rows_each = max(ceil_div(rows, max(warps / strips, 1)), int64_t{4} * steps * down);
    mapping.launch = {.grid_x =
                          ceil_div(strips * ceil_div(rows, rows_each), threads / target_.warp_size),
                      .block_x = threads};

    int word = ir::ArgumentLayout(kernel).frame;
    ScheduledKernel pass = with_arguments(std::move(kernel), nest_, mapping, target_);
    pass.step.pointers.push_back({.word = word++, .address = {output.term}, .is_written = true});
    pass.step.pointers.push_back({.word = word++, .address = {source}});
    for (const SymInt size :
         {rows, columns_, output.offset / columns_, output.offset % columns_, rows_each})
      pass.sizes.words.push_back({word++, size});
    return pass;
  }

private:
  /// The margins are computed from whatever lies there, which a user's function might not bear.
  bool suits_gpu() const {
    constexpr int64_t longest_side = 1 << 30;
    const auto is_harmless = [](const ir::Value& value) {
      return value.function == nullptr && value.op != Op::checked_index;
    };
    return shape_.ndim() <= 2 && size_of(output_of(nest_).type) <= 8 &&
           shape_.elements() >= 16 * kibibyte * target_.multiprocessors &&
           shape_[0] < longest_side && shape_[shape_.ndim() - 1] < longest_side &&
           shape_[shape_.ndim() - 1] >= 2 * target_.warp_size * lanes &&
           std::ranges::all_of(nest_.values, is_harmless);
  }

  bool try_add_shifts(ir::Kernel& kernel, int source) const {
    const Nest::Access& output = output_of(nest_);
    bool is_shifted = false;
    for (std::size_t i = 0; i < nest_.accesses.size(); ++i) {
      const Nest::Access& access = nest_.accesses[i];
      kernel.operands[i].run = ir::Run::strided;
      if (access.role != ir::Operand::Role::input || access.term != source) continue;
      const SymInt down = access.offset / columns_ - output.offset / columns_;
      const SymInt across = access.offset % columns_ - output.offset % columns_;
      if (max(abs(down), abs(across)) > lanes ||
          access.offset % columns_ + nest_.loops.back().extent > columns_)
        return false;
      kernel.operands[i].shift = {static_cast<int>(down.pinned()),
                                  static_cast<int>(across.pinned())};
      is_shifted = is_shifted || down != 0 || across != 0;
    }
    return is_shifted;
  }

  Nest nest_;
  SymShape shape_;
  SymInt columns_;
  const Target& target_;
};

} // namespace

void block_in_time(PlanTemplate& result, Nest nest, const Program& program, const Buffers& buffers,
                   const Target& target) {
  if (!is_stencil(nest)) return;
  const int write = output_of(nest).term;
  runtime::Stencil stencil{buffers.of(nest.frame.base), buffers.of(write), 0};
  if (!target.is_gpu) return skew(result, std::move(nest), stencil, program[write].bytes(), target);

  std::optional<ScheduledKernel> pass =
      Streaming(std::move(nest), program[write], target).scheduled();
  if (!pass) return;
  for (auto& pointer : pass->step.pointers) pointer.address = {buffers.of(pointer.address.buffer)};
  stencil.steps = pass->step.code->kernel.schedule.stencil.steps;
  stencil.pass = {std::move(pass->step)};
  stencil.pass->name = name_of(*stencil.pass);
  result.plan.stencil = std::move(stencil);
  result.add_binder([sizes = std::move(pass->sizes)](runtime::Plan& plan, SizeValues value_of) {
    sizes.bind(std::get<runtime::KernelStep>(plan.stencil->pass->work), value_of);
  });
}

} // namespace afx::jit
