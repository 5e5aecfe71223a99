#pragma once

#include "support/testing.hpp"

namespace afx::test {

inline constexpr int64_t kibibyte = 1024;

inline constexpr std::array policies{Eviction::next_use, Eviction::lru,          Eviction::mru,
                                     Eviction::lfu,      Eviction::fewest_bytes, Eviction::address};

/// Starts from an empty pool.
struct Limit {
  explicit Limit(int64_t bytes, Eviction policy = Eviction::next_use)
      : guard({.memory_limit = bytes, .eviction = policy}) {
    trim_memory();
  }

  ScopedOptions guard;
};

inline int64_t bytes_on_device() {
  const MemoryUse use = memory_use();
  return use.live + use.pooled + use.workspaces;
}

} // namespace afx::test
