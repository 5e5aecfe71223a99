#pragma once

// Runs of lanes in rows that start anywhere, and whose length the lanes do not divide.
//
// A run that would stick out of its row is moved inside it, and so overlaps its neighbour. All its
// lanes are then real elements, which are safe to read and to compute with. Only the effects, which
// are stores and the steps of a fold, are masked.

#include "backends/cuda/kernel/lanes.cuh"

namespace afx::prelude {

/// The lanes that are a run's own, a bit each.
struct LaneMask {
  u32 bits;

  AFX_INLINE bool has(int l) const { return (bits >> l & 1) != 0; }
  template <int W> AFX_INLINE bool is_full() const { return bits == (1U << W) - 1; }
};

/// Whether a state is left as it is by the identity of its combiner.
template <class Total, class = void> constexpr bool has_identity = false;
template <class Total>
constexpr bool has_identity<Total, decltype(void(typename Total::Combiner{}))> = true;

template <class Total, class T, int W, class... Positions>
AFX_INLINE void take_lanes(Total& total, LaneMask mask, Pack<T, W> x, const Positions&... at) {
  if constexpr (has_identity<Total> && sizeof(T) <= 4) {
    AFX_LANES(W) x[l] = mask.has(l) ? x[l] : Total::Combiner::template identity<T>();
    take_lanes(total, W, x);
  } else if (mask.is_full<W>()) {
    take_lanes(total, W, x, at...);
  } else {
    AFX_LANES(W) if (mask.has(l)) total.take(x[l], at[l]...);
  }
}

/// Visits axes [First, First + Rank) in row-major order, up to the start of each run along the
/// last. Each row has room for a first run that starts `Slack` elements early.
template <int First, int Rank, int Lanes, int Slack> struct MaskedWalk {
  static constexpr int last = First + Rank - 1;
  static constexpr u32 full = (1U << Lanes) - 1;

  /// `lead(at)` is by how many elements the runs of that row start early.
  template <class S, class Index, int N, class Lead>
  static AFX_INLINE void locate(const S& space, Index unit, Point<Index, N>& at, Lead lead) {
    const auto extent = static_cast<Index>(space.extent[last]);
    Index run = unit;
    if constexpr (Rank > 1) {
      run = space.peel(unit, last, (extent + Slack + Lanes - 1) / Lanes);
      FlatWalk<First, Rank - 1, 1>::locate(space, unit, at);
    }
    at.i[last] = 0;
    const Index start = run * Lanes - lead(at);
    at.i[last] = max(min(start, extent - Lanes), Index{0});
    const int moved = min(start - at.i[last], Index{Lanes});
    at.mask = moved < 0 ? full >> -moved : full << moved & full;
  }
};

/// W neighbouring elements to read, at any address.
template <class T, int W, bool = shares_words<T, W>> struct UnalignedInput : Contiguous<T, W> {
  AFX_INLINE void load(const T* address) {
    if (is_aligned<T, W>(address)) return Contiguous<T, W>::load(address);
    AFX_LANES(W) {
      Contiguous<T, 1> element;
      element.load(address + l);
      this->lane[l] = element[0];
    }
  }
};

/// Narrow elements come in the aligned words that hold them. They are shifted only when they are
/// used, so that one load need not wait for another.
template <class T, int W> struct UnalignedInput<T, W, true> {
  static constexpr int per_word = 4 / sizeof(T);
  static constexpr int count = W / per_word;
  u32 words[count + 1];
  u32 offset; ///< Of the first element in the first word, in bytes.

  AFX_INLINE void load(const T* address) {
    offset = static_cast<u32>(reinterpret_cast<u64>(address)) % 4;
    const auto* first = reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(address) - offset);
    AFX_UNROLL
    for (int w = 0; w < count; ++w) words[w] = first[w];
    words[count] = offset == 0 ? 0 : first[count];
  }
  AFX_INLINE T operator[](int l) const {
    const u32 word = __funnelshift_r(words[l / per_word], words[l / per_word + 1], 8 * offset);
    return element_of<T>(word, l % per_word);
  }
};

template <class T, int W> struct MaskedOutput : Contiguous<T, W> {
  LaneMask mask;

  AFX_INLINE void aim(T* address, LaneMask own) {
    this->target = address;
    mask = own;
  }
  AFX_INLINE void store() const {
    if (mask.is_full<W>() && is_aligned<T, W>(this->target)) return Contiguous<T, W>::store();
    AFX_LANES(W) if (mask.has(l)) this->target[l] = this->lane[l];
  }
};

} // namespace afx::prelude
