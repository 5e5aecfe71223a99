#pragma once

// Lanes on the GPU: up to 16 bytes of neighbouring elements, which one thread keeps in registers.

#include "prelude/reducers.hpp"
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

template <class T> AFX_INLINE const T* aligned(const T* address) {
  return static_cast<const T*>(__builtin_assume_aligned(address, 16));
}

/// The start of so many elements, at a multiple of their number from a row with this alignment.
/// Told so, the compiler merges the accesses to them.
template <int Alignment, int Elements, class T> AFX_INLINE T* record_at(T* address) {
  constexpr int bytes = Alignment | Elements * sizeof(T);
  return static_cast<T*>(__builtin_assume_aligned(address, bytes & -bytes));
}

/// Moves W aligned elements as one access.
template <class T, int W> struct Contiguous : Pack<T, W> {
  T* target;

  static AFX_INLINE auto word() {
    if constexpr (sizeof(T) * W == 16) return uint4{};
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

template <class T, int W>
AFX_INLINE void take_lanes(Sum<T>& total, int /*n*/, const Pack<T, W>& x) {
  const T run = fold<Adding, 0, W>(x);
  if (__builtin_expect(W == 1 || is_sound_sum(run), true)) return total.take(run);
  AFX_LANES(W) total.take(x[l]);
}

template <class T, class How, int W>
AFX_INLINE void take_lanes(Position<T, How>& total, int /*n*/, const Pack<T, W>& x,
                           const Pack<i64, W>& at) {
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

template <class T, int W>
AFX_INLINE void take_lanes(Exponentials<T>& total, int /*n*/, const Pack<T, W>& x) {
  total.admit(fold<Greatest, 0, W>(x));
  Pack<T, W> terms;
  AFX_LANES(W) terms[l] = exp(x[l] - total.base);
  total.sum += fold<Adding, 0, W>(terms);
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
};

/// The state of a reduction during one batch. Any other is the lasting state itself.
template <class State>
using BriefState = typename Choice<same<State, Sum<float>>, BriefSum, State>::Type;

template <class State, class Brief, int W>
AFX_INLINE void begin_briefly(const Pack<State, W>& lasting, Pack<Brief, W>& brief) {
  if constexpr (same<State, Brief>) brief = lasting;
}

template <class State, class Brief, int W>
AFX_INLINE void end_briefly(Pack<State, W>& lasting, const Pack<Brief, W>& brief) {
  if constexpr (same<State, Brief>) lasting = brief;
  else AFX_LANES(W) {
      const bool is_sound = isfinite(brief[l].sum);
      lasting[l].value = fma<double>(is_sound ? brief[l].sum : brief[l].coarse,
                                     is_sound ? 1 : 0x1p8, lasting[l].value);
    }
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
