#pragma once

// The threads of a block that share one reduction. Their partial results merge in a fixed tree, so
// every run gives the same bits.

#include "backends/cuda/kernel/lanes.cuh"

namespace afx::prelude {

constexpr int warp_size = 32;

/// Rebuilds a value from `fetch(word, index)` of each of its 32-bit words.
template <class T, class Fetch> AFX_INLINE T by_word(const T& value, Fetch fetch) {
  constexpr int count = (sizeof(T) + 3) / 4;
  u32 words[count] = {};
  memcpy(words, &value, sizeof value);
  AFX_UNROLL
  for (int w = 0; w < count; ++w) words[w] = fetch(words[w], w);
  T result;
  memcpy(&result, words, sizeof result);
  return result;
}

/// Members lie along x, and their number is a power of two.
struct RowTeam {
  static AFX_INLINE int size() { return blockDim.x; }
  static AFX_INLINE int member() { return threadIdx.x; }
  static AFX_INLINE int per_block() { return blockDim.y; }
  static AFX_INLINE int index() { return threadIdx.y; }

  template <class Total> static AFX_INLINE void merge_in_warp(Total& total, int width) {
    AFX_UNROLL
    for (int gap = warp_size / 2; gap > 0; gap /= 2) {
      if (gap >= width) continue;
      total.merge(
          by_word(total, [&](u32 word, int) { return __shfl_down_sync(~0U, word, gap, width); }));
    }
    total = by_word(total, [&](u32 word, int) { return __shfl_sync(~0U, word, 0, width); });
  }

  /// Gives every member the whole team's total.
  template <int Threads, class Total> static AFX_INLINE void merge(Total& total) {
    if (size() == 1) return;
    merge_in_warp(total, min(size(), warp_size));
    if (size() <= warp_size) return;

    __shared__ u64 memory[Threads / warp_size * max_reducer_bytes / 8];
    const int warps = size() / warp_size;
    Total* const partials = reinterpret_cast<Total*>(memory) + index() * warps;
    if (member() % warp_size == 0) partials[member() / warp_size] = total;
    __syncthreads();
    total = partials[member() & (warps - 1)];
    __syncthreads();
    merge_in_warp(total, warps);
  }
};

/// Members lie along y, and their number is a power of two.
struct ColumnTeam {
  static AFX_INLINE int size() { return blockDim.y; }
  static AFX_INLINE int member() { return threadIdx.y; }
  static AFX_INLINE int per_block() { return blockDim.x; }
  static AFX_INLINE int index() { return threadIdx.x; }

  template <int Threads> static AFX_INLINE void* memory() {
    __shared__ u64 words[Threads * max_reducer_bytes / 8];
    return words;
  }

  template <int Threads, class Total> static AFX_INLINE void merge(Total& total) {
    if (size() == 1) return;
    Total* const partials = static_cast<Total*>(memory<Threads>()) + index();
    partials[member() * per_block()] = total;
    __syncthreads();
    for (int gap = size() / 2; gap > 0; gap /= 2) {
      if (member() < gap) {
        total.merge(partials[(member() + gap) * per_block()]);
        partials[member() * per_block()] = total;
      }
      __syncthreads();
    }
    total = partials[0];
    __syncthreads();
  }
};

} // namespace afx::prelude
