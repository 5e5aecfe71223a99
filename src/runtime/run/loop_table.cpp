#include "runtime/run/loop_table.hpp"

#include "runtime/run/runner.hpp"

#include <algorithm>
#include <bit>

namespace afx::runtime {
namespace {

using prelude::Barrier;
using Word = ir::ArgumentLayout::Word;

/// For each part that reduces. A part with splits has fewer blocks than run at once.
int ticket_words(const DeviceProfile& device) {
  return device.is_gpu ? 4 * device.multiprocessors : 0;
}

bool reduces(const ir::Sequence::Part& part) { return part.kernel.rank_of(ir::inner_scope) > 0; }

/// As the kernel counts them.
int64_t blocks_of(const ir::Sequence::Part& part, const std::uint64_t* words) {
  const auto word = [&](int position) { return static_cast<int64_t>(words[position]); };
  const ir::Schedule& schedule = part.kernel.schedule;
  const int64_t group = word(schedule.lanes_are_inner ? 1 : 2);
  const int64_t per_block = reduces(part) ? schedule.threads / group * schedule.rows
                                          : int64_t{schedule.threads} * schedule.unroll;
  return std::max<int64_t>(ceil_div(word(prelude::shape_words + Word::outer_units), per_block), 1) *
         word(prelude::shape_words + Word::splits);
}

} // namespace

LoopTable::LoopTable(const Plan& plan, const DeviceProfile& device, std::span<const int> state)
    : plan_(plan), device_(device), sequence_(*plan.loop->code->sequence),
      starts_(sequence_.starts()), words_(starts_.back()), changed_bits_(words_),
      needs_barrier_(!device.is_gpu || !plan.loop->is_by_element) {
  if (!needs_barrier_) list_shared_pointers(state);
}

void LoopTable::list_shared_pointers(std::span<const int> state) {
  int element_bytes = 0;
  for (const Step& step : plan_.steps) {
    const auto& kernel = std::get<KernelStep>(step.work);
    const ir::ArgumentLayout layout(kernel.code->kernel);
    for (const KernelStep::Pointer& pointer : kernel.pointers) {
      const int buffer = pointer.address.buffer;
      if (buffer < plan_.given && std::ranges::count(state, buffer) == 0) continue;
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
bool LoopTable::keeps_elements_apart() const {
  const std::uint64_t length = rows_[prelude::shape_words + Word::first_extent];
  return std::ranges::all_of(shared_, [&](const Shared& x) {
    return x.step->words[Word::first_extent] == length &&
           x.pointer->address.byte % x.pointer->bytes == 0;
  });
}

int64_t LoopTable::bytes_for(int iterations) const {
  constexpr int most_words = 64 * kibibyte; // An upload of more might wait for the device.
  const auto tickets = std::ranges::count_if(sequence_.parts, reduces) * ticket_words(device_);
  return 8 * (1 + tickets + 2 * words_ + std::min(iterations * words_, most_words));
}

bool LoopTable::has_room(int64_t bytes) const {
  // The next iteration might make every word vary.
  return iterations_ == 0 || bytes_for(0) + int64_t{8} * iterations_ * words_ <= bytes;
}

void LoopTable::add_iteration(const Addresses& addresses, std::span<const Number> numbers) {
  rows_.resize(rows_.size() + words_);
  std::uint64_t* const row = &*(rows_.end() - words_);
  std::uint64_t* next = row;
  for (const Step& step : plan_.steps) {
    const auto& kernel = std::get<KernelStep>(step.work);
    const Words words = words_of(kernel, addresses, numbers);
    if (!kernel.code->sequence)
      for (const int64_t size :
           {kernel.launch.grid_x, kernel.launch.block_x, kernel.launch.block_y})
        *next++ = size;
    next = std::copy(words.begin() + (kernel.code->sequence ? prelude::head_words : 0), words.end(),
                     next);
  }
  const std::uint64_t* const first = rows_.data();
  std::uint64_t* const changed = changed_bits_.data();
#pragma omp simd
  for (int i = 0; i < words_; ++i) changed[i] |= row[i] ^ first[i];
  needs_barrier_ = needs_barrier_ || !keeps_elements_apart();
  ++iterations_;
}

/// In the first iteration or the last, whichever has more.
std::vector<int64_t> LoopTable::blocks_between_barriers() const {
  std::vector<int64_t> blocks(1);
  for (std::size_t i = 0; i < sequence_.parts.size(); ++i) {
    const ir::Sequence::Part& part = sequence_.parts[i];
    if (part.waits || (!needs_barrier_ && i > 0)) blocks.push_back(0);
    blocks.back() += std::max(blocks_of(part, &rows_[starts_[i]]),
                              blocks_of(part, &*(rows_.end() - words_ + starts_[i])));
  }
  return blocks;
}

ir::Launch LoopTable::cheapest_launch() const {
  if (!device_.is_gpu) return {};
  const std::vector<int64_t> blocks = blocks_between_barriers();
  const auto launch_with = [&](Barrier barrier, int64_t most_blocks) {
    return ir::Launch{.grid_x = std::min(std::ranges::max(blocks), most_blocks),
                      .block_x = sequence_.parts[0].kernel.schedule.threads,
                      .barrier = barrier};
  };
  if (!needs_barrier_) return launch_with(Barrier::none, device_.multiprocessors);

  // In rounds, each of which is one block's share of a part, and so mostly a wait for the cache.
  const auto cost = [&](const ir::Launch& launch) {
    constexpr std::array barrier_rounds{0.0, 0.0, 1.5, 3.0};
    double rounds = 0;
    for (const int64_t count : blocks)
      rounds += static_cast<double>(ceil_div(count, launch.grid_x)) +
                barrier_rounds[static_cast<std::size_t>(*launch.barrier)];
    return rounds;
  };
  // With one block, a cluster costs more than no cluster, and is never chosen.
  return std::ranges::min({launch_with(Barrier::block, 1),
                           launch_with(Barrier::cluster, device_.cluster_blocks),
                           launch_with(Barrier::grid, device_.multiprocessors)},
                          {}, cost);
}

LoopTable::Finished LoopTable::finish(std::byte* memory) && {
  std::vector<std::uint64_t> contents{0};
  contents.insert(contents.end(), rows_.begin(), rows_.begin() + words_);
  std::vector<int> positions;
  for (int i = 0; i < words_; ++i)
    if (changed_bits_[i] != 0) positions.push_back(i);
  contents.reserve(contents.size() + iterations_ * positions.size());
  contents.insert(contents.end(), positions.begin(), positions.end());
  for (auto row = rows_.begin() + words_; row != rows_.end(); row += words_)
    for (const int position : positions) contents.push_back(row[position]);

  for (std::size_t i = 0; i < sequence_.parts.size(); ++i) {
    if (!reduces(sequence_.parts[i])) continue;
    contents[1 + starts_[i] + prelude::shape_words + Word::tickets] =
        std::bit_cast<std::uintptr_t>(memory + 8 * contents.size());
    contents.resize(contents.size() + ticket_words(device_));
  }
  const ir::Launch launch = cheapest_launch();
  return {launch,
          {reinterpret_cast<prelude::u64*>(memory), nullptr, iterations_, count_of(positions),
           launch.barrier.value_or(Barrier::none)},
          std::move(contents)};
}

std::string barrier_text(const ir::Launch& launch) {
  constexpr std::array names{"no", "a block", "a cluster", "a grid"};
  return launch.barrier ? std::string(", with ") +
                              names[static_cast<std::size_t>(*launch.barrier)] + " barrier"
                        : "";
}

} // namespace afx::runtime
