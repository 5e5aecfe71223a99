#pragma once

// How a factor reaches the tensor cores: in panels of 64 by 64 half-precision numbers in shared
// memory, which one group of four warps fills while the others multiply.
//
// A line of a panel is 64 elements that are neighbours in memory, in 8 runs of 16 bytes. Each line
// has its runs in another order, so that the same run of 8 lines lies in all the banks.

#include "backends/cuda/kernel/contraction/tile.cuh"

#if __CUDA_ARCH__ >= 800

namespace afx::prelude {

constexpr u32 panel_bytes = 64 * 128;

AFX_INLINE u32 place_in_panel(u32 line, u32 run) { return 128 * line + 16 * (run ^ line % 8); }

/// A float is multiplied by this before it is split, so that the least part of the least float is
/// still a normal number. What overflows then is not finite, and is computed again.
template <class Factor> constexpr float split_scale = Factor::parts > 1 ? 0x1p24F : 1;

/// Two neighbouring elements, as a word for each of their parts. The greatest part comes first.
template <class Factor, class Part> AFX_INLINE Pack<u32, Factor::parts> split(float x, float y) {
  Pack<u32, Factor::parts> words;
  x *= split_scale<Factor>;
  y *= split_scale<Factor>;
  AFX_UNROLL
  for (int part = 0; part < Factor::parts; ++part) {
    if constexpr (same<Part, Half>)
      asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(words[part]) : "f"(y), "f"(x));
    else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(words[part]) : "f"(y), "f"(x));
    x -= bit_cast<float>(words[part] << 16);
    y -= bit_cast<float>(words[part] & 0xffff0000U);
  }
  return words;
}

/// One thread's share of a panel: the same run of every 16th line. Past an edge there are zeros.
template <class K, class Factor, class Part> struct PanelShare {
  using Args = typename K::Args;
  using At = typename K::At;
  using Index = typename K::Index;
  static constexpr int lines = 4;

  const Args& a;
  At first; ///< Of its first run.
  Pack<float, 8> runs[lines];

  static AFX_INLINE u32 first_line() { return threadIdx.x % 128 / 8; }
  static AFX_INLINE u32 run() { return threadIdx.x % 8; }
  AFX_INLINE Index extent(int axis) const { return static_cast<Index>(a.space.extent[axis]); }

  /// Unless the factor is a copy, this starts to compute the elements.
  AFX_INLINE PanelShare(const Args& arguments, const At& corner) : a(arguments), first(corner) {
    first.i[Factor::line_axis] += first_line();
    first.i[Factor::lane_axis] += 8 * run();
    if constexpr (!Factor::is_copy) {
      const Index rest = extent(Factor::lane_axis) - corner.i[Factor::lane_axis];
      if (rest >= 64 || rest % 8 == 0) compute<8>();
      else compute<1>();
    }
  }

  /// Where some elements of a run are, and how many of the run are left inside the factor.
  struct Piece {
    At at;
    Index left;
  };
  AFX_INLINE Piece piece(int line, int lane) const {
    At at = first;
    at.i[Factor::line_axis] += 16 * line;
    at.i[Factor::lane_axis] += lane;
    const Index left = extent(Factor::lane_axis) - at.i[Factor::lane_axis];
    const bool is_inside = at.i[Factor::line_axis] < extent(Factor::line_axis) && left > 0;
    if (!is_inside) at.i[Factor::line_axis] = at.i[Factor::lane_axis] = 0;
    return {at, is_inside ? left : 0};
  }

  /// It has no branch, so all its loads are in flight together.
  template <int W> AFX_INLINE void compute() {
    AFX_UNROLL
    for (int line = 0; line < lines; ++line) {
      AFX_UNROLL
      for (int lane = 0; lane < 8; lane += W) {
        const auto [at, left] = piece(line, lane);
        Pack<float, W> x;
        Factor::load(a, at, x);
        AFX_LANES(W) runs[line][lane + l] = left > 0 ? x[l] : 0;
      }
    }
  }

  /// The parts go to consecutive panels. A copy only starts here.
  AFX_INLINE void put(u32 panel) const {
    AFX_UNROLL
    for (int line = 0; line < lines; ++line) {
      const u32 to = panel + place_in_panel(first_line(), run()) + 16 * 128 * line;
      if constexpr (Factor::is_copy) {
        const auto [at, left] = piece(line, 0);
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to),
                     "l"(Factor::address(a, at)), "r"(static_cast<u32>(2 * min(left, Index{8})))
                     : "memory");
      } else {
        Pack<u32, Factor::parts> words[4];
        AFX_UNROLL
        for (int i = 0; i < 4; ++i)
          words[i] = split<Factor, Part>(runs[line][2 * i], runs[line][2 * i + 1]);
        AFX_UNROLL
        for (int part = 0; part < Factor::parts; ++part)
          asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to + part * panel_bytes),
                       "r"(words[0][part]), "r"(words[1][part]), "r"(words[2][part]),
                       "r"(words[3][part])
                       : "memory");
      }
    }
  }
};

/// 64 rows by 64 steps of a left factor as floats, which take a third less room than their parts.
/// Each thread keeps its own elements there, and splits them at every use.
template <class K, class Product> struct WholePanel {
  u32 own;

  AFX_INLINE explicit WholePanel(u32 panel) : own(panel + threadIdx.x % 128 * 16) {}

  AFX_INLINE void fill(const typename K::Args& a, const typename K::At& corner) const {
    Tile<float> x;
    AFX_UNROLL
    for (int e = 0; e < 32; ++e) {
      const int step = x.column_of(e % 16);
      const auto at =
          moved(a, moved(a, corner, K::row_axis, x.row_of(e / 16)), Product::axis, step);
      const float value = element<typename Product::Left, float>(a, at);
      x.at(e / 16, e % 16) = at.i[Product::axis] == corner.i[Product::axis] + step ? value : 0;
    }
    AFX_UNROLL
    for (int e = 0; e < 32; e += 4)
      asm volatile("st.shared.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(own + 512 * e), "f"(x[e]),
                   "f"(x[e + 1]), "f"(x[e + 2]), "f"(x[e + 3])
                   : "memory");
  }

  AFX_INLINE Tile<float> tile() const {
    Tile<float> x;
    AFX_UNROLL
    for (int e = 0; e < 32; e += 4)
      asm volatile("ld.shared.v4.f32 {%0, %1, %2, %3}, [%4];"
                   : "=f"(x[e]), "=f"(x[e + 1]), "=f"(x[e + 2]), "=f"(x[e + 3])
                   : "r"(own + 512 * e)
                   : "memory");
    return x;
  }
};

/// Hopper's tensor cores read shared memory by another path than threads store to it.
AFX_INLINE void show_to_tensor_cores() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

/// A ring of slots for panels. Each has a barrier that says when it is full, and one that says when
/// it is empty. Every thread has its own copy of this object, and they all meet the same panels in
/// the same order.
template <class K> class PanelQueue {
public:
  static constexpr u32 bytes = K::slots * K::slot_bytes;

  /// The barriers lie at `barriers`. All threads must meet before they use the queue.
  AFX_INLINE PanelQueue(u32 memory, u32 barriers) : memory_(memory), barriers_(barriers) {
    if (threadIdx.x >= K::slots) return;
    asm volatile("mbarrier.init.shared.b64 [%0], 128;" ::"r"(full(threadIdx.x)) : "memory");
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(empty(threadIdx.x)), "n"(2 * K::rows)
                 : "memory");
  }

  template <class Factor, class Part>
  AFX_INLINE void send(const typename K::Args& a, const typename K::At& corner) {
    const PanelShare<K, Factor, Part> share(a, corner);
    await(empty(next_), lap_ ^ 1);
    share.put(memory_ + next_ * K::slot_bytes);
    if constexpr (Factor::is_copy) {
      asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(full(next_)) : "memory");
    } else {
      show_to_tensor_cores();
      arrive(full(next_));
    }
    advance();
  }

  /// Waits for the next panel, and returns where it is.
  AFX_INLINE u32 receive() {
    await(full(next_), lap_);
    const u32 panel = memory_ + next_ * K::slot_bytes;
    advance();
    return panel;
  }

  /// Gives back the last few that were received.
  AFX_INLINE void release(int count) const {
    AFX_UNROLL
    for (int back = count; back > 0; --back)
      arrive(empty(next_ >= back ? next_ - back : next_ + K::slots - back));
  }

private:
  AFX_INLINE u32 full(u32 slot) const { return barriers_ + 16 * slot; }
  AFX_INLINE u32 empty(u32 slot) const { return full(slot) + 8; }

  AFX_INLINE void advance() {
    const bool wraps = next_ + 1 == K::slots;
    next_ = wraps ? 0 : next_ + 1;
    lap_ ^= wraps;
  }

  static AFX_INLINE void arrive(u32 barrier) {
    asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(barrier)
                 : "memory");
  }

  static AFX_INLINE void await(u32 barrier, u32 lap) {
    asm volatile("{ .reg .pred done; again:"
#if __CUDA_ARCH__ >= 900
                 "mbarrier.try_wait.parity.shared.b64 done, [%0], %1;"
#else
                 "mbarrier.test_wait.parity.shared.b64 done, [%0], %1;"
#endif
                 "@!done bra again; }" ::"r"(barrier),
                 "r"(lap)
                 : "memory");
  }

  u32 memory_;
  u32 barriers_;
  int next_ = 0;
  u32 lap_ = 0; ///< Only whether it is odd.
};

} // namespace afx::prelude

#endif
