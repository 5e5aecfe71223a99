#pragma once

// Products of a left factor in registers and panels in shared memory. On Hopper four warps issue
// each instruction together; on other GPUs each warp issues its own.
//
// An element of a product has the same bits in every kernel, whatever its tile and whichever
// factor is the left one, since its terms always meet in the same order.

#include "backends/cuda/kernel/contraction/panels.cuh"

#if __CUDA_ARCH__ >= 800

namespace afx::prelude {

/// Of 16 rows by 16 steps along the sum, or 16 steps by 16 columns.
using Fragment = Pack<u32, 4>;

/// Keeps the compiler from moving the uses of registers across this point.
template <class T, int W> AFX_INLINE void pin(Pack<T, W>& x) {
  AFX_LANES(W) {
    if constexpr (same<T, float>) asm volatile("" : "+f"(x[l]));
    else asm volatile("" : "+r"(x[l]));
  }
}

/// Reads a square of 16 elements that starts at `across` and `along`, as four blocks of 8 by 8.
/// With `IsLeft`, the second block is the next one across; otherwise it is the next one along.
template <class Factor, bool IsLeft>
AFX_INLINE Fragment load_fragment(u32 panel, u32 across, u32 along) {
  const u32 lane = threadIdx.x % warp_size;
  across += (IsLeft ? lane / 8 % 2 : lane / 16) * 8;
  along += (IsLeft ? lane / 16 : lane / 8 % 2) * 8;
  Fragment x;
  if constexpr (Factor::runs_along_sum)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(panel + place_in_panel(across + lane % 8, along / 8))
                 : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(x[0]), "=r"(x[1]), "=r"(x[2]), "=r"(x[3])
                 : "r"(panel + place_in_panel(along + lane % 8, across / 8))
                 : "memory");
  return x;
}

/// A warp's rows of a left factor in registers, for up to four steps.
template <class Product> struct LeftFragments {
  using Left = typename Product::Left;
  static constexpr bool holds_panel = false;
  Fragment at[Left::parts][4];

  AFX_INLINE const Fragment& operator()(int part, int step) const { return at[part][step]; }
  AFX_INLINE void settle(int steps) {
    AFX_UNROLL
    for (int i = 0; i < Left::parts * 4; ++i)
      if (i % 4 < steps) pin(at[i / 4][i % 4]);
  }

  AFX_INLINE void load(u32 panel, int steps) {
    AFX_UNROLL
    for (int i = 0; i < Left::parts * 4; ++i)
      if (i % 4 < steps)
        at[i / 4][i % 4] = load_fragment<Left, true>(panel + i / 4 * panel_bytes,
                                                     threadIdx.x / warp_size % 4 * 16, i % 4 * 16);
  }

  /// A tile's results lie just where the next product wants its left factor.
  AFX_INLINE void convert(const Tile<float>& tile) {
    AFX_UNROLL
    for (int pair = 0; pair < 16; ++pair) {
      const auto words = split<Left, typename Product::Part>(tile[2 * pair], tile[2 * pair + 1]);
      AFX_UNROLL
      for (int part = 0; part < Left::parts; ++part) at[part][pair / 4][pair % 4] = words[part];
    }
  }
};

#ifdef __CUDA_ARCH_FEAT_SM90_ALL

// clang-format off
#define AFX_SUMS_16 "%0, %1, %2, %3, %4, %5, %6, %7"
#define AFX_SUMS_32 AFX_SUMS_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define AFX_SUMS_48 AFX_SUMS_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define AFX_SUMS_64 AFX_SUMS_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define AFX_FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define AFX_WGMMA(count, type, factor, flags, ...)                                                 \
  if (columns == count)                                                                            \
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %33, 0;"                                    \
                 "wgmma.mma_async.sync.aligned.m64n" #count "k16.f32." type "." type               \
                 " {" AFX_SUMS_##count "}, " factor ", %32, adds, 1, 1, " flags "; }"              \
                 : AFX_FOUR(0), AFX_FOUR(4), AFX_FOUR(8), AFX_FOUR(12),                            \
                   AFX_FOUR(16), AFX_FOUR(20), AFX_FOUR(24), AFX_FOUR(28)                          \
                 : "l"(PanelStep<Right>(panel, step).descriptor), "r"(int{adds}),                  \
                   "n"(int{!Right::runs_along_sum}), __VA_ARGS__);
#define AFX_WGMMA_OF(type, ...)                                                                    \
  { AFX_WGMMA(16, type, __VA_ARGS__) AFX_WGMMA(32, type, __VA_ARGS__)                              \
    AFX_WGMMA(48, type, __VA_ARGS__) AFX_WGMMA(64, type, __VA_ARGS__) }
#define AFX_WGMMA_WITH(...)                                                                        \
  if constexpr (same<Part, Half>) AFX_WGMMA_OF("f16", __VA_ARGS__)                                 \
  else AFX_WGMMA_OF("bf16", __VA_ARGS__)
// clang-format on

/// Tells the tensor cores where one step of a factor is.
template <class Factor> struct PanelStep {
  /// Groups of 8 lines lie 1024 bytes apart, and their runs are swizzled over 128 bytes.
  static constexpr u64 layout = u64{1} << 62 | u64{1024 / 16} << 32 | u64{1024 / 16} << 16;
  u64 descriptor;

  AFX_INLINE PanelStep(u32 panel, int step)
      : descriptor(layout | (panel / 16 + step * (Factor::runs_along_sum ? 2 : 128))) {}
};

/// Starts one step of a product with so many columns of a panel.
template <class Right, class Part>
AFX_INLINE void issue(Tile<float>& sums, const Fragment& left, u32 panel, int step, int columns,
                      bool adds) {
  AFX_WGMMA_WITH("{%35, %36, %37, %38}", "%34", "r"(left[0]), "r"(left[1]), "r"(left[2]),
                 "r"(left[3]))
}

template <class Right, class Part, class Left>
AFX_INLINE void issue(Tile<float>& sums, PanelStep<Left> left, u32 panel, int step, int columns,
                      bool adds) {
  AFX_WGMMA_WITH("%35", "%36, %34", "l"(left.descriptor), "n"(int{!Left::runs_along_sum}))
}

/// A left factor that stays in its panel, and takes no registers.
template <class Product> struct LeftPanel {
  static constexpr bool holds_panel = true;
  u32 first;

  AFX_INLINE void load(u32 panel, int /*steps*/) { first = panel; }
  AFX_INLINE void settle(int /*steps*/) {}
  AFX_INLINE PanelStep<typename Product::Left> operator()(int part, int step) const {
    return {first + part * panel_bytes, step};
  }
};

/// Each part of a split factor is used several times, and so is better read once.
template <class Product>
using LoadedLeft =
    typename Choice<Product::is_split, LeftFragments<Product>, LeftPanel<Product>>::Type;

AFX_INLINE void begin_issuing() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
AFX_INLINE void await_issued() {
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
}

#else

#define AFX_MMA(type)                                                                              \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, "             \
      "{%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                              \
      : "+f"(own[0]), "+f"(own[1]), "+f"(own[2]), "+f"(own[3])                                     \
      : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[2 * half]),              \
        "r"(right[2 * half + 1]))

template <class Right, class Part>
AFX_INLINE void issue(Tile<float>& sums, const Fragment& left, u32 panel, int step, int columns,
                      bool adds) {
  if (!adds) sums = {};
  AFX_UNROLL
  for (int column = 0; column < 64; column += 16) {
    if (column >= columns) break;
    const Fragment right = load_fragment<Right, false>(panel, column, 16 * step);
    AFX_UNROLL
    for (int half = 0; half < 2; ++half) {
      float* const own = &sums[column / 2 + 4 * half];
      if constexpr (same<Part, Half>) AFX_MMA("f16");
      else AFX_MMA("bf16");
    }
  }
}

template <class Product> using LoadedLeft = LeftFragments<Product>;

AFX_INLINE void begin_issuing() {}
AFX_INLINE void await_issued() {}

#endif

/// Multiplies `left` by the next panels of the queue, which have `Width` columns in all.
template <class Product, int Width> class PanelProduct {
public:
  /// It gives those panels back, and so many that were received before them.
  template <class Rows, class Queue>
  static AFX_INLINE void run(Tile<float>* sums, Rows& left, Queue& queue, int steps, bool adds,
                             int earlier = 0) {
    left.settle(steps);
    if constexpr (Product::is_split) {
      run_in_parts(sums, left, queue, steps, adds);
    } else {
      run_whole(sums, left, queue, steps, adds);
      queue.release(earlier + panels);
    }
  }

private:
  using Left = typename Product::Left;
  using Right = typename Product::Right;
  static constexpr int panels = (Width + 63) / 64;

  template <class Rows>
  static AFX_INLINE void issue_steps(Tile<float>& sums, const Rows& left, int part, u32 panel,
                                     int index, int steps, bool adds) {
    AFX_UNROLL
    for (int step = 0; step < 4; ++step)
      if (step < steps)
        issue<Right, typename Product::Part>(sums, left(part, step), panel, step,
                                             index + 1 < panels ? 64 : Width - 64 * index,
                                             adds || step > 0);
  }

  template <class Rows, class Queue>
  static AFX_INLINE void run_whole(Tile<float>* sums, const Rows& left, Queue& queue, int steps,
                                   bool adds) {
    u32 right[panels];
    AFX_UNROLL
    for (int p = 0; p < panels; ++p) {
      right[p] = queue.receive();
      if (adds) pin(sums[p]);
    }
    begin_issuing();
    AFX_UNROLL
    for (int p = 0; p < panels; ++p) issue_steps(sums[p], left, 0, right[p], p, steps, adds);
    await_issued();
    AFX_UNROLL
    for (int p = 0; p < panels; ++p) pin(sums[p]);
  }

  /// Tensor cores truncate as they add. So the product of the leading parts, which they nearly
  /// always get exact, is kept apart from the rest, and ordinary arithmetic adds both to the total.
  template <class Queue>
  static AFX_INLINE void run_in_parts(Tile<float>* sums, const LeftFragments<Product>& left,
                                      Queue& queue, int steps, bool adds) {
    constexpr int orders = Left::parts > Right::parts ? Left::parts : Right::parts;
    constexpr float scale = 1 / (split_scale<Left> * split_scale<Right>);
    AFX_UNROLL
    for (int p = 0; p < panels; ++p) {
      const u32 right = queue.receive();
      const Tile<float> rest = sum_of_orders<orders - 1, 1>(left, right, p, steps);
      const Tile<float> leading = sum_of_orders<0, 0>(left, right, p, steps);
      queue.release(1);
      AFX_UNROLL
      for (int e = 0; e < 32; ++e)
        if (64 * p + 2 * e < Width)
          sums[p][e] = fma(leading[e] + rest[e], scale, adds ? sums[p][e] : 0);
    }
  }

  /// The products of parts i and j with i + j from `First` down to `Last`.
  template <int First, int Last>
  static AFX_INLINE Tile<float> sum_of_orders(const LeftFragments<Product>& left, u32 right,
                                              int index, int steps) {
    Tile<float> sum;
    bool has_begun = false;
    begin_issuing();
    AFX_UNROLL
    for (int order = First; order >= Last; --order) {
      AFX_UNROLL
      for (int first = 0; first <= First; ++first) {
        const int i = Product::is_transposed ? order - first : first;
        const int j = order - i;
        if (first > order || i >= Left::parts || j >= Right::parts) continue;
        issue_steps(sum, left, i, right + j * panel_bytes, index, steps, has_begun);
        has_begun = true;
      }
    }
    await_issued();
    pin(sum);
    return sum;
  }
};

} // namespace afx::prelude

#endif
