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

  /// Gives every member the whole thread group's total.
  template <int Threads, class Total> static AFX_INLINE void merge(Total& total) {
    const auto only_total = [&](auto merge) { merge(total); };
    merge_in_warp(only_total, min(size(), warp_size));
    if (size() <= warp_size) return;

    __shared__ u64 memory[Threads / warp_size * max_reducer_bytes / 8];
    const int warps = size() / warp_size;
    Total* const partials = reinterpret_cast<Total*>(memory) + index() * warps;
    if (member() % warp_size == 0) partials[member() / warp_size] = total;
    __syncthreads();
    total = partials[member() & (warps - 1)];
    __syncthreads();
    merge_in_warp(only_total, warps);
  }

  template <int Threads, class Total> static AFX_INLINE void merge_lanes(Pack<Total, 1>& totals) {
    merge<Threads>(totals[0]);
  }
};

using RowGroup = RowGroupOf<LaunchedBlock>;

/// The running totals of a row. Its thread group is one thread, or a warp of which the first
/// `at.count` members are still inside the row.
///
/// It is Sklansky's scan: each half of a group takes in the last total of the half before it. A
/// total is thus made by the very steps that made the one before it, but for its own term, so a
/// term of zero changes nothing and a positive one lowers nothing.
template <class Total, class At, class T, int W>
AFX_INLINE void scan_lanes(Total& total, const At& at, Pack<T, W>& result, const Pack<T, W>& x) {
  Total through[W];
  AFX_LANES(W) {
    if (l > 0) through[l] = through[l - 1];
    through[l].take(x[l]);
  }
  const bool is_shared = RowGroup::size() > 1;
  const auto last_of = [&](int member) {
    const u32 members = ~0U >> (warp_size - at.count);
    return by_word(through[W - 1],
                   [&](u32 word, int) { return __shfl_sync(members, word, member); });
  };
  if (is_shared) {
    AFX_UNROLL
    for (int half = 1; half < warp_size; half *= 2) {
      const Total earlier = last_of(max((RowGroup::member() & -half) - 1, 0));
      if (RowGroup::member() & half) AFX_LANES(W) through[l].merge(earlier);
    }
  }
  AFX_LANES(W) {
    through[l].merge(total);
    result[l] = through[l].result();
  }
  total = is_shared ? last_of(at.count - 1) : through[W - 1];
}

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
