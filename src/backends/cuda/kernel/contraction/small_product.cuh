#pragma once

// The loops around a contraction that stores one small product. A block owns a tile of the result.
// Its thread groups share out the sum, so that the product still fills the device, and each thread
// of a thread group has 4 by 4 results.

#include "backends/cuda/kernel/contraction/block.cuh"

namespace afx::prelude {

template <class K> struct SmallProductSchedule {
  using Args = typename K::Args;
  using At = typename K::At;
  using Index = typename K::Index;
  using T = typename K::Element;
  using Product = typename K::Product0;

  static constexpr int rows = K::rows;
  static constexpr int columns = K::columns;
  struct Left : Product::Left {
    static constexpr int axis = K::row_axis, width = rows;
  };
  struct Right : Product::Right {
    static constexpr int axis = K::column_axis, width = columns;
  };

  static constexpr int group_size = rows * columns / 16;
  static constexpr int groups = K::threads / group_size;
  /// The steps of the sum that shared memory holds at once.
  static constexpr int depth = (rows + columns <= 64 ? 512 : 256) / sizeof(T);

  struct alignas(16) Four {
    T at[4];
  };

  /// The padding spreads a column over the banks.
  template <class Factor> using Panel = Four[depth][Factor::width / 4 + 1];

  /// A thread's share of the next panel, which is on its way while the last is multiplied.
  template <class Factor> struct Share {
    static constexpr int width = Factor::width;
    static constexpr int count = width * depth / K::threads;
    Pack<T, 1> elements[count];

    /// Neighbouring threads read neighbouring addresses, at least a sector of them.
    template <class Visit> static AFX_INLINE void for_each(Visit visit) {
      AFX_UNROLL
      for (int e = 0; e < count; ++e) {
        const u32 place = threadIdx.x + e * K::threads;
        if constexpr (Factor::runs_along_sum)
          visit(e, place / 8 % width, place % 8 + place / (8 * width) * 8);
        else visit(e, place % width, place / width);
      }
    }

    /// Past an edge it reads the edge again, to no effect.
    AFX_INLINE void fetch(const Args& a, const At& corner) {
      for_each([&](int e, int across, int step) {
        Factor::load(a, moved(a, moved(a, corner, Factor::axis, across), Product::axis, step),
                     elements[e]);
      });
    }

    AFX_INLINE void put(Panel<Factor>& panel) const {
      for_each([&](int e, int across, int step) {
        panel[step][across / 4].at[across % 4] = elements[e][0];
      });
    }
  };

  union Memory {
    struct {
      Panel<Left> left;
      Panel<Right> right;
    } panels;
    Four sums[groups][rows][columns / 4];
  };

  /// Leaves each thread group's sums in shared memory.
  static AFX_INLINE void multiply(const Args& a, At corner, Memory& memory) {
    const int group = threadIdx.x / group_size;
    const int row = threadIdx.x % group_size / (columns / 4);
    const int column = threadIdx.x % (columns / 4);
    Four sums[4] = {};
    Share<Left> left;
    Share<Right> right;
    left.fetch(a, corner);
    right.fetch(a, corner);
#pragma unroll 1
    for (auto rest = static_cast<Index>(a.space.extent[Product::axis]); rest > 0; rest -= depth) {
      left.put(memory.panels.left);
      right.put(memory.panels.right);
      __syncthreads();
      corner.i[Product::axis] += depth;
      if (rest > depth) {
        left.fetch(a, corner);
        right.fetch(a, corner);
      }
      const auto steps = static_cast<int>(min(rest, Index{depth}));
#pragma unroll 4
      for (int step = group; step < steps; step += groups) {
        const Four x = memory.panels.left[step][row];
        const Four y = memory.panels.right[step][column];
        AFX_UNROLL
        for (int e = 0; e < 16; ++e)
          sums[e / 4].at[e % 4] = ::fma(x.at[e / 4], y.at[e % 4], sums[e / 4].at[e % 4]);
      }
      __syncthreads();
    }
    AFX_UNROLL
    for (int i = 0; i < 4; ++i) memory.sums[group][4 * row + i][column] = sums[i];
    __syncthreads();
  }

  static AFX_INLINE void run(const Args& a) {
    __shared__ Memory memory;
    const At corner = BlockPlace<K>(a).corner;
    multiply(a, corner, memory);

#pragma unroll 2
    for (int place = threadIdx.x; place < rows * columns; place += K::threads) {
      const int row = place / columns;
      const int column = place % columns;
      At at = corner;
      if ((at.i[Left::axis] += row) >= a.space.extent[Left::axis] ||
          (at.i[Right::axis] += column) >= a.space.extent[Right::axis])
        continue;
      typename K::template Lanes<1> x{};
      AFX_UNROLL
      for (int group = 0; group < groups; ++group)
        x.products[0][0] += memory.sums[group][row][column / 4].at[column % 4];
      K::template terms<Visibility::shown, 1>(a, at, {}, x, 0);
      K::template store<1>(a, at, x.result, 0);
    }
  }
};

} // namespace afx::prelude
