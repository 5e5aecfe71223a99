#pragma once

// The loops around a kernel with an inner scope. A thread group works on K::rows rows together.

#include "backends/cuda/kernel/units.cuh"

namespace afx::prelude {

template <class K, class Block = LaunchedBlock> struct ReductionSchedule {
  AFX_USING_UNITS(Units<K, Block>);

  template <class Visit> static AFX_INLINE void for_each_row(Visit visit) {
    AFX_UNROLL
    for (int r = 0; r < K::rows; ++r) visit(r);
  }

  /// A batch of a row that stays in registers for several passes. Where that is harmless, its dead
  /// units repeat the row's last unit. Without branches the loads go out together, and the compiler
  /// sees what a later pass can reuse.
  struct Resident : InnerBatch {
    static constexpr int unguarded_passes =
        K::lanes_are_inner && K::tile_rows == 1 ? K::harmless_passes : 0;

    AFX_INLINE void load(const Args& a, const At& row, Index end) {
      if constexpr (unguarded_passes == 0)
        return InnerBatch::load(a, row, ThreadGroup::member(), ThreadGroup::size(), end);
      AFX_UNROLL
      for (int s = 0; s < K::unroll; ++s) {
        const Index unit = ThreadGroup::member() + s * ThreadGroup::size();
        this->at[s] = row;
        this->live[s] = s < K::live_unroll ? end > 0 : unit < end;
        Base::Inner::locate(
            a, s < K::live_unroll ? unit : min(unit, static_cast<Index>(a.space.inner_units) - 1),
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

  struct Rows {
    Index unit[K::rows];
    At at[K::rows] = {};
    bool live[K::rows]; ///< False for padding, which repeats some other row.
    Held held[K::rows];
    Totals totals[K::rows];

    AFX_INLINE Index end(const Args& a, int r) const {
      return live[r] ? static_cast<Index>(K::inner_end(a, at[r])) : 0;
    }
  };

  /// Gives each member of a thread group the totals of one pass. In a warp the rows' shuffles
  /// overlap.
  template <class P> static AFX_INLINE void merge(P pass, Totals (&totals)[K::rows]) {
    const auto for_each_total = [&](auto visit) {
      for_each_row([&](int r) {
        totals[r].pair(pass, totals[r], [&](auto& mine, auto& /*same*/) { visit(mine); });
      });
    };
    if constexpr (K::lanes_are_inner)
      ThreadGroup::template merge<K::threads>(
          [&](auto visit) { for_each_total([&](auto& total) { visit(total[0]); }); });
    else for_each_total([](auto& total) { ThreadGroup::template merge_lanes<K::threads>(total); });
  }

  /// Publishes this split's totals. The last block to arrive shares them all out among its thread
  /// group, in the order of the splits and not of arrival, and returns true.
  static AFX_INLINE bool gather_splits(const Args& a, GridPlace place, Rows& rows) {
    constexpr int words = (sizeof(Totals) + 3) / 4;
    static_assert(4 * words <= max_reducer_bytes * K::reductions * Base::outer_lanes);
    // Word by word, with the threads of a warp side by side.
    const auto word_of = [&](int r, int split, int w) {
      const i64 unit = rows.live[r] ? rows.unit[r] : 0;
      const bool members_are_adjacent = K::lanes_are_inner && K::pair_side == 0;
      const i64 position = members_are_adjacent ? (unit * words + w) * place.splits + split
                                                : (split * words + w) * a.space.outer_units + unit;
      return static_cast<u32*>(a.space.scratch) + position;
    };
    for_each_row([&](int r) {
      if (rows.live[r] && ThreadGroup::member() == 0)
        by_word(rows.totals[r],
                [&](u32 word, int w) { return *word_of(r, place.split, w) = word; });
    });
    __threadfence();
    __syncthreads();
    const bool is_leader = threadIdx.x == 0 && threadIdx.y == 0;
    // The counter wraps to zero with the last ticket, ready for the next launch.
    if (!__syncthreads_or(is_leader && atomicInc(a.space.tickets + place.column,
                                                 place.splits - 1) == place.splits - 1))
      return false;
    __threadfence();

    for_each_row([&](int r) { rows.totals[r] = {}; });
#pragma unroll(words* K::rows <= 8 ? 4 : 1)
    for (int split = ThreadGroup::member(); rows.live[0] && split < place.splits;
         split += ThreadGroup::size())
      for_each_row([&](int r) {
        Totals other =
            by_word(rows.totals[r], [&](u32, int w) { return __ldcg(word_of(r, split, w)); });
        rows.totals[r].pair(Pass<0>{}, other, [](auto& mine, auto& theirs) {
          AFX_UNROLL
          for (int l = 0; l < Base::outer_lanes; ++l) mine[l].merge(theirs[l]);
        });
      });
    return true;
  }

  /// For work that is bound by arithmetic.
  static AFX_INLINE void run_briefly(const Args& a, const InnerBatch& batch, const Held& held,
                                     Totals& totals) {
    typename K::template Totals<Base::outer_lanes, BriefState> brief;
    totals.pair(Pass<0>{}, brief, [](auto& lasting, auto& own) { begin_briefly(lasting, own); });
    batch.run(Pass<0>{}, a, held, brief);
    totals.pair(Pass<0>{}, brief, [](auto& lasting, auto& own) { end_briefly(lasting, own); });
  }

  /// Runs the batches that lie wholly inside the rows, which are of one length, and moves `next`
  /// past them. Nothing tells the rows apart but their outer indices, so what they share is loaded
  /// once.
  static AFX_INLINE void run_whole_batches(const Args& a, Rows& rows, Index& next, Index stride) {
    const Index last_start = rows.end(a, 0) - (K::unroll - 1) * ThreadGroup::size();
#pragma unroll 1
    for (; next < last_start; next += stride)
      for_each_row([&](int r) {
        InnerBatch batch;
        batch.load(a, rows.at[r], next, ThreadGroup::size());
        if constexpr (K::rows == 1) batch.run(Pass<0>{}, a, rows.held[r], rows.totals[r]);
        else run_briefly(a, batch, rows.held[r], rows.totals[r]);
      });
  }

  /// One pass over the units from `next` on.
  template <class P>
  static AFX_INLINE void sweep(P pass, const Args& a, Rows& rows, Index next, Index stride) {
    if constexpr (K::peels_batches) run_whole_batches(a, rows, next, stride);
    for_each_row([&](int r) {
      const Index end = rows.end(a, r);
      if constexpr (K::peels_batches) { // Less than a batch is left, which is not worth its code.
#pragma unroll 1
        for (Index unit = next; unit < end; unit += ThreadGroup::size()) {
          At at = rows.at[r];
          Base::Inner::locate(a, unit, at);
          typename K::template Inputs<K::lanes> in;
          in.load(a, at);
          in.gather(a, at);
          K::run(pass, a, at, in, rows.held[r], rows.totals[r]);
        }
      } else {
#pragma unroll 1
        for (Index first = next; first < end; first += stride) {
          InnerBatch batch;
          batch.load(a, rows.at[r], first, ThreadGroup::size(), end);
          batch.run(pass, a, rows.held[r], rows.totals[r]);
        }
      }
    });
  }

  /// A warp has a tile of all pairs, and each of its threads a square of results from all over it.
  /// A load then serves a row or a column of that square.
  static AFX_INLINE void locate_square(const Args& a, Index thread, Rows& rows) {
    constexpr int last = K::outer_rank - 1;
    constexpr int across = K::pair_columns / K::pair_side;
    constexpr int down = K::pair_rows / K::pair_side;
    const Index unit = thread / warp_size * (K::pair_rows * K::pair_columns) +
                       thread % warp_size / across * K::pair_columns + thread % across;
    const bool exists = unit < static_cast<Index>(a.space.outer_units);
    At corner{};
    TiledWalk<0, K::outer_rank, 1, K::pair_columns, K::pair_rows>::locate(
        a.space, exists ? unit : 0, corner);
    for_each_row([&](int r) {
      rows.unit[r] = thread + r * (static_cast<Index>(a.space.outer_units) / K::rows);
      rows.at[r] = corner;
      rows.live[r] = exists;
      const auto move = [&](int axis, int by) {
        const auto extent = static_cast<Index>(a.space.extent[axis]);
        rows.live[r] = rows.live[r] && corner.i[axis] + by < extent;
        rows.at[r].i[axis] = min(corner.i[axis] + by, extent - 1);
      };
      move(last - 1, r / K::pair_side * down);
      move(last, r % K::pair_side * across);
    });
  }

  static AFX_INLINE void locate_rows(const Args& a, Index block, Rows& rows) {
    if constexpr (K::pair_side > 0)
      locate_square(a, block * ThreadGroup::per_block() + ThreadGroup::index(), rows);
    else
      for_each_row([&](int r) {
        rows.unit[r] = (block * K::rows + r) * ThreadGroup::per_block() + ThreadGroup::index();
        rows.live[r] = Base::locate_row(a, rows.unit[r], rows.at[r]);
      });
  }

  static AFX_INLINE void run(const Args& a, GridPlace place) {
    // With several passes the first batch stays in registers, and most rows have no other.
    constexpr bool is_resident = K::passes > 1 || K::holds_row;
    Rows rows;
    Resident kept[K::rows];
    locate_rows(a, place.column, rows);
    for_each_row([&](int r) {
      rows.held[r].load(a, rows.at[r]);
      if constexpr (is_resident) kept[r].load(a, rows.at[r], rows.end(a, r));
    });

    const Index first = place.split * (ThreadGroup::size() * K::unroll) + ThreadGroup::member();
    const Index stride = place.splits * (ThreadGroup::size() * K::unroll);
    for_each_pass<K::passes>([&](auto pass) {
      if constexpr (is_resident)
        for_each_row([&](int r) { kept[r].run(pass, a, rows.held[r], rows.totals[r]); });
      if constexpr (!K::holds_row)
        sweep(pass, a, rows, is_resident ? first + stride : first, stride);
      if (rows.live[0] && place.split == 0)
        Base::run_tail(pass, a, ThreadGroup::member(), ThreadGroup::size(), rows.held[0],
                       rows.totals[0]);
      if constexpr (is_resident) merge(pass, rows.totals);
    });

    if constexpr (!is_resident) {
#pragma unroll 1 // One copy of the merging compiles sooner than two.
      for (bool is_whole = place.splits == 1;; is_whole = true) {
        merge(Pass<0>{}, rows.totals);
        if (is_whole) break;
        if (!gather_splits(a, place, rows)) return;
      }
    }
    for_each_row([&](int r) {
      if (rows.live[r] && ThreadGroup::member() == 0)
        K::finish(a, rows.at[r], rows.held[r], rows.totals[r]);
    });
  }
};

} // namespace afx::prelude
