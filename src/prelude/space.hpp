#pragma once

// A kernel's iteration space. Its outer axes index the results of the reductions, which run over
// its inner axes. Each set of axes is cut into numbered units: a point, or a run of lanes.

#include "prelude/types.hpp"

namespace afx::prelude {

/// The lanes of a CPU kernel.
constexpr int run_length = 256;

/// A CPU kernel, which runs a range of its outer units.
using Entry = void (*)(const void* words, i64 first, i64 last, i64 split);
/// Passed as the split, asks for the splits to be merged.
constexpr i64 merge_splits = -1;

/// The first words of every kernel's arguments.
struct Geometry {
  void* scratch; ///< For the partial results of a split reduction.
  u32* tickets;  ///< Zeroed counters, by which a GPU finds the last split to finish.
  i64 outer_units;
  i64 inner_units;
  i64 splits;
};

/// `count` runs of `width` elements, the first at `offset` and each `pitch` after the one before.
struct Slab {
  i64 offset;
  i64 width;
  i64 count;
  i64 pitch;
};

/// What a kernel that writes part of a new array copies into the rest of it, from the old one.
template <class T, int Slabs> struct Frame {
  T* to;
  const T* from;
  Slab slabs[Slabs];

  /// Copies a share of each slab: parts [first, last) of so many.
  AFX_INLINE void copy_share(i64 first, i64 last, i64 parts) const {
    for (const Slab& slab : slabs) {
      const i64 elements = slab.width * slab.count;
      const i64 each = (elements + parts - 1) / parts;
      const i64 end = last * each < elements ? last * each : elements;
      i64 row = first * each / slab.width;
      for (i64 i = first * each; i < end; ++row) {
        const i64 shift = slab.offset + row * (slab.pitch - slab.width);
        const i64 stop = (row + 1) * slab.width < end ? (row + 1) * slab.width : end;
        for (; i < stop; ++i) to[shift + i] = from[shift + i];
      }
    }
  }

  /// Copies every `step`th element of each slab.
  AFX_INLINE void copy_interleaved(i64 first, i64 step) const {
    for (const Slab& slab : slabs)
      for (i64 i = first; i < slab.width * slab.count; i += step) {
        const i64 at =
            slab.offset + i + (slab.count == 1 ? 0 : i / slab.width * (slab.pitch - slab.width));
        to[at] = from[at];
      }
  }
};

/// The array that a stencil steps forward in time. The kernel's space is the box that changes.
template <class T> struct StencilGrid {
  T* to;
  const T* from;
  i64 rows;
  i64 columns;
  i64 first_row; ///< Of the box.
  i64 first_column;
  i64 rows_each; ///< That one warp writes.
  i64 steps;
};

/// Divides numbers below 2^31 with a multiplication (Granlund and Montgomery, 1994).
struct Divisor {
  u32 multiplier;
  u32 shift;
};

template <int Rank> struct Space : Geometry {
  i64 extent[Rank];
  Divisor divisor[Rank]; ///< For the steps along each axis: its tiles, or else its extent.

  /// Takes the position along `axis`, which has `steps` steps, off a row-major number.
  template <class Index> AFX_INLINE Index peel(Index& number, int axis, Index steps) const {
    const Index whole = number;
    if constexpr (sizeof(Index) == 4) {
      const auto n = static_cast<u32>(whole);
      number =
          (static_cast<u32>(u64{n} * divisor[axis].multiplier >> 32) + n) >> divisor[axis].shift;
    } else {
      number /= steps;
    }
    return whole - number * steps;
  }
};

/// The steps that a sum of `where(first + step < end, x, filler)` needs.
AFX_INLINE i64 ragged_end(i64 steps, i64 first, i64 end, bool has_filler) {
  if (has_filler || end >= first + steps) return steps;
  return end > first ? end - first : 0;
}

template <class Index, int Rank> struct Point {
  Index i[Rank];
  int count;      ///< How many lanes are inside the space; on a GPU, how many threads of a scanning
                  ///< warp.
  u32 mask = ~0U; ///< On a GPU, the lanes that do not overlap those of another run.
};

template <int P> struct Pass {};
/// The pass of a scan that finds its totals and stores nothing.
struct Rehearsal {};

/// A schedule may wrap the states of a kernel's reductions. This leaves them as they are.
template <class State> using Itself = State;

/// Visits axes [First, First + Rank) in tiles over the last two, so that operands which run along
/// either are read in whole cache lines. A tile is `Strips` strips, each `Rows` by `Across` units.
/// With `Downwards`, neighbouring tiles share their columns rather than their rows.
template <int First, int Rank, int Lanes, int Across = 1, int Rows = 1, int Strips = 1,
          bool Downwards = false>
struct TiledWalk {
  /// False if the unit is padding.
  template <class S, class Index, int N>
  static AFX_INLINE bool locate(const S& space, Index unit, Point<Index, N>& at) {
    if constexpr (Rank > 0) {
      constexpr int last = First + Rank - 1;
      constexpr int width = Lanes * Across * Strips;
      const auto number = wrapping(unit);
      const Index row = number / Across % Rows;
      const Index column = number % Across + number / (Across * Rows) % Strips * Across;
      Index tile = number / (Across * Rows * Strips);
      bool inside = true;
      AFX_UNROLL
      for (int k = 0; k < Rank; ++k) {
        const int axis = Downwards && k < 2 ? last - 1 + k : last - k;
        const int size = axis == last ? width : (axis == last - 1 ? Rows : 1);
        const auto extent = static_cast<Index>(space.extent[axis]);
        const Index tiles = (wrapping(extent) + size - 1) / size;
        const Index within = axis == last ? column * Lanes : (axis == last - 1 ? row : 0);
        at.i[axis] = (k == Rank - 1 ? tile : space.peel(tile, axis, tiles)) * size + within;
        if (size > 1) inside = inside && at.i[axis] < extent;
      }
      if constexpr (Lanes > 1) {
        const Index left = static_cast<Index>(space.extent[last]) - at.i[last];
        at.count = left < Lanes ? static_cast<int>(left) : Lanes;
      }
      return inside;
    }
    return true;
  }
};

/// Calls `body(Pass<P>{})` for each pass in turn.
template <int Count, int P = 0, class Body> AFX_INLINE void for_each_pass(Body&& body) {
  if constexpr (P < Count) {
    body(Pass<P>{});
    for_each_pass<Count, P + 1>(body);
  }
}

} // namespace afx::prelude
