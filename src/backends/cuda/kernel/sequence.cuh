#pragma once

// A sequence S on the GPU. Its blocks stand in for those of its parts.

#include "backends/cuda/kernel/schedule.cuh"
#include "prelude/sequence.hpp"

namespace afx::prelude {

/// Independent parts. Each row of the grid has the next share of every part's blocks, so that the
/// parts pass over their common inputs together. The number of rows is a power of two.
struct PartsSideBySide {
  const u64* words;
  u32 block; ///< In its row, counted from the next part's first.

  static AFX_INLINE u32 share_of(const PartShape& part) {
    return (static_cast<u32>(part.grid_x) + gridDim.y - 1) >> (__ffs(gridDim.y) - 1);
  }

  /// So many parts of one kernel, from a word on.
  template <class K, int First, int Count> AFX_INLINE void run() {
    const auto* parts = reinterpret_cast<const Part<K>*>(words + First);
    int i = 0;
#pragma unroll 1
    for (; i < Count && block >= share_of(parts[i]); ++i) block -= share_of(parts[i]);
    if (i == Count) return;
    const Part<K>& part = parts[Count == 1 ? 0 : i];
    const u32 column = blockIdx.y * share_of(part) + block;
    const auto columns = static_cast<u32>(part.grid_x);
    if (column < columns) Schedule<K>::run(part.args, {column, 0, columns, 1});
    block = ~0U;
  }
};

/// The parts of a loop. Each block keeps the current iteration's words in shared memory.
template <class S> class PartsInTurn {
public:
  AFX_INLINE explicit PartsInTurn(const SequenceHead& head) : head_(head) {}

  /// There are several only if they have no thread groups.
  template <class K, int First, int Count> AFX_INLINE void run() {
#pragma unroll 1
    for (int i = 0; i < Count; ++i) run_part<K, BlockOf<K, First>>((&part<K, First>())[i].args);
  }

  template <class K, class Block> AFX_INLINE void run_part(const typename K::Args& a) {
    const u32 per_block = K::inner_rank == 0 ? S::threads * K::unroll : Block::groups() * K::rows;
    const auto columns =
        max((static_cast<u32>(a.space.outer_units) + per_block - 1) / per_block, 1U);
    const u32 splits = K::inner_rank == 0 ? 1 : static_cast<u32>(a.space.splits);
    // Parts that do not wait for each other start on different blocks.
#pragma unroll 1
    for (; next_ < columns * splits; next_ += is_solo() ? 1 : gridDim.x)
      Schedule<K, Block>::run(
          a, splits == 1 ? GridPlace{next_, 0, columns, 1}
                         : GridPlace{next_ % columns, next_ / columns, columns, splits});
    next_ = head_.barrier == Barrier::none ? blockIdx.x : next_ - columns * splits;
  }

  AFX_INLINE void wait() {
    if (head_.barrier == Barrier::none) return;
    __syncthreads();
    if (head_.barrier != Barrier::block && (solo_ & 3) != 3) wait_for_other_blocks();
    start_phase(solo_ >> 1);
  }

  AFX_INLINE void run_loop() {
    const LoopTable<S::words> table{head_};
    for (int i = threadIdx.x; i < S::words; i += S::threads) words()[i] = table.first()[i];
    const bool has_word = threadIdx.x < head_.varying;
    const u32 position = has_word ? table.positions()[threadIdx.x] : 0;
    __syncthreads();
#pragma unroll 1
    for (int iteration = 0;; ++iteration) {
      const bool is_last = iteration + 1 == head_.iterations;
      const u64 word = has_word && !is_last ? table.after(iteration)[threadIdx.x] : 0;
      start_phase(head_.solo_phases);
      S::run(*this);
      if (is_last) return;
      __syncthreads();
      if (has_word) words()[position] = word;
      for (int v = threadIdx.x + S::threads; v < head_.varying; v += S::threads)
        words()[table.positions()[v]] = table.after(iteration)[v];
      if (head_.barrier > Barrier::block) wait_for_other_blocks();
      else __syncthreads();
    }
  }

private:
  AFX_INLINE bool is_solo() const { return (solo_ & 1) != 0; }
  AFX_INLINE void start_phase(u64 solo) {
    constexpr u32 never = 1U << 31;
    solo_ = solo;
    next_ = is_solo() && blockIdx.x > 0 ? never : blockIdx.x;
  }

  static AFX_INLINE u64* words() {
    __shared__ u64 memory[S::words];
    return memory;
  }
  template <class K, int First> static AFX_INLINE const Part<K>& part() {
    return *reinterpret_cast<const Part<K>*>(words() + First);
  }

  /// A part's thread groups have the size that they would have in a launch of its own, so it adds
  /// in the same order. A block holds as many of them as it has threads for.
  template <class K, int First> struct BlockOf {
    static AFX_INLINE u32 group() {
      return static_cast<u32>(K::lanes_are_inner ? part<K, First>().block_x
                                                 : part<K, First>().block_y);
    }
    static AFX_INLINE u32 groups() { return S::threads >> (__ffs(group()) - 1); }
    static AFX_INLINE u32 width() { return K::lanes_are_inner ? group() : groups(); }
    static AFX_INLINE u32 height() { return K::lanes_are_inner ? groups() : group(); }
    static AFX_INLINE u32 x() { return threadIdx.x & (width() - 1); }
    static AFX_INLINE u32 y() { return threadIdx.x >> (__ffs(width()) - 1); }
  };

  /// For a block whose own threads have all arrived.
  AFX_INLINE void wait_for_other_blocks() {
#if __CUDA_ARCH__ >= 900
    if (head_.barrier == Barrier::cluster) {
      asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
      return;
    }
#endif
    arrivals_ += gridDim.x;
    if (threadIdx.x == 0) {
      asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(head_.table) : "memory");
      for (u32 seen = 0; seen < arrivals_;)
        asm volatile("ld.acquire.gpu.u32 %0, [%1];" : "=r"(seen) : "l"(head_.table) : "memory");
    }
    __syncthreads();
  }

  const SequenceHead& head_;
  u64 solo_ = 0;     ///< The head's bits, from that of this phase on.
  u32 next_ = 0;     ///< Of the next part's blocks, the first that this one stands in for.
  u32 arrivals_ = 0; ///< That the grid's counter will have seen, once this barrier opens.
};

template <class S> struct SequenceArgs : SequenceHead {
  u64 words[S::repeats ? 1 : S::words];
};

template <class S> AFX_INLINE void run_sequence(const SequenceArgs<S>& args) {
  if constexpr (S::repeats) { // It is launched only once the work before it has ended.
    PartsInTurn<S>(args).run_loop();
  } else {
    await_earlier_work();
    PartsSideBySide parts{args.words, blockIdx.x};
    S::run(parts);
  }
}

} // namespace afx::prelude

#define AFX_SEQUENCE(S)                                                                            \
  extern "C" __global__ void __launch_bounds__(S::threads, S::resident_blocks)                     \
      afx_kernel(const __grid_constant__ SequenceArgs<S> args) {                                   \
    run_sequence<S>(args);                                                                         \
  }
