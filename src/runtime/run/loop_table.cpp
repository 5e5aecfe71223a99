#include "runtime/run/loop_table.hpp"

#include <algorithm>
#include <bit>

namespace afx::runtime {
namespace {

/// For each part that reduces. A part with splits has fewer blocks than run at once.
int ticket_words(const DeviceProfile& device) {
  return device.is_gpu ? 4 * device.multiprocessors : 0;
}

bool reduces(const ir::Sequence::Part& part) { return part.kernel.rank_of(ir::inner_scope) > 0; }

} // namespace

LoopTable::LoopTable(const Plan& plan, const DeviceProfile& device, std::span<const int> state)
    : device_(device), sequence_(*plan.loop->code->sequence), starts_(sequence_.starts()),
      words_(starts_.back()), varies_(starts_.back()), barrier_(plan, device, state) {
  int end = 0;
  for (const Step& step : plan.steps) {
    const auto& kernel = std::get<KernelStep>(step.work);
    const int start = end + (kernel.code->sequence ? -prelude::head_words : prelude::shape_words);
    sources_.push_back({&kernel, start, std::vector<std::uint64_t>(kernel.words.size())});
    end = start + count_of(kernel.words);
  }
}

void LoopTable::set_sizes(Source& source) {
  const KernelStep& step = *source.step;
  if (step.words == source.sizes) return; // The shape of its launch follows from them.
  for (int i = 0; i < count_of(step.words); ++i)
    if (std::exchange(source.sizes[i], step.words[i]) != step.words[i])
      set(source.start + i, step.words[i]);
  if (step.code->sequence) return;
  int position = source.start - prelude::shape_words;
  for (const int64_t size : {step.launch.grid_x, step.launch.block_x, step.launch.block_y})
    set(position++, size);
}

void LoopTable::add_iteration(const Addresses& addresses, std::span<const Number> numbers) {
  for (Source& source : sources_) {
    set_sizes(source);
    for (const KernelStep::Pointer& pointer : source.step->pointers)
      set(source.start + pointer.word,
          std::bit_cast<std::uintptr_t>(addresses[pointer.address.buffer] + pointer.address.byte));
    for (const auto [word, position] : source.step->numbers) {
      const Number& number = numbers[position];
      set(source.start + word, number.bits[0]);
      if (size_of(number.type) > 8) set(source.start + word + 1, number.bits[1]);
    }
  }
  barrier_.add_iteration();
  if (ends_.empty()) first_ = words_;
  ends_.push_back(changes_.size());
}

int64_t LoopTable::bytes() const {
  const auto tickets = std::ranges::count_if(sequence_.parts, reduces) * ticket_words(device_);
  return 8 * (1 + std::ssize(words_) + std::ssize(ends_) * std::ssize(varying_) + tickets);
}

LoopTable::Finished LoopTable::finish(std::byte* memory) const {
  std::vector<std::uint64_t> contents(bytes() / 8);
  auto next = std::ranges::copy(first_, contents.begin() + 1).out;
  next = std::ranges::copy(varying_, next).out;
  std::vector<std::uint64_t> words = first_;
  for (std::size_t iteration = 1; iteration < ends_.size(); ++iteration) {
    for (std::size_t i = ends_[iteration - 1]; i < ends_[iteration]; ++i)
      words[changes_[i].position] = changes_[i].value;
    for (const int position : varying_) *next++ = words[position];
  }

  for (std::size_t i = 0; i < sequence_.parts.size(); ++i) {
    if (!reduces(sequence_.parts[i])) continue;
    contents[1 + starts_[i] + prelude::shape_words + ir::ArgumentLayout::tickets] =
        std::bit_cast<std::uintptr_t>(memory + 8 * (next - contents.begin()));
    next += ticket_words(device_);
  }
  const ir::Launch launch = barrier_.launch(first_, words_);
  return {launch,
          {reinterpret_cast<prelude::u64*>(memory), nullptr, std::ssize(ends_),
           std::ssize(varying_), launch.barrier.value_or(prelude::Barrier::none),
           launch.solo_phases},
          std::move(contents)};
}

} // namespace afx::runtime
