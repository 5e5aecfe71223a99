#pragma once

// The units of a generated kernel K on the GPU. A thread loads K::unroll of them before it uses
// any, to keep enough bytes in flight.

#include "backends/cuda/kernel/thread_group.cuh"
#include "backends/cuda/kernel/unaligned.cuh"

namespace afx::prelude {

/// A block's place in its kernel's grid. In a sequence, one block may stand for several in turn.
struct GridPlace {
  u32 column;
  u32 split;
  u32 columns;
  u32 splits;
};

template <class K, class Block = LaunchedBlock> struct Units {
  using Index = typename K::Index;
  using Args = typename K::Args;
  using At = typename K::At;

  /// By how many elements the runs of a row start early, so that its stores are aligned.
  static AFX_INLINE int lead_of(const Args& a, const At& row) {
    if constexpr (K::lane_slack == 0) {
      return 0;
    } else {
      const auto* output = K::output(a, row);
      return static_cast<u32>(reinterpret_cast<u64>(output)) / sizeof *output % K::lanes;
    }
  }

  template <int First, int Rank, bool HasLanes> struct Walk {
    /// False if the unit is padding.
    static AFX_INLINE bool locate(const Args& a, Index unit, At& at) {
      if constexpr (HasLanes && K::tile_rows > 1) {
        return TiledWalk<First, Rank, K::lanes, K::tile_across, K::tile_rows, K::tile_strips,
                         K::tiles_downwards>::locate(a.space, unit, at);
      } else if constexpr (HasLanes && K::masks_lanes) {
        MaskedWalk<First, Rank, K::lanes, K::lane_slack>::locate(
            a.space, unit, at, [&](const At& row) { return lead_of(a, row); });
        return true;
      } else {
        return FlatWalk<First, Rank, (HasLanes ? K::lanes : 1)>::locate(a.space, unit, at);
      }
    }
  };
  using Outer = Walk<0, K::outer_rank, !K::lanes_are_inner>;
  using Inner = Walk<K::outer_rank, K::inner_rank, K::lanes_are_inner>;
  using ThreadGroup =
      typename Choice<K::lanes_are_inner, RowGroupOf<Block>, ColumnGroupOf<Block>>::Type;

  static constexpr int outer_lanes = K::lanes_are_inner ? 1 : K::lanes;
  using Totals = typename K::template Totals<outer_lanes>;
  using Held = typename K::template Held<outer_lanes>;

  /// K::unroll units, a fixed step apart, with their operands.
  template <class Axes> struct Batch {
    At at[K::unroll];
    typename K::template Inputs<K::lanes> in[K::unroll];
    bool live[K::unroll];

    AFX_INLINE void load(const Args& a, const At& origin, Index first, Index step, Index end) {
      AFX_UNROLL
      for (int s = 0; s < K::unroll; ++s) {
        at[s] = origin;
        live[s] = Axes::locate(a, first + s * step, at[s]) && first + s * step < end;
        at[s].count = min(end - (first + s * step - ThreadGroup::member() % warp_size),
                          Index{min(ThreadGroup::size(), warp_size)});
        if (live[s]) in[s].load(a, at[s]);
      }
      gather(a);
    }

    /// For units that are all inside the space.
    AFX_INLINE void load(const Args& a, const At& origin, Index first, Index step) {
      AFX_UNROLL
      for (int s = 0; s < K::unroll; ++s) {
        at[s] = origin;
        live[s] = Axes::locate(a, first + s * step, at[s]);
        in[s].load(a, at[s]);
      }
      gather(a);
    }

    static AFX_INLINE void prefetch(const Args& a, At at, Index first, Index step, Index end) {
      AFX_UNROLL
      for (int s = 0; s < K::unroll; ++s)
        if (Axes::locate(a, first + s * step, at) && first + s * step < end)
          K::template Inputs<K::lanes>::prefetch(a, at);
    }

    /// Loads at computed places follow all the loads of their indices, and also go out together.
    AFX_INLINE void gather(const Args& a) {
      AFX_UNROLL
      for (int s = 0; s < K::unroll; ++s)
        if (live[s]) in[s].gather(a, at[s]);
    }

    template <class P, class States>
    AFX_INLINE void run(P pass, const Args& a, const Held& held, States& totals) const {
      if constexpr (K::scans_in_warps) { // Without tests, the shuffles of its units overlap.
        if (at[K::unroll - 1].count == warp_size) {
          AFX_UNROLL
          for (int s = 0; s < K::unroll; ++s) {
            At whole = at[s];
            whole.count = warp_size;
            K::run(pass, a, whole, in[s], held, totals);
          }
          return;
        }
      }
      AFX_UNROLL
      for (int s = 0; s < K::unroll; ++s)
        if (live[s]) K::run(pass, a, at[s], in[s], held, totals);
    }
  };

  /// In a space of one axis, the elements after the last whole unit.
  template <class P>
  static AFX_INLINE void run_tail(P pass, const Args& a, int thread, int threads, const Held& held,
                                  Totals& totals) {
    if constexpr (K::lanes > 1 && !K::masks_lanes && K::outer_rank + K::inner_rank == 1) {
      const auto extent = static_cast<Index>(a.space.extent[0]);
      At at;
#pragma unroll 1
      for (at.i[0] = extent - extent % K::lanes + thread; at.i[0] < extent; at.i[0] += threads) {
        typename K::template Inputs<1> in;
        in.load(a, at);
        in.gather(a, at);
        K::run(pass, a, at, in, held, totals);
      }
    }
  }

  /// Past the last row it returns false, and gives the first.
  static AFX_INLINE bool locate_row(const Args& a, Index unit, At& at) {
    const bool exists = unit < static_cast<Index>(a.space.outer_units);
    return Outer::locate(a, exists ? unit : 0, at) && exists;
  }
};

/// What a schedule takes from Units.
#define AFX_USING_UNITS(...)                                                                       \
  using Base = __VA_ARGS__;                                                                        \
  using Index = typename Base::Index;                                                              \
  using Args = typename Base::Args;                                                                \
  using At = typename Base::At;                                                                    \
  using Held = typename Base::Held;                                                                \
  using Totals = typename Base::Totals;                                                            \
  using ThreadGroup = typename Base::ThreadGroup;                                                  \
  using OuterBatch = typename Base::template Batch<typename Base::Outer>;                          \
  using InnerBatch = typename Base::template Batch<typename Base::Inner>

} // namespace afx::prelude
