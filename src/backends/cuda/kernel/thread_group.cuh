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

/// The threads of a block as it was launched. The parts of a loop arrange them in their own ways.
struct LaunchedBlock {
  static AFX_INLINE u32 width() { return blockDim.x; }
  static AFX_INLINE u32 height() { return blockDim.y; }
  static AFX_INLINE u32 x() { return threadIdx.x; }
  static AFX_INLINE u32 y() { return threadIdx.y; }
};

/// Members lie along x, and their number is a power of two.
template <class Block> struct RowGroupOf {
  static AFX_INLINE int size() { return Block::width(); }
  static AFX_INLINE int member() { return Block::x(); }
  static AFX_INLINE int per_block() { return Block::height(); }
  static AFX_INLINE int index() { return Block::y(); }

  /// Merges across `width` neighbouring threads each total that `for_each` hands to its argument.
  template <class ForEach> static AFX_INLINE void merge_in_warp(ForEach for_each, int width) {
    if (width == 1) return;
#pragma unroll 1
    for (int gap = width / 2; gap > 0; gap /= 2)
      for_each([&](auto& total) {
        total.merge(
            by_word(total, [&](u32 word, int) { return __shfl_down_sync(~0U, word, gap); }));
      });
    for_each([&](auto& total) {
      total = by_word(total, [&](u32 word, int) { return __shfl_sync(~0U, word, 0, width); });
    });
  }

  /// Likewise across the thread group, of which every member gets the results.
  template <int Threads, class ForEach> static AFX_INLINE void merge(ForEach for_each) {
    merge_in_warp(for_each, min(size(), warp_size));
    if (size() <= warp_size) return;

    const int warps = size() / warp_size;
    for_each([&](auto& total) { exchange<Threads>(total, warps); });
    merge_in_warp(for_each, warps);
  }

private:
  /// Gives neighbouring threads the totals of the thread group's warps.
  template <int Threads, class Total> static AFX_INLINE void exchange(Total& total, int warps) {
    __shared__ u64 memory[Threads / warp_size * max_reducer_bytes / 8];
    Total* const partials = reinterpret_cast<Total*>(memory) + index() * warps;
    if (member() % warp_size == 0) partials[member() / warp_size] = total;
    __syncthreads();
    total = partials[member() & (warps - 1)];
    __syncthreads();
  }
};

using RowGroup = RowGroupOf<LaunchedBlock>;

template <int Threads> AFX_INLINE void* memory_for_columns() {
  __shared__ u64 words[Threads * max_reducer_bytes / 8];
  return words;
}

/// Members lie along y, and their number is a power of two.
template <class Block> struct ColumnGroupOf {
  static AFX_INLINE int size() { return Block::height(); }
  static AFX_INLINE int member() { return Block::y(); }
  static AFX_INLINE int per_block() { return Block::width(); }
  static AFX_INLINE int index() { return Block::x(); }

  template <int Threads, class Total> static AFX_INLINE void merge(Total& total) {
    if (size() == 1) return;
    Total* const partials = static_cast<Total*>(memory_for_columns<Threads>()) + index();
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

  template <class Total, int W> struct Together : Pack<Total, W> {
    AFX_INLINE void merge(const Together& other) { AFX_LANES(W)(*this)[l].merge(other[l]); }
  };

  /// Lanes that fit in shared memory together also share their barriers.
  template <int Threads, class Total, int W>
  static AFX_INLINE void merge_lanes(Pack<Total, W>& totals) {
    if constexpr (sizeof totals <= max_reducer_bytes) {
      Together<Total, W> together{totals};
      merge<Threads>(together);
      totals = together;
    } else {
      AFX_LANES(W) merge<Threads>(totals[l]);
    }
  }
};

using ColumnGroup = ColumnGroupOf<LaunchedBlock>;

} // namespace afx::prelude
