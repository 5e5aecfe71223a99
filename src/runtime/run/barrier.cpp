#include "runtime/run/barrier.hpp"

#include <algorithm>

namespace afx::runtime {
namespace {

using prelude::Barrier;
using Word = ir::ArgumentLayout::Word;

/// As the kernel counts them.
int64_t blocks_of(const ir::Sequence::Part& part, const std::uint64_t* words) {
  const auto word = [&](int position) { return static_cast<int64_t>(words[position]); };
  const ir::Schedule& schedule = part.kernel.schedule;
  const int64_t group = word(schedule.lanes_are_inner ? 1 : 2);
  const int64_t per_block = part.kernel.rank_of(ir::inner_scope) > 0
                                ? schedule.threads / group * schedule.rows
                                : int64_t{schedule.threads} * schedule.unroll;
  return std::max<int64_t>(ceil_div(word(prelude::shape_words + Word::outer_units), per_block), 1) *
         word(prelude::shape_words + Word::splits);
}

/// The phases that are small, and next to another that is. See prelude::SequenceHead.
std::uint64_t solo_phases_of(std::span<const int64_t> blocks) {
  constexpr int64_t few_blocks = 2;
  std::uint64_t small = 0;
  for (int phase = 0; phase < std::min(count_of(blocks), 64); ++phase)
    if (blocks[phase] <= few_blocks) small |= std::uint64_t{1} << phase;
  return small & (small << 1 | small >> 1);
}

} // namespace

BarrierChoice::BarrierChoice(const Plan& plan, const DeviceProfile& device,
                             std::span<const int> state)
    : device_(device), sequence_(*plan.loop->code->sequence),
      needs_barrier_(!device.is_gpu || !plan.loop->is_by_element) {
  if (!needs_barrier_) list_shared_pointers(plan, state);
}

void BarrierChoice::list_shared_pointers(const Plan& plan, std::span<const int> state) {
  length_ = std::get<KernelStep>(plan.steps[0].work).words[Word::first_extent];
  int element_bytes = 0;
  for (const Step& step : plan.steps) {
    const auto& kernel = std::get<KernelStep>(step.work);
    const ir::ArgumentLayout layout(kernel.code->kernel);
    for (const KernelStep::Pointer& pointer : kernel.pointers) {
      const int buffer = pointer.address.buffer;
      if (buffer < plan.given && std::ranges::count(state, buffer) == 0) continue;
      const ir::Operand& operand =
          kernel.code->kernel
              .operands[std::ranges::find(layout.operands, pointer.word) - layout.operands.begin()];
      if (element_bytes == 0) element_bytes = size_of(operand.type);
      if (operand.indirect || operand.strides[0] != ir::Stride::one ||
          size_of(operand.type) != element_bytes)
        needs_barrier_ = true;
      shared_.push_back({&kernel, &pointer});
    }
  }
  needs_barrier_ = needs_barrier_ || shared_.empty();
}

/// If every access covers a whole row of one length, and always the same, a thread meets only its
/// own column.
bool BarrierChoice::keeps_elements_apart() const {
  return std::ranges::all_of(shared_, [&](const Shared& x) {
    return x.step->words[Word::first_extent] == length_ &&
           x.pointer->address.byte % x.pointer->bytes == 0;
  });
}

ir::Launch BarrierChoice::launch(std::span<const std::uint64_t> first,
                                 std::span<const std::uint64_t> last) const {
  if (!device_.is_gpu) return {};
  const std::vector<int> starts = sequence_.starts();
  std::vector<int64_t> blocks(1); // Between each two barriers.
  for (std::size_t i = 0; i < sequence_.parts.size(); ++i) {
    const ir::Sequence::Part& part = sequence_.parts[i];
    if (part.waits || (!needs_barrier_ && i > 0)) blocks.push_back(0);
    blocks.back() +=
        std::max(blocks_of(part, &first[starts[i]]), blocks_of(part, &last[starts[i]]));
  }
  const auto launch_with = [&](Barrier barrier, int64_t most_blocks) {
    return ir::Launch{.grid_x = std::min(std::ranges::max(blocks), most_blocks),
                      .block_x = sequence_.parts[0].kernel.schedule.threads,
                      .barrier = barrier,
                      .solo_phases = barrier > Barrier::block ? solo_phases_of(blocks) : 0};
  };
  if (!needs_barrier_) return launch_with(Barrier::none, device_.multiprocessors);

  // In rounds, each of which is one block's share of a part, and so mostly a wait for the cache.
  const auto cost = [&](const ir::Launch& launch) {
    constexpr std::array barrier_rounds{0.0, 0.0, 1.5, 3.0};
    double rounds = 0;
    for (std::uint64_t solo = launch.solo_phases; const int64_t count : blocks) {
      rounds += static_cast<double>((solo & 1) != 0 ? count : ceil_div(count, launch.grid_x));
      if ((solo & 3) != 3) rounds += barrier_rounds[static_cast<std::size_t>(*launch.barrier)];
      solo >>= 1;
    }
    return rounds;
  };
  // With one block, a cluster costs more than no cluster, and is never chosen.
  return std::ranges::min({launch_with(Barrier::block, 1),
                           launch_with(Barrier::cluster, device_.cluster_blocks),
                           launch_with(Barrier::grid, device_.multiprocessors)},
                          {}, cost);
}

std::string barrier_text(const ir::Launch& launch) {
  constexpr std::array names{"no", "a block", "a cluster", "a grid"};
  return launch.barrier ? std::string(", with ") +
                              names[static_cast<std::size_t>(*launch.barrier)] + " barrier"
                        : "";
}

} // namespace afx::runtime
