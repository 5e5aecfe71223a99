#pragma once

// Lanes on the GPU: up to 16 bytes of neighbouring elements, which one thread keeps in registers.

#include "prelude/paired.hpp"
#include "prelude/space.hpp"

#define AFX_LANES(n) AFX_UNROLL for (int l = 0; l < W; ++l)
#define AFX_UNROLL_NESTED AFX_UNROLL

namespace afx::prelude {

template <bool Condition, class Yes, class No> struct Choice {
  using Type = Yes;
};
template <class Yes, class No> struct Choice<false, Yes, No> {
  using Type = No;
};

template <int W, class P> AFX_INLINE int lane_count(const P& /*at*/) { return W; }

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

template <class T> AFX_INLINE T* aligned(T* address) {
  return static_cast<T*>(__builtin_assume_aligned(address, 16));
}

AFX_INLINE void prefetch_line(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/// Whether W elements from here on can move in accesses that are as wide as they can be.
template <class T, int W> AFX_INLINE bool is_aligned(const T* address) {
  return static_cast<u32>(reinterpret_cast<u64>(address)) % min(W * int{sizeof(T)}, 16) == 0;
}

/// Moves W aligned elements in accesses of up to 16 bytes.
template <class T, int W> struct Contiguous : Pack<T, W> {
  T* target;

  static AFX_INLINE auto word() {
    if constexpr (sizeof(T) * W >= 16) return Pack<uint4, sizeof(T) * W / 16>{};
    else if constexpr (sizeof(T) * W == 8) return uint2{};
    else if constexpr (sizeof(T) * W == 4) return u32{};
    else if constexpr (sizeof(T) * W == 2) return u16{};
    else return u8{};
  }
  using Word = decltype(word());

  AFX_INLINE void load(const T* address) {
    static_cast<Pack<T, W>&>(*this) = bit_cast<Pack<T, W>>(*reinterpret_cast<const Word*>(address));
  }
  AFX_INLINE void aim(T* address) { target = address; }
  AFX_INLINE void store() const {
    *reinterpret_cast<Word*>(target) = bit_cast<Word>(static_cast<const Pack<T, W>&>(*this));
  }
};

/// Element `k` of those that share a word.
template <class T> AFX_INLINE T element_of(u32 word, int k) {
  return bit_cast<T>(static_cast<typename Contiguous<T, 1>::Word>(word >> 8 * sizeof(T) * k));
}

template <class T, int W> constexpr bool shares_words = sizeof(T) < 4 && W * sizeof(T) >= 4;

template <class T, int W, bool = shares_words<T, W>> struct AlignedInput : Contiguous<T, W> {};

/// Narrow elements stay in their words until they are used, or each would take a register.
template <class T, int W> struct AlignedInput<T, W, true> {
  static constexpr int per_word = 4 / sizeof(T);
  Contiguous<u32, W / per_word> words;

  AFX_INLINE void load(const T* address) { words.load(reinterpret_cast<const u32*>(address)); }
  AFX_INLINE T operator[](int l) const { return element_of<T>(words[l / per_word], l % per_word); }
};

template <class T, int W> struct Strided : Pack<T, W> {
  T* target;
  i64 stride;

  template <class Index> AFX_INLINE void load(const T* address, Index step) {
    AFX_LANES(W) {
      Contiguous<T, 1> element;
      element.load(address + l * step);
      this->lane[l] = element[0];
    }
  }
  AFX_INLINE void aim(T* address, i64 step) {
    target = address;
    stride = step;
  }
  AFX_INLINE void store() const { AFX_LANES(W) target[l * stride] = this->lane[l]; }
};

/// W records of so many fields, in a row with this alignment. They move in the widest pieces that
/// are aligned.
template <class T, int W, int Fields, int Alignment> struct Records {
  static constexpr int bytes = Alignment | Fields * W * sizeof(T);
  static constexpr int per_piece = (bytes & -bytes) > sizeof(T) ? (bytes & -bytes) / sizeof(T) : 1;
  Contiguous<T, per_piece> pieces[Fields * W / per_piece];

  AFX_INLINE T& at(int l, int field) {
    return pieces[(l * Fields + field) / per_piece][(l * Fields + field) % per_piece];
  }
  AFX_INLINE T at(int l, int field) const {
    return pieces[(l * Fields + field) / per_piece][(l * Fields + field) % per_piece];
  }
  AFX_INLINE void load(const T* address) {
    AFX_UNROLL
    for (int i = 0; i < Fields * W / per_piece; ++i) pieces[i].load(address + i * per_piece);
  }
  AFX_INLINE void store(T* address) {
    AFX_UNROLL
    for (int i = 0; i < Fields * W / per_piece; ++i) {
      pieces[i].aim(address + i * per_piece);
      pieces[i].store();
    }
  }
};

template <class How, int First, int Count, class T, int W> AFX_INLINE T fold(const Pack<T, W>& x) {
  if constexpr (Count == 1) return x[First];
  else
    return How::combine(fold<How, First, Count / 2>(x), fold<How, First + Count / 2, Count / 2>(x));
}

template <class Total, class T, int W>
AFX_INLINE void take_lanes(Total& total, int /*n*/, const Pack<T, W>& x) {
  AFX_LANES(W) total.take(x[l]);
}

template <class T, class How, int W>
AFX_INLINE void take_lanes(Fold<T, How>& total, int /*n*/, const Pack<T, W>& x) {
  total.take(fold<How, 0, W>(x));
}

template <class Total, class T, int W> AFX_INLINE void add_run(Total& total, const Pack<T, W>& x) {
  const T run = fold<Adding, 0, W>(x);
  if (__builtin_expect(W == 1 || is_sound_sum(run), true)) return total.take(run);
  AFX_LANES(W) total.take(x[l]);
}

template <class T, int W>
AFX_INLINE void take_lanes(Sum<T>& total, int /*n*/, const Pack<T, W>& x) {
  add_run(total, x);
}

template <class T, int W>
AFX_INLINE void take_lanes(PairedSum<T>& total, int /*n*/, const Pack<T, W>& x) {
  add_run(total, x);
}

template <class T, class How, int W>
AFX_INLINE void take_lanes(Position<T, How>& total, int /*n*/, const Pack<T, W>& x,
                           const Pack<i64, W>& at) {
  if (W > 2 && !total.loses_to(fold<How, 0, W>(x), at[0])) return;
  AFX_LANES(W) total.take(x[l], at[l]);
}

template <class T, int W>
AFX_INLINE void take_lanes(Moments<T>& total, int /*n*/, const Pack<T, W>& x) {
  if (total.count == 0) total.origin = x[0];
  AFX_LANES(W) {
    const double offset = x[l] - total.origin;
    total.squares = fma(offset, offset, total.squares);
    total.sum += offset;
  }
  total.count += W;
}

template <class T, class Wide, int W>
AFX_INLINE void take_lanes(Exponentials<T, Wide>& total, int /*n*/, const Pack<T, W>& x) {
  total.admit(fold<Greatest, 0, W>(x));
  Pack<T, W> terms;
  AFX_LANES(W) terms[l] = exp(x[l] - total.base);
  total.sum = total.sum + fold<Adding, 0, W>(terms);
}

/// The sum of the few floats of one batch. Converting to double is slow, so they are added as they
/// are, and scaled down too in case that overflows.
struct BriefSum {
  float sum = 0;
  float coarse = 0;

  AFX_INLINE void take(float x) {
    sum += x;
    coarse = fma(x, 0x1p-8F, coarse);
  }
  AFX_INLINE void add_to(Sum<float>& total) const {
    const bool is_sound = isfinite(sum);
    total.value = fma<double>(is_sound ? sum : coarse, is_sound ? 1 : 0x1p8, total.value);
  }
  AFX_INLINE void add_to(PairedSum<float>& total) const {
    if (__builtin_expect(isfinite(sum), true)) total.take(sum);
    else total.spilled += coarse * 0x1p8;
  }
};

/// The state of a reduction during one batch. Any other is the lasting state itself.
template <class State>
using BriefState = typename Choice<same<State, Sum<float>> || same<State, PairedSum<float>>,
                                   BriefSum, State>::Type;

template <class State, class Brief, int W>
AFX_INLINE void begin_briefly(const Pack<State, W>& lasting, Pack<Brief, W>& brief) {
  if constexpr (same<State, Brief>) brief = lasting;
}

template <class State, class Brief, int W>
AFX_INLINE void end_briefly(Pack<State, W>& lasting, const Pack<Brief, W>& brief) {
  if constexpr (same<State, Brief>) lasting = brief;
  else AFX_LANES(W) brief[l].add_to(lasting[l]);
}

/// Ends a kernel at one point, for a schedule that has made the kernel's only sum itself.
template <class K, class T>
AFX_INLINE void finish_sum(const typename K::Args& a, const typename K::At& at, T sum) {
  typename K::template Totals<1> totals;
  totals.pair(Pass<0>{}, totals, [&](auto& total, auto& /*same*/) { total[0].take(sum); });
  K::finish(a, at, typename K::template Held<1>{}, totals);
}

// Atomics are the slow part, so those that would change nothing are left out. A maximum only grows,
// which makes a stale reading of it safe.
AFX_INLINE void combine_atomically(Adding /*how*/, i64* total, i64 x) {
  if (x != 0) atomicAdd(reinterpret_cast<u64*>(total), static_cast<u64>(x));
}
AFX_INLINE void combine_atomically(Greatest /*how*/, i64* total, i64 x) {
  if (x > __ldcg(total)) atomicMax(total, x);
}

#define AFX_SCATTER(name, statement)                                                               \
  template <class T, int W>                                                                        \
  AFX_INLINE void name(T* to, int /*n*/, const Pack<i64, W>& at, const Pack<T, W>& x) {            \
    AFX_LANES(W) if (at[l] >= 0) statement;                                                        \
  }

AFX_SCATTER(scatter_lanes, to[at[l]] = x[l])
AFX_SCATTER(scatter_add_lanes, combine_atomically(Adding{}, to + at[l], x[l]))
AFX_SCATTER(scatter_max_lanes, combine_atomically(Greatest{}, to + at[l], x[l]))

} // namespace afx::prelude
