#include "runtime/memory/pool.hpp"

#include "runtime/counters.hpp"
#include "runtime/lock.hpp"

#include <afx/core/options.hpp>

#include <algorithm>
#include <bit>

namespace afx::runtime {

/// Sixteen classes per doubling, so that near sizes share blocks and at most 6% is wasted.
int64_t size_class(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)) / 16);
  const int64_t granule = std::clamp<int64_t>(step, 256, 2 * mebibyte);
  return (bytes + granule - 1) & -granule;
}

Block::~Block() {
  if (data_ != nullptr && pool_ != nullptr) pool_->recycle(*this);
}

Block Pool::take(int64_t bytes, int64_t room) {
  const int64_t size = size_class(bytes);
  Block block;
  if (!take_idle(block, size) && !take_fresh(block, size, room)) return block;
  block.pool_ = this;
  block.bytes_ = bytes;
  used_bytes_ += size;
  most_used_bytes_ = std::max(most_used_bytes_, used_bytes_);
  if (is_counted_) {
    Stats& stats = counters();
    stats.live_bytes += size;
    stats.peak_bytes = std::max(stats.peak_bytes, stats.live_bytes);
  }
  shrink_idle_to(room - used_bytes_);
  return block;
}

void Pool::recycle(Block& block) noexcept {
  const Lock lock;
  const int64_t size = size_class(block.bytes_);
  if (block.uses[Stream::work] == Block::in_use) streams_.stamp(Stream::work, block.uses);
  idle_[size].push_back({block.data_, block.uses, block.born_, ++clock_});
  idle_bytes_ += size;
  used_bytes_ -= size;
  if (is_counted_) counters().live_bytes -= size;
  try {
    if (!detail::options().pooling) shrink_idle_to(0);
  } catch (const Error&) { // The device has failed, and its next use says so.
  }
}

bool Pool::take_idle(Block& block, int64_t size) {
  const auto found = idle_.find(size);
  if (found == idle_.end() || found->second.empty()) return false;
  // The blocks that were freed last may still be in a cache. Taking the first-born of them gives a
  // loop the same addresses each time, in whatever order it frees them, so its graphs stay valid.
  constexpr std::ptrdiff_t recent = 16;
  auto& blocks = found->second;
  const auto chosen = std::ranges::min_element(blocks.end() - std::min(std::ssize(blocks), recent),
                                               blocks.end(), {}, &Idle::born);
  block.data_ = chosen->data;
  block.uses = chosen->uses;
  block.born_ = chosen->born;
  blocks.erase(chosen);
  idle_bytes_ -= size;
  return true;
}

bool Pool::take_fresh(Block& block, int64_t size, int64_t room) {
  // A program of ever-changing shapes must not hoard: idle memory stays within what it once used.
  shrink_idle_to(std::min(std::max(most_used_bytes_, 64 * mebibyte), room - used_bytes_ - size));
  ++counters().allocations;
  block.born_ = ++clock_;
  block.data_ = source_.allocate(size, block.uses);
  if (block) return true;
  shrink_idle_to(0);
  block.data_ = source_.allocate(size, block.uses);
  return block.data_ != nullptr;
}

void Pool::shrink_idle_to(int64_t bytes) {
  while (idle_bytes_ > std::max<int64_t>(bytes, 0)) {
    std::erase_if(idle_, [](const auto& entry) { return entry.second.empty(); });
    auto& [size, blocks] = *std::min_element(idle_.begin(), idle_.end(), [](auto& a, auto& b) {
      return a.second.front().since < b.second.front().since;
    });
    source_.free(blocks.front().data, blocks.front().uses);
    blocks.pop_front();
    idle_bytes_ -= size;
  }
}

} // namespace afx::runtime
