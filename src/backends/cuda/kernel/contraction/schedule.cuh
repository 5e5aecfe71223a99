#pragma once

// The loops around a contraction on a GPU. Each warp has 16 rows. If tensor cores are in use, four
// further warps do nothing but load their panels.
//
// A block sweeps up to three times: over the tiles that its mask leaves visible; over the hidden
// ones, if they could change a result; and over all, if a weighted sum has not come out finite.

#include "backends/cuda/kernel/contraction/rows.cuh"

namespace afx::prelude {

template <class K> struct ContractionSchedule {
  using Block = BlockPlace<K>;

  /// Every thread takes this course, so that they all meet at its votes.
  template <class Role> static AFX_INLINE void take_part(Role& role) {
#pragma unroll 1
    for (TileSet tiles = TileSet::visible;; tiles = TileSet::hidden) {
      role.sweep(tiles);
      if constexpr (K::has_mask)
        if (tiles == TileSet::visible && Block::any(!role.can_skip_hidden())) continue;
      break;
    }
    const bool is_sound = role.finish_totals();
    if constexpr (K::may_sweep_again)
      if (Block::any(!is_sound)) role.sweep_carefully();
  }

  template <class Panels> static AFX_INLINE void compute(const Block& block, Panels& panels) {
    TileRows<K, Panels> rows(block, panels);
    take_part(rows);
    rows.store();
  }

#if __CUDA_ARCH__ >= 800
  struct Loader {
    const Block& block;
    Panels<K>& panels;

    template <bool WithSums> AFX_INLINE void send(TileSet tiles) {
      block.for_each_tile(tiles, [&](const typename K::At& corner, bool /*is_shown*/) {
        K::Products::each([&](auto product) {
          if constexpr (decltype(product)::Left::parts > 0)
            panels.template send_product<decltype(product)>(corner);
        });
        K::WeightedSums::each([&](auto sum) {
          if constexpr (WithSums && decltype(sum)::Left::parts > 0)
            panels.template send_weighted<decltype(sum)>(corner);
        });
      });
    }

    AFX_INLINE void sweep(TileSet tiles) { send<true>(tiles); }
    AFX_INLINE void sweep_carefully() { send<false>(TileSet::all); }
    AFX_INLINE bool can_skip_hidden() const { return true; }
    AFX_INLINE bool finish_totals() const { return true; }
  };

  /// On Hopper, the loading warps hand over the registers that they can spare.
  template <bool IsLoader> static AFX_INLINE void share_registers() {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    constexpr int at_launch = 65536 / (K::threads * K::resident_blocks) / 8 * 8;
    constexpr int for_loaders = !K::only_copies ? 88 : (at_launch > 128 ? 40 : 32);
    constexpr int for_others = (K::threads * at_launch - 128 * for_loaders) / (2 * K::rows) / 8 * 8;
    if constexpr (IsLoader) asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(for_loaders));
    else asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(for_others));
#endif
  }

  static AFX_INLINE void run_on_tensor_cores(const Block& block) {
    extern __shared__ char memory[];
    // The swizzling of a panel's lines repeats every 1024 bytes.
    Panels<K> panels(block.a, (static_cast<u32>(__cvta_generic_to_shared(memory)) + 1023) & ~1023U);
    __syncthreads();
    if (uniform(threadIdx.x) >= 2 * K::rows) {
      share_registers<true>();
      Loader loader{block, panels};
      take_part(loader);
      asm volatile("cp.async.wait_all;" ::: "memory");
    } else {
      share_registers<false>();
      panels.load_resident(block.corner);
      compute(block, panels);
    }
  }
#else
  static void run_on_tensor_cores(const Block& block); // The planner never asks for it.
#endif

  static AFX_INLINE void run(const typename K::Args& a) {
    const Block block(a);
    if constexpr (K::slots > 0) {
      run_on_tensor_cores(block);
    } else {
      NoPanels none;
      compute(block, none);
    }
  }
};

} // namespace afx::prelude
