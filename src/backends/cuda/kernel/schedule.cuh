#pragma once

// The loops around a generated kernel K on the GPU. A thread loads K::unroll units before it uses
// any, to keep enough bytes in flight.

#include "backends/cuda/kernel/thread_group.cuh"

namespace afx::prelude {

/// Visits axes [First, First + Rank) in row-major order. The lanes divide the last extent, unless
/// it is the only one.
template <int First, int Rank, int Lanes> struct FlatWalk {
  template <class S, class Index, int N>
  static AFX_INLINE bool locate(const S& space, Index unit, Point<Index, N>& at) {
    Index rest = unit * Lanes;
    AFX_UNROLL
    for (int axis = First + Rank - 1; axis > First; --axis)
      at.i[axis] = space.peel(rest, axis, static_cast<Index>(space.extent[axis]));
    if constexpr (Rank > 0) at.i[First] = rest;
    return true;
  }
};

template <bool Condition, class Yes, class No> struct Choice {
  using Type = Yes;
};
template <class Yes, class No> struct Choice<false, Yes, No> {
  using Type = No;
};

/// A block's place in its kernel's grid. In a sequence, one block may stand for several in turn.
struct GridPlace {
  u32 column;
  u32 split;
  u32 columns;
  u32 splits;
};

template <class K, class Block = LaunchedBlock> struct Schedule {
  using Index = typename K::Index;
  using Args = typename K::Args;
  using At = typename K::At;

  template <int First, int Rank, bool HasLanes>
  using Walk = typename Choice<HasLanes && (K::tile_rows > 1),
                               TiledWalk<First, Rank, K::lanes, K::tile_across, K::tile_rows,
                                         K::tile_strips, K::tiles_downwards>,
                               FlatWalk<First, Rank, HasLanes ? K::lanes : 1>>::Type;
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
        live[s] = Axes::locate(a.space, first + s * step, at[s]) && first + s * step < end;
        at[s].count = min(end - (first + s * step - ThreadGroup::member()), Index{warp_size});
        if (live[s]) in[s].load(a, at[s]);
      }
    }

    template <class P>
    AFX_INLINE void run(P pass, const Args& a, const Held& held, Totals& totals) const {
      AFX_UNROLL
      for (int s = 0; s < K::unroll; ++s)
        if (live[s]) K::run(pass, a, at[s], in[s], held, totals);
    }
  };

  /// A batch of a row that stays in registers for several passes. Where that is harmless, its dead
  /// units repeat the row's last unit. Without branches the loads go out together, and the compiler
  /// sees what a later pass can reuse.
  struct Resident : Batch<Inner> {
    static constexpr int unguarded_passes =
        K::lanes_are_inner && K::tile_rows == 1 ? K::harmless_passes : 0;

    AFX_INLINE void load(const Args& a, const At& row, Index end) {
      if constexpr (unguarded_passes == 0)
        return Batch<Inner>::load(a, row, ThreadGroup::member(), ThreadGroup::size(), end);
      AFX_UNROLL
      for (int s = 0; s < K::unroll; ++s) {
        const Index unit = ThreadGroup::member() + s * ThreadGroup::size();
        this->at[s] = row;
        this->live[s] = s < K::live_unroll ? end > 0 : unit < end;
        Inner::locate(a.space,
                      s < K::live_unroll ? unit
                                         : min(unit, static_cast<Index>(a.space.inner_units) - 1),
                      this->at[s]);
        this->in[s].load(a, this->at[s]);
      }
    }

    template <int P>
    AFX_INLINE void run_unit(int s, Pass<P> pass, const Args& a, const Held& held,
                             Totals& totals) const {
      if constexpr ((unguarded_passes >> P & 1) == 0) {
        if (this->live[s]) K::run(pass, a, this->at[s], this->in[s], held, totals);
      } else {
        Totals tried = totals;
        K::run(pass, a, this->at[s], this->in[s], held, tried);
        if (s < K::live_unroll || this->live[s]) totals = tried;
      }
    }

    template <class P>
    AFX_INLINE void run(P pass, const Args& a, const Held& held, Totals& totals) const {
      AFX_UNROLL
      for (int s = 0; s < K::unroll; ++s) run_unit(s, pass, a, held, totals);
    }
  };

  /// In a space of one axis, the elements after the last whole unit.
  template <class P>
  static AFX_INLINE void run_tail(P pass, const Args& a, int thread, int threads, const Held& held,
                                  Totals& totals) {
    if constexpr (K::lanes > 1 && K::outer_rank + K::inner_rank == 1) {
      const auto extent = static_cast<Index>(a.space.extent[0]);
      At at;
#pragma unroll 1
      for (at.i[0] = extent - extent % K::lanes + thread; at.i[0] < extent; at.i[0] += threads) {
        typename K::template Inputs<1> in;
        in.load(a, at);
        K::run(pass, a, at, in, held, totals);
      }
    }
  }

  static AFX_INLINE void map(const Args& a, GridPlace place) {
    Held held;
    Totals totals;
    Batch<Outer> batch;
    const Index first = static_cast<Index>(place.column) * (K::threads * K::unroll) + threadIdx.x;
    batch.load(a, At{}, first, K::threads, static_cast<Index>(a.space.outer_units));
    batch.run(Pass<0>{}, a, held, totals);
    if (place.column == 0) run_tail(Pass<0>{}, a, threadIdx.x, K::threads, held, totals);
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
    Outer::locate(a.space, static_cast<Index>(place.column) * (side * side), corner);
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
        Batch<Outer> batch;
        AFX_UNROLL
        for (int s = 0; s < K::unroll; ++s) {
          const int row = first + s * step;
          const int column = across + distance_to_alignment(K::Tiles::output(a, point(row, 0)));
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

  template <class P> static AFX_INLINE void merge_group(P pass, Totals& totals) {
    totals.pair(pass, totals, [](auto& mine, auto& /*same*/) {
      ThreadGroup::template merge_lanes<K::threads>(mine);
    });
  }

  /// Publishes this split's totals. The last block to arrive shares them all out among its thread
  /// group, in the order of the splits and not of arrival, and returns true.
  static AFX_INLINE bool gather_splits(const Args& a, GridPlace place, Index unit, bool live,
                                       Totals& totals) {
    constexpr int words = (sizeof(Totals) + 3) / 4;
    static_assert(4 * words <= max_reducer_bytes * K::reductions * outer_lanes);
    // Word by word, with the threads of a warp side by side.
    const auto word_of = [&](int split, int w) {
      const i64 position = K::lanes_are_inner ? (i64{unit} * words + w) * place.splits + split
                                              : (split * words + w) * a.space.outer_units + unit;
      return static_cast<u32*>(a.space.scratch) + position;
    };
    if (live && ThreadGroup::member() == 0)
      by_word(totals, [&](u32 word, int w) { return *word_of(place.split, w) = word; });
    __threadfence();
    __syncthreads();
    const bool is_leader = threadIdx.x == 0 && threadIdx.y == 0;
    // The counter wraps to zero with the last ticket, ready for the next launch.
    if (!__syncthreads_or(is_leader && atomicInc(a.space.tickets + place.column,
                                                 place.splits - 1) == place.splits - 1))
      return false;
    __threadfence();

    totals = {};
#pragma unroll(words <= 8 ? 4 : 1)
    for (int split = ThreadGroup::member(); live && split < place.splits;
         split += ThreadGroup::size()) {
      Totals other = by_word(totals, [&](u32, int w) { return __ldcg(word_of(split, w)); });
      totals.pair(Pass<0>{}, other, [](auto& mine, auto& theirs) {
        AFX_UNROLL
        for (int l = 0; l < outer_lanes; ++l) mine[l].merge(theirs[l]);
      });
    }
    return true;
  }

  /// Past the last row it returns false, and gives the first.
  static AFX_INLINE bool locate_row(const Args& a, Index unit, At& at) {
    const bool exists = unit < static_cast<Index>(a.space.outer_units);
    return Outer::locate(a.space, exists ? unit : 0, at) && exists;
  }

  static AFX_INLINE void reduce(const Args& a, GridPlace place) {
    const Index unit =
        static_cast<Index>(place.column) * ThreadGroup::per_block() + ThreadGroup::index();
    At at{};
    const bool live = locate_row(a, unit, at);
    Held held;
    if (live) held.load(a, at);
    Totals totals;

    const Index end = live ? static_cast<Index>(a.space.inner_units) : 0;
    const Index first = place.split * (ThreadGroup::size() * K::unroll) + ThreadGroup::member();
    const Index stride = place.splits * (ThreadGroup::size() * K::unroll);
    // With several passes the first batch stays in registers, and most rows have no other.
    constexpr bool resident = K::passes > 1;
    Resident kept;
    if constexpr (resident) kept.load(a, at, end);

    for_each_pass<K::passes>([&](auto pass) {
      if constexpr (resident) kept.run(pass, a, held, totals);
#pragma unroll 1
      for (Index next = resident ? first + stride : first; !K::holds_row && next < end;
           next += stride) {
        Batch<Inner> batch;
        batch.load(a, at, next, ThreadGroup::size(), end);
        batch.run(pass, a, held, totals);
      }
      if (live && place.split == 0)
        run_tail(pass, a, ThreadGroup::member(), ThreadGroup::size(), held, totals);
      if constexpr (resident) merge_group(pass, totals);
    });

    if constexpr (!resident) {
#pragma unroll 1 // One copy of the merging compiles sooner than two.
      for (bool is_whole = place.splits == 1;; is_whole = true) {
        merge_group(Pass<0>{}, totals);
        if (is_whole) break;
        if (!gather_splits(a, place, unit, live, totals)) return;
      }
    }
    if (live && ThreadGroup::member() == 0) K::finish(a, at, held, totals);
  }

  /// For thread groups within a warp. The shuffles of the rows overlap.
  template <class P> static AFX_INLINE void merge_short_rows(P pass, Totals (&totals)[K::rows]) {
    RowGroupOf<Block>::merge_in_warp(
        [&](auto merge) {
          AFX_UNROLL
          for (int r = 0; r < K::rows; ++r)
            totals[r].pair(pass, totals[r], [&](auto& mine, auto& /*same*/) { merge(mine[0]); });
        },
        ThreadGroup::size());
  }

  /// For rows that a thread group reads in one batch. It loads K::rows of them before it reduces
  /// any.
  static AFX_INLINE void reduce_short_rows(const Args& a, GridPlace place) {
    At at[K::rows];
    bool live[K::rows];
    Resident batch[K::rows];
    AFX_UNROLL
    for (int r = 0; r < K::rows; ++r) {
      const Index unit =
          (static_cast<Index>(place.column) * K::rows + r) * ThreadGroup::per_block() +
          ThreadGroup::index();
      live[r] = locate_row(a, unit, at[r]);
      batch[r].load(a, at[r], live[r] ? static_cast<Index>(a.space.inner_units) : 0);
    }
    Held held;
    Totals totals[K::rows];
    for_each_pass<K::passes>([&](auto pass) {
      AFX_UNROLL
      for (int r = 0; r < K::rows; ++r) batch[r].run(pass, a, held, totals[r]);
      merge_short_rows(pass, totals);
    });
    AFX_UNROLL
    for (int r = 0; r < K::rows; ++r)
      if (live[r] && ThreadGroup::member() == 0) K::finish(a, at[r], held, totals[r]);
  }

  static AFX_INLINE void run(const Args& a, GridPlace place) {
    if constexpr (K::has_frame)
      a.frame.copy_interleaved(i64{place.column} * K::threads + threadIdx.x,
                               i64{place.columns} * K::threads);
    if constexpr (K::stages_tiles) map_staged_tile(a, place);
    else if constexpr (K::inner_rank == 0) map(a, place);
    else if constexpr (K::rows > 1) reduce_short_rows(a, place);
    else reduce(a, place);
  }

  static AFX_INLINE void run(const Args& a) {
    run(a, {blockIdx.x, blockIdx.y, gridDim.x, gridDim.y});
  }
};

/// A GPU that can overlap launches starts a kernel while the one before it is still running.
AFX_INLINE void await_earlier_work() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

} // namespace afx::prelude

#define AFX_KERNEL(K, Loops)                                                                       \
  extern "C" __global__ void __launch_bounds__(K::threads, K::resident_blocks)                     \
      afx_kernel(const __grid_constant__ K::Args args) {                                           \
    await_earlier_work();                                                                          \
    Loops<K>::run(args);                                                                           \
  }
