#pragma once

// A warp's 16 rows by 64 columns, spread over its threads as tensor cores have them, and the
// products that ordinary arithmetic makes there. Those are for doubles, for the shortest sums, for
// GPUs without tensor cores, and for results that the tensor cores may have got wrong.

#include "backends/cuda/kernel/thread_group.cuh"

namespace afx::prelude {

/// A thread has two rows, which it shares with its three neighbours. Of each it has 16 lanes: two
/// neighbouring columns in every eight.
template <class T> struct Tile : Pack<T, 32> {
  static constexpr int lanes = 16;

  AFX_INLINE T& at(int row, int l) { return (*this)[l / 2 * 4 + 2 * row + l % 2]; }

  /// Counted from the block's first.
  static AFX_INLINE int row_of(int row) {
    return threadIdx.x / warp_size * 16 + threadIdx.x % warp_size / 4 + 8 * row;
  }
  static AFX_INLINE int column_of(int l, int member = threadIdx.x % 4) {
    return l / 2 * 8 + 2 * member + l % 2;
  }
};

/// A point moved along an axis, but no further than to the last index.
template <class Args, class At> AFX_INLINE At moved(const Args& a, At at, int axis, int steps) {
  using Index = decltype(+at.i[0]);
  at.i[axis] = min(at.i[axis] + steps, static_cast<Index>(a.space.extent[axis]) - 1);
  return at;
}

template <class Factor, class T, class Args, class At>
AFX_INLINE T element(const Args& a, const At& at) {
  Pack<T, 1> x;
  Factor::load(a, at, x);
  return x[0];
}

/// The part of a product from the step at `corner` to the one before `end`.
template <class K, class Product, class T>
AFX_INLINE Tile<T> partial_product(const typename K::Args& a, typename K::At corner, i64 end) {
  Tile<T> tile = {};
#pragma unroll 1
  for (auto& k = corner.i[Product::axis]; k < end; ++k) {
    T left[2];
    AFX_UNROLL
    for (int row = 0; row < 2; ++row)
      left[row] =
          element<typename Product::Left, T>(a, moved(a, corner, K::row_axis, tile.row_of(row)));
    AFX_UNROLL
    for (int l = 0; l < tile.lanes; ++l) {
      const T right = element<typename Product::Right, T>(
          a, moved(a, corner, K::column_axis, tile.column_of(l)));
      AFX_UNROLL
      for (int row = 0; row < 2; ++row) tile.at(row, l) = fma(left[row], right, tile.at(row, l));
    }
  }
  return tile;
}

/// `corner` is the block's first row and the tile's first column.
template <class K, class Product, class T>
AFX_INLINE void multiply_plainly(const typename K::Args& a, typename K::At corner, Tile<T>& tile) {
  constexpr int longest_chain = 64; // It bounds the rounding error.
  const i64 depth = a.space.extent[Product::axis];
  tile = {};
#pragma unroll 1
  for (auto& k = corner.i[Product::axis]; k < depth; k += longest_chain) {
    const Tile<T> part =
        partial_product<K, Product, T>(a, corner, minimum<i64>(k + longest_chain, depth));
    AFX_UNROLL
    for (int e = 0; e < 32; ++e) tile[e] += part[e];
  }
}

/// Computes again those elements of a product of split floats that are not finite. Each is judged
/// by itself, so its bits do not depend on the tile that it is in.
template <class K, class Product>
AFX_INLINE void repair(const typename K::Args& a, const typename K::At& corner, Tile<float>& tile) {
  if (__builtin_expect(isfinite(fold<Adding, 0, 32>(tile)), true)) return;
  u32 doubtful = 0;
  AFX_UNROLL
  for (int e = 0; e < 32; ++e) doubtful |= u32{!isfinite(tile[e])} << e;
  for (; doubtful != 0; doubtful &= doubtful - 1) {
    const int own = __ffs(doubtful) - 1;
    auto at = moved(a, moved(a, corner, K::row_axis, tile.row_of(own / 2 % 2)), K::column_axis,
                    tile.column_of(own / 4 * 2 + own % 2));
    float sum = 0;
#pragma unroll 1
    for (auto& k = at.i[Product::axis]; k < a.space.extent[Product::axis] && !isnan(sum); ++k)
      sum = fma(element<typename Product::Left, float>(a, at),
                element<typename Product::Right, float>(a, at), sum);
    AFX_UNROLL
    for (int e = 0; e < 32; ++e) tile[e] = e == own ? sum : tile[e];
  }
}

/// Adds a tile of weights, times their rows of the right factor, to the tiles of a weighted sum.
template <class K, class Weighted, class T>
AFX_INLINE void add_plainly(const typename K::Args& a, const typename K::At& corner,
                            Tile<T> weights, Tile<T>* sums) {
#pragma unroll 1
  for (int lane = 0; lane < weights.lanes; ++lane) {
#pragma unroll 1
    for (int member = 0; member < 4; ++member) {
      auto at = corner;
      at.i[K::column_axis] += weights.column_of(lane, member);
      if (at.i[K::column_axis] >= a.space.extent[K::column_axis]) break;
      const T weight[2] = {__shfl_sync(~0U, weights.at(0, 0), member, 4),
                           __shfl_sync(~0U, weights.at(1, 0), member, 4)};
      AFX_UNROLL
      for (int l = 0; l < Weighted::width / 4; ++l) {
        const T right = element<typename Weighted::Right, T>(
            a, moved(a, at, Weighted::axis, weights.column_of(l)));
        AFX_UNROLL
        for (int row = 0; row < 2; ++row) {
          T& sum = sums[l / weights.lanes].at(row, l % weights.lanes);
          sum = fma(weight[row], right, sum);
        }
      }
    }
    // A loop cannot index registers, so the next lane moves to the front.
    AFX_UNROLL
    for (int l = 1; l < weights.lanes; ++l) {
      weights.at(0, l - 1) = weights.at(0, l);
      weights.at(1, l - 1) = weights.at(1, l);
    }
  }
}

} // namespace afx::prelude
