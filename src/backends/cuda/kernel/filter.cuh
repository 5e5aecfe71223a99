#pragma once

// The loops around a filter, whose signal, K::Left, and taps, K::Right, are computed as they are
// loaded. A block puts a tile of the signal in shared memory, with its margin. Each thread then
// sums results that lie one below another, so that an element that it reads serves several.

#include "backends/cuda/kernel/lanes.cuh"

namespace afx::prelude {

template <class K> struct FilterSchedule {
  using Args = typename K::Args;
  using At = typename K::At;
  using Index = typename K::Index;
  using T = typename K::Element;
  using Down = typename K::Down;
  using Across = typename K::Across;

  static constexpr int last = K::outer_rank - 1;
  static constexpr int height = Down::results + Down::taps - 1;
  static constexpr int width = Across::results + Across::taps - 1;
  /// A thread has `runs` runs of `depth` results. Only a flat tile needs several.
  static constexpr int share = Down::results * Across::results / K::threads;
  static constexpr int depth = share < Down::results ? share : Down::results;
  static constexpr int runs = share / depth;

  struct Memory {
    T signal[height][width];
    T taps[Across::taps][Down::taps];
  };

  static AFX_INLINE Index extent(const Args& a, int axis) {
    return axis < 0 ? 1 : static_cast<Index>(a.space.extent[axis]);
  }

  static AFX_INLINE At corner_of_tile(const Args& a) {
    At at{};
    u32 rest = blockIdx.x;
    AFX_UNROLL
    for (int axis = last; axis >= 0; --axis) {
      const int size = axis == last ? Across::results : axis == last - 1 ? Down::results : 1;
      const auto tiles = static_cast<u32>((a.space.extent[axis] + size - 1) / size);
      at.i[axis] = static_cast<Index>(rest % tiles) * size;
      rest /= tiles;
    }
    return at;
  }

  /// The signal's end is seen only by the last result's later taps. Past it, the end is read again.
  template <class Slide, int Axis>
  static AFX_INLINE void advance(const Args& a, At& at, int steps) {
    if constexpr (Axis >= 0) {
      const auto taken = static_cast<int>(min(Index{steps}, extent(a, Axis) - 1 - at.i[Axis]));
      at.i[Axis] += taken;
      if constexpr (Slide::taps > 1) at.i[Slide::axis] = min(steps - taken, Slide::taps - 1);
    }
  }

  /// A thread's share of some columns of the tile. All of it is on its way before any is used.
  template <int First, int Width> struct Band {
    static constexpr int count = (height * Width + K::threads - 1) / K::threads;
    Pack<T, 1> elements[count];

    // Written so that the compiler sees when the column is the same for all.
    static AFX_INLINE u32 place(int e) { return threadIdx.x + e * K::threads % Width; }
    static AFX_INLINE int row(int e) { return place(e) / Width + e * K::threads / Width; }
    static AFX_INLINE int column(int e) { return First + place(e) % Width; }
    static AFX_INLINE bool is_whole(int e) { return (e + 1) * K::threads <= height * Width; }

    AFX_INLINE void fetch(const Args& a, const At& corner) {
      AFX_UNROLL
      for (int e = 0; e < count; ++e) {
        At at = corner;
        advance<Down, last - 1>(a, at, is_whole(e) ? row(e) : min(row(e), height - 1));
        advance<Across, last>(a, at, column(e));
        K::Left::load(a, at, elements[e]);
      }
    }

    AFX_INLINE void put(Memory& memory) const {
      AFX_UNROLL
      for (int e = 0; e < count; ++e)
        if (is_whole(e) || row(e) < height) memory.signal[row(e)][column(e)] = elements[e][0];
    }
  };

  /// With the margin apart, a thread stays in one column, and works out its address once.
  /// Returns whether all the taps are finite.
  static AFX_INLINE bool fill(const Args& a, const At& corner, Memory& memory) {
    Band<0, Across::results> body;
    body.fetch(a, corner);
    if constexpr (Across::taps > 1) {
      Band<Across::results, Across::taps - 1> margin;
      margin.fetch(a, corner);
      margin.put(memory);
    }
    bool are_finite = true;
#pragma unroll 1
    for (u32 place = threadIdx.x; place < Down::taps * Across::taps; place += K::threads) {
      At at = corner;
      if constexpr (Down::taps > 1) at.i[Down::axis] = place / Across::taps;
      if constexpr (Across::taps > 1) at.i[Across::axis] = place % Across::taps;
      Pack<T, 1> tap;
      K::Right::load(a, at, tap);
      memory.taps[place % Across::taps][place / Across::taps] = tap[0];
      are_finite = are_finite && isfinite(tap[0]);
    }
    body.put(memory);
    return __syncthreads_and(are_finite);
  }

  static AFX_INLINE int row_of(int run) {
    return (threadIdx.x + run * K::threads) / Across::results * depth;
  }
  static AFX_INLINE int column_of(int run) {
    return (threadIdx.x + run * K::threads) % Across::results;
  }

  static AFX_INLINE void finish(const Args& a, At at, int row, int column, T sum) {
    if (column >= extent(a, last) - at.i[last]) return;
    at.i[last] += column;
    if constexpr (last > 0) {
      if (row >= extent(a, last - 1) - at.i[last - 1]) return;
      at.i[last - 1] += row;
    } else if (row > 0) {
      return;
    }
    finish_sum<K>(a, at, sum);
  }

  /// For taps that would turn the padding into NaN.
  static AFX_INLINE void run_around_padding(const Args& a, const At& corner, const Memory& memory) {
#pragma unroll 1
    for (int e = 0; e < share; ++e) {
      const int row = row_of(e / depth) + e % depth;
      const int column = column_of(e / depth);
      T sum = 0;
#pragma unroll 1
      for (int tap = 0; tap < Down::taps * Across::taps; ++tap) {
        const int down = tap / Across::taps;
        const int across = tap % Across::taps;
        sum +=
            multiply_padded(memory.signal[row + down][column + across], memory.taps[across][down]);
      }
      finish(a, corner, row, column, sum);
    }
  }

  static AFX_INLINE void run(const Args& a) {
    __shared__ Memory memory;
    const At corner = corner_of_tile(a);
    if (!fill(a, corner, memory) && K::is_padded) return run_around_padding(a, corner, memory);

    T sums[runs][depth] = {};
#pragma unroll(Down::taps* Across::taps <= 32 ? Across::taps : 1)
    for (int across = 0; across < Across::taps; ++across) {
      T taps[Down::taps];
      AFX_UNROLL
      for (int down = 0; down < Down::taps; ++down) taps[down] = memory.taps[across][down];
      AFX_UNROLL
      for (int run = 0; run < runs; ++run) {
        AFX_UNROLL
        for (int row = 0; row < depth + Down::taps - 1; ++row) {
          const T x = memory.signal[row_of(run) + row][column_of(run) + across];
          AFX_UNROLL
          for (int i = 0; i < depth; ++i)
            if (row >= i && row - i < Down::taps)
              sums[run][i] = ::fma(x, taps[row - i], sums[run][i]);
        }
      }
    }

    AFX_UNROLL
    for (int e = 0; e < share; ++e)
      finish(a, corner, row_of(e / depth) + e % depth, column_of(e / depth),
             sums[e / depth][e % depth]);
  }
};

} // namespace afx::prelude
