#pragma once

// A kernel's iteration space. Its outer axes index the results of the reductions, which run over
// its inner axes. Each set of axes is cut into numbered units: a point, or a run of lanes.

#include "prelude/types.hpp"

namespace afx::prelude {

/// The first words of every kernel's arguments.
struct Geometry {
  void* scratch; ///< For the partial results of a split reduction.
  u32* tickets;  ///< Zeroed counters, by which a GPU finds the last split to finish.
  i64 outer_units;
  i64 inner_units;
  i64 splits;
};

template <int Rank> struct Space : Geometry {
  i64 extent[Rank];
  u64 reciprocal[Rank]; ///< 2^64 / extent, rounded up: 32-bit division as a multiplication.
};

template <class Index, int Rank> struct Point {
  Index i[Rank];
  int count; ///< On the CPU, how many lanes are inside the space.
};

template <int P> struct Pass {};

/// Visits axes [First, First + Rank) in tiles over the last two, so that operands which run along
/// either are read in whole cache lines. A tile is `Strips` strips, each `Rows` by `Across` units.
template <int First, int Rank, int Lanes, int Across = 1, int Rows = 1, int Strips = 1>
struct TiledWalk {
  /// False if the unit is padding.
  template <class S, class Index, int N>
  static AFX_INLINE bool locate(const S& space, Index unit, Point<Index, N>& at) {
    if constexpr (Rank > 0) {
      constexpr int last = First + Rank - 1;
      constexpr int width = Lanes * Across * Strips;
      const Index row = unit / Across % Rows;
      const Index column = unit % Across + unit / (Across * Rows) % Strips * Across;
      Index tile = unit / (Across * Rows * Strips);
      bool inside = true;
      AFX_UNROLL
      for (int axis = last; axis >= First; --axis) {
        const int size = axis == last ? width : (axis == last - 1 ? Rows : 1);
        const auto extent = static_cast<Index>(space.extent[axis]);
        const Index tiles = (extent + size - 1) / size;
        const Index within = axis == last ? column * Lanes : (axis == last - 1 ? row : 0);
        at.i[axis] = (axis == First ? tile : tile % tiles) * size + within;
        tile /= tiles;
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
