#pragma once

// The loops around a generated kernel K on the CPU. The order of a reduction follows from the
// geometry alone, so the result does not depend on the number of threads.

#include "backends/cpu/kernel/routines.hpp"

namespace afx::prelude {

template <class K> struct Schedule {
  static constexpr int outer_lanes = K::lanes_are_inner ? 1 : K::lanes;
  static constexpr int inner_lanes = K::lanes_are_inner ? K::lanes : 1;
  static constexpr int outer_rows = K::lanes_are_inner ? 1 : K::tile_rows;
  static constexpr int inner_rows = K::lanes_are_inner ? K::tile_rows : 1;
  using Outer = TiledWalk<0, K::outer_rank, outer_lanes, 1, outer_rows>;
  using Inner = TiledWalk<K::outer_rank, K::inner_rank, inner_lanes, 1, inner_rows>;
  using Args = typename K::Args;
  using At = typename K::At;
  using Totals = typename K::template Totals<outer_lanes>;
  using Held = typename K::template Held<outer_lanes>;

  static AFX_INLINE void sweep(const Args& a, At at, const Held& held, Totals& totals, i64 split) {
    i64 share = a.space.inner_units; // A division takes as long as a short row.
    if (a.space.splits > 1) share = (share + a.space.splits - 1) / a.space.splits;
    const i64 end = minimum((split + 1) * share, K::inner_end(a, at));
    for_each_pass<K::passes>([&](auto pass) {
      for (i64 unit = split * share; unit < end; ++unit) {
        if (!Inner::locate(a.space, unit, at)) continue;
        typename K::template Inputs<K::lanes> in;
        in.load(a, at);
        K::run(pass, a, at, in, held, totals);
      }
    });
  }

  /// A unit is then a whole tile. Its transposed inputs are read column by column.
  static AFX_INLINE void run_staged(const Args& a, i64 tile) {
    constexpr int column_axis = K::outer_rank - 1;
    constexpr int row_axis = column_axis - 1;
    At corner{};
    Outer::locate(a.space, tile * outer_rows, corner);
    const int rows = minimum<i64>(a.space.extent[row_axis] - corner.i[row_axis], outer_rows);
    typename K::Tiles tiles;
    At at = corner;
    for (int column = 0; column < corner.count; ++column) {
      at.i[column_axis] = corner.i[column_axis] + column;
      for (int row = 0; row < rows; ++row) {
        at.i[row_axis] = corner.i[row_axis] + row;
        tiles.load(a, at, row, column);
      }
    }

    at = corner;
    for (int row = 0; row < rows; ++row, ++at.i[row_axis]) {
      typename K::template Inputs<K::lanes> in;
      in.load(a, at);
      in.load(tiles, row, 0);
      Totals totals;
      K::run(Pass<0>{}, a, at, in, Held{}, totals);
    }
  }

  static AFX_INLINE void run(const Args& a, i64 unit, i64 split) {
    if constexpr (K::stages_tiles) run_staged(a, unit);
    else run_unit(a, unit, split);
  }

  static AFX_INLINE void run_unit(const Args& a, i64 unit, i64 split) {
    At at{};
    if (!Outer::locate(a.space, unit, at)) return;
    Held held;
    held.load(a, at);
    Totals totals;
    static_assert(K::reductions == 0 || K::passes > 1 ||
                  sizeof totals <= max_reducer_bytes * K::reductions * outer_lanes);
    Totals* const partials = static_cast<Totals*>(a.space.scratch);

    if (split == merge_splits) {
      for (i64 s = 0; s < a.space.splits; ++s)
        totals.pair(Pass<0>{}, partials[unit * a.space.splits + s], [&](auto& mine, auto& other) {
          for (int l = 0; l < lane_count<outer_lanes>(at); ++l) mine[l].merge(other[l]);
        });
    } else {
      sweep(a, at, held, totals, split);
      if (K::inner_rank > 0 && a.space.splits > 1) {
        partials[unit * a.space.splits + split] = totals;
        return;
      }
    }
    K::finish(a, at, held, totals);
  }

  static AFX_INLINE void run(const Args& a, i64 first, i64 last, i64 split) {
    if constexpr (K::has_frame) a.frame.copy_share(first, last, a.space.outer_units);
    for (i64 unit = first; unit < last; ++unit) run(a, unit, split);
  }
};

/// Each split scatters its share of the units into its own copy of the places, and the copies are
/// combined at the end.
template <class K> struct ScatterSchedule {
  using How = typename K::Combiner;

  static AFX_INLINE void run(typename K::Args& a, i64 /*first*/, i64 units, i64 split) {
    i64* const copies = static_cast<i64*>(a.space.scratch);
    i64*& target = K::target(a);
    if (split == merge_splits) {
      for (const i64* copy = copies; copy < copies + a.space.splits * a.places; copy += a.places)
        for (i64 i = 0; i < a.places; ++i) target[i] = How::combine(target[i], copy[i]);
      return;
    }
    if (a.space.splits > 1) {
      target = copies + split * a.places;
      for (i64 i = 0; i < a.places; ++i) target[i] = How::template identity<i64>();
    }
    const i64 share = (units + a.space.splits - 1) / a.space.splits;
    for (i64 unit = split * share; unit < minimum((split + 1) * share, units); ++unit)
      Schedule<K>::run(a, unit, 0);
  }
};

} // namespace afx::prelude

/// The entry point: runs outer units [first, last) of one split.
#define AFX_KERNEL(K, Loops)                                                                       \
  extern "C" [[gnu::flatten]] void afx_kernel(const void* words, i64 first, i64 last, i64 split) { \
    K::Args args;                                                                                  \
    __builtin_memcpy(&args, words, sizeof args);                                                   \
    Loops<K>::run(args, first, last, split);                                                       \
  }
