#pragma once

// The loops around a kernel that adds to computed places, or raises them. A block first combines
// its values in shared memory, so that those which meet at few places do not queue for them.

#include "backends/cuda/kernel/units.cuh"

namespace afx::prelude {

/// A cache of the places. Each slot serves the first place that asks for it, and any other goes
/// straight to memory.
template <class How> struct Counters {
  static constexpr int slots = 4096;
  i64 totals[slots];
  u32 tags[slots]; ///< The upper bits of a slot's place, counted from 1.

  static AFX_INLINE Counters& of_block() {
    __shared__ Counters counters;
    return counters;
  }

  AFX_INLINE void take(i64* target, i64 place, i64 x) {
    const u32 slot = static_cast<u32>(place) % slots;
    const auto tag = static_cast<u32>(static_cast<u64>(place) / slots) + 1;
    u32 owner = *static_cast<volatile u32*>(tags + slot);
    if (owner == 0) owner = atomicCAS(tags + slot, 0, tag);
    if (owner != 0 && owner != tag) combine_atomically(How{}, target + place, x);
    else combine(How{}, totals + slot, x);
  }

  /// Shared memory has atomic additions of 32 bits only.
  static AFX_INLINE void combine(Adding /*how*/, i64* total, i64 x) {
    u32* const halves = reinterpret_cast<u32*>(total);
    const auto low = static_cast<u32>(x);
    const u32 carry = atomicAdd(halves, low) > ~low ? 1 : 0;
    if (const u32 high = static_cast<u32>(x >> 32) + carry; high != 0) atomicAdd(halves + 1, high);
  }
  static AFX_INLINE void combine(Greatest /*how*/, i64* total, i64 x) {
    if (x > *static_cast<volatile i64*>(total)) atomicMax(total, x);
  }
};

template <class How, int W>
AFX_INLINE void combine_lanes(i64* target, int /*n*/, const Pack<i64, W>& at,
                              const Pack<i64, W>& x) {
  AFX_LANES(W) if (at[l] >= 0) Counters<How>::of_block().take(target, at[l], x[l]);
}

template <class K> struct ScatterSchedule {
  AFX_USING_UNITS(Units<K, LaunchedBlock>);
  using How = typename K::Combiner;

  static AFX_INLINE void run(const Args& a) {
    Counters<How>& counters = Counters<How>::of_block();
    for (int slot = threadIdx.x; slot < counters.slots; slot += K::threads) {
      counters.totals[slot] = How::template identity<i64>();
      counters.tags[slot] = 0;
    }
    __syncthreads();

    constexpr int batch_units = K::threads * K::unroll;
    const auto units = static_cast<Index>(a.space.outer_units);
    const Index share =
        ((units - 1) / batch_units / static_cast<Index>(gridDim.x) + 1) * batch_units;
    const auto first = static_cast<Index>(min(i64{blockIdx.x} * share, i64{units}));
    const Index end = min(first + share, units);
    Held held;
    Totals totals;
#pragma unroll 1
    for (Index next = first + threadIdx.x; next < end; next += batch_units) {
      OuterBatch batch;
      batch.load(a, At{}, next, K::threads, end);
      batch.run(Pass<0>{}, a, held, totals);
    }
    if (blockIdx.x == 0) Base::run_tail(Pass<0>{}, a, threadIdx.x, K::threads, held, totals);
    __syncthreads();

    for (int slot = threadIdx.x; slot < counters.slots; slot += K::threads)
      if (const i64 tag = counters.tags[slot]; tag != 0)
        combine_atomically(How{}, K::target(a) + (tag - 1) * counters.slots + slot,
                           counters.totals[slot]);
  }
};

} // namespace afx::prelude
