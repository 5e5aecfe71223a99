#include "runtime/run/skewed.hpp"

#include "runtime/counters.hpp"
#include "runtime/lock.hpp"
#include "runtime/run/runner.hpp"

#include <algorithm>

namespace afx::runtime {
namespace {

/// Runs a kernel that has no reductions over some positions of its first axis, and without its
/// frame.
void launch_rows(const KernelStep& step, const ir::ArgumentLayout& layout, Words words,
                 int64_t first, int64_t last) {
  using Word = ir::ArgumentLayout::Word;
  const ir::Kernel& kernel = step.code->kernel;
  for (int i = 0; i < count_of(kernel.operands); ++i) {
    const ir::Operand& operand = kernel.operands[i];
    const int word = layout.operands[i];
    const std::uint64_t stride = operand.strides[0] == ir::Stride::any
                                     ? words[word + 1]
                                     : std::uint64_t{operand.strides[0] == ir::Stride::one};
    words[word] +=
        first * stride * (operand.role == ir::Operand::Role::index ? 1 : size_of(operand.type));
  }
  for (int slab = 0; slab < kernel.frame_slabs; ++slab)
    words[layout.frame + 2 + (slab * sizeof(prelude::Slab) + offsetof(prelude::Slab, count)) / 8] =
        0;

  const int64_t units =
      kernel.axes.size() == 1
          ? ceil_div(last - first, kernel.schedule.lanes)
          : static_cast<int64_t>(words[Word::outer_units] / words[Word::first_extent]) *
                (last - first);
  words[Word::first_extent] = last - first;
  words[Word::outer_units] = units;
  step.code->module->launch(
      {.grid_x = ceil_div(units, step.launch.block_x), .block_x = step.launch.block_x},
      {words.data(), words.size()});
}

} // namespace

void run_skewed(const Plan& plan, int iterations, Context& context, const Addresses& addresses,
                std::span<const Number> numbers) {
  const Stencil& stencil = *plan.stencil;
  const auto& step = std::get<KernelStep>(plan.steps[0].work);
  Addresses swapped = addresses;
  std::swap(swapped[stencil.source], swapped[stencil.target]);
  const std::array words{words_of(step, addresses, numbers), words_of(step, swapped, numbers)};
  const ir::ArgumentLayout layout(step.code->kernel);
  const auto rows = static_cast<int64_t>(step.words[ir::ArgumentLayout::first_extent]);

  ++counters().kernel_launches;
  const Span span = span_of(plan.steps[0], context.memory.streams());
  const SlowStep slow(context.backend->profile().is_synchronous);
  for (int64_t start = 0; start < rows + iterations * stencil.reach; start += stencil.band)
    for (int i = 0; i < iterations; ++i) {
      const int64_t first = start - i * stencil.reach;
      const int64_t last = std::min(first + stencil.band, rows);
      if (last > std::max<int64_t>(first, 0))
        launch_rows(step, layout, words[i % 2], std::max<int64_t>(first, 0), last);
    }
}

} // namespace afx::runtime
