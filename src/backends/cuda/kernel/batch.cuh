#pragma once

// The loops around a batch of small products, whose factors K::Left and K::Right are computed as
// they are loaded. A block takes a few products through shared memory, so that both its loads and
// its stores follow the order of memory, whatever the sides.

#include "backends/cuda/kernel/units.cuh"

namespace afx::prelude {

template <class K> struct BatchSchedule {
  using Args = typename K::Args;
  using At = typename K::At;
  using Index = typename K::Index;
  using T = typename K::Element;

  static constexpr int row_axis = K::outer_rank - 2;
  static constexpr int rows = K::Left::width;
  static constexpr int columns = K::Right::width;
  // A thread sums 4 by 4 results, which lie this far apart.
  static constexpr int down = (rows + 3) / 4;
  static constexpr int across = (columns + 3) / 4;

  /// Rows of an odd length spread a column over the banks.
  template <class Factor> using Panels = T[K::products][Factor::width][K::depth | 1];

  union Memory {
    struct {
      Panels<typename K::Left> left;
      Panels<typename K::Right> right;
    } panels;
    T sums[K::products][rows * columns];
  };

  /// Calls `visit(step, product, element, point)` for a thread's share of the block's matrices,
  /// which have so many elements each. Products past the end of the batch repeat its last.
  template <int Elements, int Unroll, class Visit>
  static AFX_INLINE void share_out(const Args& a, Visit visit) {
    constexpr int count = K::products * Elements;
    const auto last = static_cast<Index>(a.space.outer_units) - 1;
#pragma unroll(Unroll)
    for (int step = 0; step * K::threads < count; ++step) {
      const u32 place = min(threadIdx.x + step * K::threads, count - 1U);
      At at{};
      FlatWalk<0, row_axis, 1>::locate(
          a.space,
          min(static_cast<Index>(blockIdx.x) * K::products + static_cast<Index>(place / Elements),
              last),
          at);
      visit(step, place / Elements, place % Elements, at);
    }
  }

  template <class Factor> static AFX_INLINE void fetch(const Args& a, Panels<Factor>& panels) {
    constexpr int width = Factor::width;
    share_out<width * K::depth, 16>(a, [&](int /*step*/, u32 product, u32 element, At at) {
      const u32 line = Factor::runs_along_inner ? element / K::depth : element % width;
      const u32 term = Factor::runs_along_inner ? element % K::depth : element / width;
      at.i[row_axis + Factor::axis] = line;
      at.i[K::outer_rank] = term;
      Pack<T, 1> value;
      Factor::load(a, at, value);
      panels[product][line][term] = value[0];
    });
  }

  /// Leaves the sums in the place of the factors.
  static AFX_INLINE void multiply(Memory& memory) {
    const u32 product = threadIdx.x / (down * across);
    const auto row = [](int i) { return min(threadIdx.x / across % down + i * down, rows - 1U); };
    const auto column = [](int j) { return min(threadIdx.x % across + j * across, columns - 1U); };
    T sums[16] = {};
    if (product < K::products) {
#pragma unroll 8
      for (int term = 0; term < K::depth; ++term) {
        AFX_UNROLL
        for (int e = 0; e < 16; ++e)
          sums[e] = fma(memory.panels.left[product][row(e / 4)][term],
                        memory.panels.right[product][column(e % 4)][term], sums[e]);
      }
    }
    __syncthreads();
    AFX_UNROLL
    for (int e = 0; e < 16; ++e)
      if (product < K::products && threadIdx.x / across % down + e / 4 * down < rows &&
          threadIdx.x % across + e % 4 * across < columns)
        memory.sums[product][row(e / 4) * columns + column(e % 4)] = sums[e];
  }

  static AFX_INLINE void run(const Args& a) {
    __shared__ Memory memory;
    fetch<typename K::Left>(a, memory.panels.left);
    fetch<typename K::Right>(a, memory.panels.right);
    __syncthreads();
    multiply(memory);
    __syncthreads();

    const auto left =
        static_cast<Index>(a.space.outer_units) - static_cast<Index>(blockIdx.x) * K::products;
    const auto results = static_cast<u32>(min(left, Index{K::products})) * (rows * columns);
    share_out<rows * columns, 4>(a, [&](int step, u32 product, u32 element, At at) {
      at.i[row_axis] = element / columns;
      at.i[row_axis + 1] = element % columns;
      if (threadIdx.x + step * K::threads < results)
        finish_sum<K>(a, at, memory.sums[product][element]);
    });
  }
};

} // namespace afx::prelude
