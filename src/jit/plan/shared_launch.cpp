#include "jit/plan/shared_launch.hpp"

#include "jit/codegen/source.hpp"

#include <algorithm>

namespace afx::jit {
namespace {

using runtime::KernelStep;

/// A GPU takes 32 KiB of arguments.
constexpr std::size_t most_argument_words = 3500;

bool can_share(const ir::Kernel& kernel) {
  return kernel.rank_of(ir::inner_scope) == 0 && !kernel.schedule.stages_tiles;
}

bool conflict(const KernelStep& a, const KernelStep& b, int common) {
  return std::ranges::any_of(a.pointers, [&](const KernelStep::Pointer& x) {
    return std::ranges::any_of(b.pointers, [&](const KernelStep::Pointer& y) {
      const int writers = int{x.is_written} + int{y.is_written};
      return x.address.buffer == y.address.buffer && writers > 0 &&
             !(writers == 2 && x.address.buffer == common);
    });
  });
}

void append(ScheduledKernel& all, const ScheduledKernel& part) {
  int word = count_of(all.step.words);
  const ir::BasicLaunch<SymInt>& launch = part.sizes.launch;
  for (const SymInt size : {launch.grid_x, launch.block_x, launch.block_y})
    all.sizes.words.push_back({word++, size});
  all.step.words.resize(word + part.step.words.size());
  for (const auto& [position, value] : part.sizes.words)
    all.sizes.words.push_back({word + position, value});
  for (const auto& [position, value] : part.sizes.divisors)
    all.sizes.divisors.push_back({word + position, value});
  for (const auto [position, number] : part.step.numbers)
    all.step.numbers.push_back({word + position, number});
  for (KernelStep::Pointer pointer : part.step.pointers) {
    pointer.word += word;
    all.step.pointers.push_back(pointer);
  }
  all.sizes.pointers.insert(all.sizes.pointers.end(), part.sizes.pointers.begin(),
                            part.sizes.pointers.end());
  all.sizes.pointers.resize(all.step.pointers.size());
}

/// Rows are short, so that the parts run together, but long enough that few of their blocks idle.
ir::BasicLaunch<SymInt> grid_for(std::span<const ScheduledKernel> parts) {
  constexpr int least_share = 32;
  constexpr int most_rows = 1 << 15;
  SymInt blocks = 0;
  for (const ScheduledKernel& part : parts) blocks += part.sizes.launch.grid_x;
  const SymInt rows = bit_floor(clamp(blocks / (least_share * count_of(parts)), 1, most_rows));
  SymInt row = 0;
  for (const ScheduledKernel& part : parts) row += ceil_div(part.sizes.launch.grid_x, rows);
  return {.grid_x = row, .splits = rows, .block_x = parts[0].sizes.launch.block_x};
}

} // namespace

bool SharedLaunch::try_add(const ScheduledKernel& kernel, int common) {
  const ir::Kernel& first = kernels_.front().step.code->kernel;
  const ir::Kernel& next = kernel.step.code->kernel;
  const std::size_t words = words_ + prelude::shape_words + kernel.step.words.size();
  if (!can_share(first) || !can_share(next) || first.schedule.threads != next.schedule.threads ||
      words > most_argument_words ||
      std::ranges::any_of(kernels_, [&](const ScheduledKernel& earlier) {
        return conflict(earlier.step, kernel.step, common);
      }))
    return false;
  kernels_.push_back(kernel);
  words_ = words;
  return true;
}

ScheduledKernel SharedLaunch::joined(const Target& target) && {
  if (kernels_.size() == 1) return std::move(kernels_.front());
  ScheduledKernel all{{.words = std::vector<std::uint64_t>(prelude::head_words)}, {}, 0};
  ir::Sequence sequence;
  int cost = 0;
  for (const ScheduledKernel& kernel : kernels_) {
    append(all, kernel);
    sequence.parts.push_back({kernel.step.code->kernel});
    cost = std::max(cost, kernel.step.code->cost);
  }
  if (target.is_gpu) all.sizes.launch = grid_for(kernels_);
  std::string source = generate_source(sequence, target);
  all.step.code = std::make_shared<runtime::KernelCode>(
      runtime::KernelCode{sequence.parts[0].kernel, std::move(source), cost, sequence});
  return all;
}

} // namespace afx::jit
