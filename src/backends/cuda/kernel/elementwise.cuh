#pragma once

// The loops around a kernel that has no inner scope.

#include "backends/cuda/kernel/units.cuh"

namespace afx::prelude {

template <class K, class Block> struct ElementwiseSchedule {
  AFX_USING_UNITS(Units<K, Block>);

  static AFX_INLINE void map(const Args& a, GridPlace place) {
    Held held;
    Totals totals;
    OuterBatch batch;
    const Index first = static_cast<Index>(place.column) * (K::threads * K::unroll) + threadIdx.x;
    batch.load(a, At{}, first, K::threads, static_cast<Index>(a.space.outer_units));
    batch.run(Pass<0>{}, a, held, totals);
    if (place.column == 0) Base::run_tail(Pass<0>{}, a, threadIdx.x, K::threads, held, totals);
  }

  /// In elements. A store that covers only part of a 32-byte sector makes the GPU fetch the rest.
  template <class T> static AFX_INLINE int distance_to_alignment(const T* address) {
    if constexpr (K::tile_overhang == 0) return 0;
    else
      return (0U - static_cast<u32>(reinterpret_cast<u64>(address))) / sizeof(T) % K::tile_overhang;
  }

  /// A block has one square tile. Its threads read the staged inputs down the columns, and then
  /// compute along the rows.
  static AFX_INLINE void map_staged_tile(const Args& a, GridPlace place) {
    constexpr int side = K::tile_rows;
    constexpr int step = K::threads / side;
    constexpr int last = K::outer_rank - 1;
    __shared__ typename K::Tiles tiles;
    At corner;
    Base::Outer::locate(a, static_cast<Index>(place.column) * (side * side), corner);
    const auto room = [&](int axis) {
      return static_cast<int>(min(static_cast<Index>(a.space.extent[axis]) - corner.i[axis],
                                  Index{side + K::tile_overhang}));
    };
    const auto point = [&](int row, int column) {
      At at = corner;
      at.i[last - 1] += row;
      at.i[last] += column;
      return at;
    };
    const int x = threadIdx.x % side;
    const int y = threadIdx.x / side;
    AFX_UNROLL
    for (int k = 0; k < side + K::tile_overhang;
         k += step) // Past the edge it reads again: a branch would make each load wait.
      tiles.load(a, point(min(x, room(last - 1) - 1), min(y + k, room(last) - 1)), x, y + k);
    __syncthreads();

    Held held;
    Totals totals;
    const int rows = min(room(last - 1), side);
    // A row that starts late leaves its first few columns to the tile before it, if there is one.
    const int start = K::tile_overhang > 0 && corner.i[last] == 0 ? x - side : x;
#pragma unroll 1
    for (int across = start; across <= x; across += side) {
#pragma unroll 1
      for (int first = y; first < rows; first += step * K::unroll) {
        OuterBatch batch;
        AFX_UNROLL
        for (int s = 0; s < K::unroll; ++s) {
          const int row = first + s * step;
          const int column = across + distance_to_alignment(K::output(a, point(row, 0)));
          batch.at[s] = point(row, column);
          batch.live[s] = row < rows && column >= 0 && column < room(last);
          if (!batch.live[s]) continue;
          batch.in[s].load(a, batch.at[s]);
          batch.in[s].load(tiles, row, column);
        }
        batch.run(Pass<0>{}, a, held, totals);
      }
    }
  }

  static AFX_INLINE void run(const Args& a, GridPlace place) {
    if constexpr (K::has_frame)
      a.frame.copy_interleaved(i64{place.column} * K::threads + threadIdx.x,
                               i64{place.columns} * K::threads);
    if constexpr (K::stages_tiles) map_staged_tile(a, place);
    else map(a, place);
  }
};

} // namespace afx::prelude
