#pragma once

// Scans that threads share: a row by a warp or by a chain of blocks, and a column by a block.

#include "backends/cuda/kernel/units.cuh"

namespace afx::prelude {

/// Whether running totals must keep the order of their exact values, which takes more merges.
template <class Total> inline constexpr bool keeps_order = true;
template <class Z> inline constexpr bool keeps_order<Recurrence<Z>> = false;

template <class State> AFX_INLINE State joined(State later, const State& earlier) {
  later.merge(earlier);
  return later;
}

/// Among the first `count` members of a warp: the total before this one's, after `total`, which
/// moves past them all.
template <class Total> AFX_INLINE Total total_before(Total own, Total& total, int count) {
  const int place = threadIdx.x % warp_size;
  const u32 members = ~0U >> (warp_size - count);
  const auto of = [&](int member) {
    return by_word(own, [&](u32 word, int) { return __shfl_sync(members, word, member); });
  };
  AFX_UNROLL
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const Total earlier = of(max(place - distance, 0));
    if (place >= distance) own.merge(earlier);
  }
  const Total neighbour = of(max(place - 1, 0));
  const Total before = place == 0 ? total : joined(neighbour, total);
  total = joined(of(count - 1), total);
  return before;
}

/// The running totals of a row. Its thread group is one thread, or a warp of which the first
/// `at.count` members are still inside the row.
///
/// It is Sklansky's scan: each half of a group takes in the last total of the half before it. A
/// total is thus made by the very steps that made the one before it, but for its own term, so a
/// term of zero changes nothing and a positive one lowers nothing.
template <class Total, class At, class T, int W>
AFX_INLINE Pack<Total, W> running_totals(Total& total, const At& at, const Pack<T, W>& x) {
  Pack<Total, W> through;
  AFX_LANES(W) {
    if (l > 0) through[l] = through[l - 1];
    if (LaneMask{at.mask}.has(l)) through[l].take(x[l]);
  }
  const int place = threadIdx.x % warp_size;
  const bool is_shared = at.count > 1;
  if (!keeps_order<Total> && is_shared) {
    const Total before = total_before(through[W - 1], total, at.count);
    AFX_LANES(W) through[l].merge(before);
    return through;
  }
  const auto last_of = [&](int member) {
    const u32 members = ~0U >> (warp_size - at.count);
    return by_word(through[W - 1],
                   [&](u32 word, int) { return __shfl_sync(members, word, member); });
  };
  if (is_shared) {
    AFX_UNROLL
    for (int half = 1; half < warp_size; half *= 2) {
      const Total earlier = last_of(max((place & -half) - 1, 0));
      if (place & half) AFX_LANES(W) through[l].merge(earlier);
    }
  }
  AFX_LANES(W) through[l].merge(total);
  total = is_shared ? last_of(at.count - 1) : through[W - 1];
  return through;
}

template <class Total, class At, class T, int W>
AFX_INLINE void scan_lanes(Total& total, const At& at, Pack<T, W>& result, const Pack<T, W>& x) {
  const Pack<Total, W> through = running_totals(total, at, x);
  AFX_LANES(W) result[l] = through[l].result();
}

/// The state of one part of a tile, which is a stretch of a line. Its results take in the earlier
/// parts and then the earlier tiles, just as the totals that are handed on do, so no seam shows.
template <class State> struct Chained {
  State own;
  State earlier_parts;
  State earlier_tiles;

  template <class T> AFX_INLINE void take(T x) { own.take(x); }
  AFX_INLINE auto result() const { return result(own); }
  AFX_INLINE auto result(const State& through) const {
    if (!keeps_order<State>) return joined(through, joined(earlier_parts, earlier_tiles)).result();
    return joined(joined(through, earlier_parts), earlier_tiles).result();
  }

  /// Starts the part again, after the totals of those before it, and returns the total of the tile.
  AFX_INLINE State follow(const State* totals, int pitch, int part, int parts) {
    State total;
    own = total;
#pragma unroll 4
    for (int i = 0; i < parts; ++i) {
      if (i == part) earlier_parts = total;
      total = joined(totals[i * pitch], total);
    }
    return total;
  }
};

template <class Total, class At, class T, int W>
AFX_INLINE void scan_lanes(Chained<Total>& total, const At& at, Pack<T, W>& result,
                           const Pack<T, W>& x) {
  const Pack<Total, W> through = running_totals(total.own, at, x);
  AFX_LANES(W) result[l] = total.result(through[l]);
}

/// What the blocks of a chain tell each other, in scratch memory that starts as zeros. A block
/// publishes its own total at once, and the total through it when it knows that (Merrill and
/// Garland, 2016). Totals are added from the earliest on, so the bits do not depend on who was
/// ready.
template <class State, int Threads> class Chain {
public:
  AFX_INLINE explicit Chain(void* scratch) : messages_(static_cast<volatile u64*>(scratch)) {}

  /// The total of the blocks before this one in its row, of which there are so many.
  AFX_INLINE State before(int earlier, const State& own) const {
    __shared__ u64 memory[(Threads + 1) * sizeof(State) / 8 + 1];
    State* const seen = reinterpret_cast<State*>(memory);
    if (threadIdx.x == 0) publish(earlier == 0 ? through : alone, own);
    if (earlier == 0) return {};
    const int count = look_back(earlier, seen);
    if (threadIdx.x == 0) {
      State total;
#pragma unroll(sizeof(State) <= 8 ? 16 : sizeof(State) <= 16 ? 8 : 2)
      for (int i = count - 1; i >= 0; --i) total = joined(seen[i], total);
      publish(through, joined(own, total));
      seen[Threads] = total;
    }
    __syncthreads();
    return seen[Threads];
  }

private:
  /// Each word of a message says in its upper half which total it is part of, so no fence is
  /// needed.
  enum Kind : u32 { nothing, alone, through };

  AFX_INLINE volatile u64* message_of(u32 block) const {
    return messages_ + u64{block} * ((sizeof(State) + 3) / 4);
  }

  AFX_INLINE void publish(Kind kind, const State& total) const {
    by_word(total, [&](u32 word, int w) {
      message_of(blockIdx.x)[w] = u64{kind} << 32 | word;
      return word;
    });
  }

  /// A message that is half written counts as nothing.
  AFX_INLINE u32 receive(u32 block, State& total) const {
    u32 kind = nothing;
    total = by_word(total, [&](u32, int w) {
      const u64 word = message_of(block)[w];
      kind = w == 0 || word >> 32 == kind ? word >> 32 : nothing;
      return static_cast<u32>(word);
    });
    return kind;
  }

  /// Fetches the totals back to the nearest one that needs no other, and returns their number.
  AFX_INLINE int look_back(int earlier, State* seen) const {
    __shared__ int nearest;
    const int distance = threadIdx.x;
    if (distance == 0) nearest = Threads;
    __syncthreads();
    State total;
    u32 kind = nothing;
    int reach = Threads;
    do {
      __nanosleep(400); // Asking without a pause would hold up the messages that it waits for.
      if (distance < min(earlier, reach)) kind = receive(blockIdx.x - 1 - distance, total);
      const u32 ends = __ballot_sync(~0U, kind == through);
      if (ends != 0 && distance % warp_size == 0) atomicMin(&nearest, distance + __ffs(ends) - 1);
      seen[distance] = total;
      __syncthreads();
      reach = nearest;
    } while (__syncthreads_or(reach == Threads || (distance < reach && kind == nothing)));
    return reach + 1;
  }

  volatile u64* messages_;
};

AFX_INLINE u32 multiprocessors() {
  u32 count;
  asm("mov.u32 %0, %%nsmid;" : "=r"(count));
  return count;
}

/// Each warp keeps a stretch of a row in its registers. It finds its total, learns the total before
/// it, and only then scans and stores. Blocks start in order, so none waits for one that cannot
/// run.
template <class K> struct ChainedScanSchedule {
  AFX_USING_UNITS(Units<K, LaunchedBlock>);
  static constexpr int warps = K::threads / warp_size;
  static constexpr int stretch = warp_size * K::unroll;

  template <class State>
  static AFX_INLINE void link(const Args& a, int earlier, Chained<State>& state) {
    __shared__ u64 memory[warps * max_reducer_bytes / 8];
    State* const totals = reinterpret_cast<State*>(memory);
    if (threadIdx.x % warp_size == 0) totals[threadIdx.x / warp_size] = state.own;
    __syncthreads();
    const State total = state.follow(totals, 1, threadIdx.x / warp_size, warps);
    state.earlier_tiles = Chain<State, K::threads>(a.space.scratch).before(earlier, total);
  }

  /// Where a thread of some block starts.
  struct Start {
    At row;
    int earlier; ///< The blocks before it in that row.
    Index unit;
  };

  static AFX_INLINE Start start_of(const Args& a, u32 block) {
    const u32 blocks_each = gridDim.x / static_cast<u32>(a.space.outer_units);
    At row{};
    Base::locate_row(a, block / blocks_each, row);
    const int earlier = block % blocks_each;
    const Index first = (Index{earlier} * warps + threadIdx.x / warp_size) * stretch;
    return {row, earlier, first + static_cast<Index>(threadIdx.x % warp_size)};
  }

  static AFX_INLINE void run(const Args& a) {
    const auto end = static_cast<Index>(a.space.inner_units);
    const Start own = start_of(a, blockIdx.x);
    Held held;
    held.load(a, own.row);
    InnerBatch batch;
    batch.load(a, own.row, own.unit, warp_size, end);
    // Memory would be idle while it waits, so it warms the cache for a block that starts soon.
    if (const u32 later = blockIdx.x + multiprocessors() / 2; later < gridDim.x) {
      const Start next = start_of(a, later);
      InnerBatch::prefetch(a, next.row, next.unit, warp_size, end);
    }

    typename K::template Totals<1, Chained> totals;
    batch.run(Rehearsal{}, a, held, totals);
    totals.pair(Pass<0>{}, totals,
                [&](auto& total, auto& /*same*/) { link(a, own.earlier, total[0]); });
    batch.run(Pass<0>{}, a, held, totals);
  }
};

/// A block walks down a few columns, a tile at a time. Each member of a column's thread group keeps
/// a stretch of it in registers, finds its total, and then scans it after the totals of those
/// above.
template <class K> struct ColumnScanSchedule {
  AFX_USING_UNITS(Units<K, LaunchedBlock>);

  /// Moves `carried` past the tile.
  template <class State> static AFX_INLINE void link(Chained<State>& state, State& carried) {
    State* const totals =
        static_cast<State*>(memory_for_columns<K::threads>()) + ThreadGroup::index();
    totals[ThreadGroup::member() * ThreadGroup::per_block()] = state.own;
    __syncthreads();
    state.earlier_tiles = carried;
    carried = joined(
        state.follow(totals, ThreadGroup::per_block(), ThreadGroup::member(), ThreadGroup::size()),
        carried);
    __syncthreads();
  }

  static AFX_INLINE void run(const Args& a) {
    At at{};
    const bool live = Base::locate_row(
        a, static_cast<Index>(blockIdx.x) * ThreadGroup::per_block() + ThreadGroup::index(), at);
    Held held;
    held.load(a, at);
    Totals carried;
    const auto length = static_cast<Index>(a.space.inner_units);
    const Index height = ThreadGroup::size() * K::unroll;
    InnerBatch next; // It is on its way while the tile before it is scanned.
    const auto fetch = [&](Index first) {
      next.load(a, at, first + ThreadGroup::member() * K::unroll, 1, live ? length : 0);
    };
    fetch(0);
#pragma unroll 1
    for (Index first = 0; first < length; first += height) {
      const InnerBatch batch = next;
      fetch(first + height);
      typename K::template Totals<K::lanes, Chained> totals;
      batch.run(Rehearsal{}, a, held, totals);
      totals.pair(Pass<0>{}, carried, [](auto& states, auto& lasting) {
        AFX_UNROLL
        for (int l = 0; l < K::lanes; ++l) link(states[l], lasting[l]);
      });
      batch.run(Pass<0>{}, a, held, totals);
    }
  }
};

} // namespace afx::prelude
