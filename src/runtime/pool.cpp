#include "runtime/pool.hpp"

#include "runtime/counters.hpp"
#include "runtime/lock.hpp"
#include "support/text.hpp"

#include <afx/core/options.hpp>

#include <algorithm>
#include <bit>

namespace afx::runtime {
namespace {

/// Sixteen classes per doubling, so that near sizes share blocks and at most 6% is wasted.
int64_t size_class(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)) / 16);
  const int64_t granule = std::clamp<int64_t>(step, 256, 2 * mebibyte);
  return ceil_div(bytes, granule) * granule;
}

} // namespace

Block::~Block() {
  if (data_ != nullptr) pool_->recycle(data_, bytes_);
}

Block Pool::allocate(int64_t bytes) {
  if (bytes == 0) return {};
  const Lock lock;
  const int64_t size = size_class(bytes);
  const int64_t limit = detail::options().memory_limit;
  if (limit != 0 && live_bytes_ + size > limit)
    fail<OutOfMemory>("{} on {} would pass the memory limit of {}, with {} in use",
                      bytes_text(bytes), text(device_), bytes_text(limit), bytes_text(live_bytes_));

  std::byte* data = take_idle(size);
  if (data == nullptr) data = take_fresh(size, limit);
  if (data == nullptr)
    fail<OutOfMemory>("there is no room for {} on {}, with {} in use", bytes_text(bytes),
                      text(device_), bytes_text(live_bytes_));

  live_bytes_ += size;
  most_live_bytes_ = std::max(most_live_bytes_, live_bytes_);
  Stats& stats = counters();
  stats.live_bytes += size;
  stats.peak_bytes = std::max(stats.peak_bytes, stats.live_bytes);
  return {this, data, bytes};
}

void Pool::recycle(std::byte* data, int64_t bytes) {
  const Lock lock;
  const int64_t size = size_class(bytes);
  idle_[size].push_back({data, ++clock_});
  idle_bytes_ += size;
  live_bytes_ -= size;
  counters().live_bytes -= size;
}

std::byte* Pool::take_idle(int64_t size) {
  const auto found = idle_.find(size);
  if (found == idle_.end() || found->second.empty()) return nullptr;
  std::byte* const data = found->second.back().data; // The one most likely to be in a cache.
  found->second.pop_back();
  idle_bytes_ -= size;
  return data;
}

std::byte* Pool::take_fresh(int64_t size, int64_t limit) {
  // A program of ever-changing shapes must not hoard: idle memory stays within what it once used.
  const int64_t allowance = std::max(most_live_bytes_, 64 * mebibyte);
  shrink_idle_to(limit == 0 ? allowance : std::min(allowance, limit - live_bytes_ - size));
  ++counters().allocations;
  if (std::byte* data = backend_.allocate(size)) return data;
  shrink_idle_to(0);
  return backend_.allocate(size);
}

void Pool::shrink_idle_to(int64_t bytes) {
  while (idle_bytes_ > bytes) {
    std::erase_if(idle_, [](const auto& entry) { return entry.second.empty(); });
    auto& [size, blocks] = *std::min_element(idle_.begin(), idle_.end(), [](auto& a, auto& b) {
      return a.second.front().since < b.second.front().since;
    });
    backend_.free(blocks.front().data);
    blocks.erase(blocks.begin());
    idle_bytes_ -= size;
  }
}

} // namespace afx::runtime
