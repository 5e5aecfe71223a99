#pragma once

// A block's part of a contraction: which rows and tiles it has, and how its factors reach it.

#include "backends/cuda/kernel/contraction/tensor_cores.cuh"
#include "prelude/contraction.hpp"

namespace afx::prelude {

/// Tells the compiler that all threads of a warp have one value, which then needs no register each.
AFX_INLINE u32 uniform(u32 x) { return __shfl_sync(~0U, x, 0); }

/// Blocks that have the same rows are slices. They share out the columns if the kernel folds
/// nothing, and otherwise the width of its weighted sum.
template <class K> struct BlockPlace {
  using Index = typename K::Index;

  const typename K::Args& a;
  typename K::At corner; ///< Its first row, column and element of a weighted sum.
  Index end;             ///< Of its columns.
  bool is_first_slice;

  AFX_INLINE explicit BlockPlace(const typename K::Args& arguments) : a(arguments) {
    const auto slices = static_cast<u32>(a.space.inner_units);
    const auto row_tiles = static_cast<u32>((a.space.extent[K::row_axis] - 1) / K::rows + 1);
    const Index slice = blockIdx.x % slices;
    const auto [item, row_tile] = rows_of(blockIdx.x / slices, row_tiles);
    corner = item_at<K>(a, item);
    corner.i[K::row_axis] = Index(row_tile) * K::rows;
    end = static_cast<Index>(a.space.extent[K::column_axis]);
    is_first_slice = slice == 0;
    K::WeightedSums::each([&](auto sum) { corner.i[sum.axis] = slice * sum.width; });
    if constexpr (K::stores_points) {
      const Index share = ((end - 1) / K::columns / Index(slices) + 1) * K::columns;
      corner.i[K::column_axis] = slice * share;
      end = min(end, (slice + 1) * share);
    }
  }

  /// Under a causal mask the last rows have the most work, so they start first: among enough items
  /// to fill the device a few times, whose factors then share its cache.
  AFX_INLINE uint2 rows_of(u32 unit, u32 row_tiles) const {
    if constexpr (!K::has_mask) return {unit / row_tiles, unit % row_tiles};
    const u32 together = 511 / row_tiles + 1;
    const u32 first = unit / (together * row_tiles) * together;
    const u32 items = min(together, static_cast<u32>(a.space.outer_units) / row_tiles - first);
    unit -= first * row_tiles;
    return {first + unit % items, row_tiles - 1 - unit / items};
  }

  /// Calls `visit(corner, is_shown)`. All threads of a warp must call it together.
  template <class Visit> AFX_INLINE void for_each_tile(TileSet wanted, Visit visit) const {
    auto tile = corner;
    auto& column = tile.i[K::column_axis];
    if constexpr (K::has_mask) {
      const Index tiles = (end - 1) / K::columns + 1;
#pragma unroll 1
      for (Index first = 0; first < tiles; first += warp_size) {
        auto own = corner;
        own.i[K::row_axis] /= K::rows;
        own.i[K::column_axis] = first + threadIdx.x % warp_size;
        const bool is_tile = own.i[K::column_axis] < tiles;
        const Visibility visibility = is_tile ? K::visibility(a, own) : Visibility::mixed;
        const u32 shown = __ballot_sync(~0U, visibility == Visibility::shown);
#pragma unroll 1
        for (u32 left = __ballot_sync(~0U, is_tile && visits(wanted, visibility)); left != 0;
             left &= left - 1) {
          const int next = __ffs(left) - 1;
          column = (first + next) * K::columns;
          visit(tile, (shown >> next & 1) != 0);
        }
      }
    } else {
#pragma unroll 1
      for (; column < end; column += K::columns) visit(tile, true);
    }
  }

  /// Whether any thread of the block says so. They may call it from different places.
  static AFX_INLINE bool any(bool vote) {
    u32 result;
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; barrier.red.or.pred p, 1, %2, p;"
                 "selp.u32 %0, 1, 0, p; }"
                 : "=r"(result)
                 : "r"(u32{vote}), "n"(K::threads)
                 : "memory");
    return uniform(result) != 0;
  }
};

/// For a kernel that has no use for tensor cores.
struct NoPanels {
  template <class Product, class Tiles> void receive_product(Tiles& tiles) = delete;
  template <class Weighted, class T> void receive_weighted(const Tile<T>&, Tile<T>*) = delete;
};

#if __CUDA_ARCH__ >= 800

/// Both ends of the traffic in panels. Each `send` is for the loading warps, and gives the others
/// just what its counterpart receives.
template <class K> class Panels {
public:
  using Args = typename K::Args;
  using At = typename K::At;
  static constexpr int strips = K::columns / 64;
  static constexpr int groups = K::rows / 64;

  /// `memory` has the queue, the resident panels and then the barriers.
  AFX_INLINE Panels(const Args& a, u32 memory)
      : a_(a), resident_(memory + PanelQueue<K>::bytes),
        queue_(memory, resident_ + K::resident_panels * panel_bytes) {}

  /// Each group of four warps loads its own rows.
  AFX_INLINE void load_resident(const At& corner) const {
    if constexpr (K::resident_panels > 0) {
      K::Products::each([&](auto product) {
        using Product = decltype(product);
#pragma unroll 1
        for (int p = 0; 4 * p < Product::resident_steps; ++p) {
          const At first = advanced(corner, Product::axis, p);
          if constexpr (Product::stays_whole)
            WholePanel<K, Product>(resident_panel<Product>(p)).fill(a_, first);
          else if constexpr (Product::resident_steps > 0)
            PanelShare<K, typename Product::Left, typename Product::Part>(
                a_, advanced(first, K::row_axis, group_))
                .put(resident_panel<Product>(p));
        }
      });
      asm volatile("cp.async.wait_all;" ::: "memory");
      show_to_tensor_cores();
      asm volatile("barrier.sync %0, 128;" ::"r"(2 + group_) : "memory");
    }
  }

  template <class Product> AFX_INLINE void send_product(At corner) {
    using Part = typename Product::Part;
#pragma unroll 1
    for (auto& k = corner.i[Product::axis]; k < a_.space.extent[Product::axis]; k += 64) {
#pragma unroll 1
      for (int g = 0; g < (Product::resident_steps == 0 ? groups : 0); ++g)
        queue_.template send<typename Product::Left, Part>(a_, advanced(corner, K::row_axis, g));
#pragma unroll 1
      for (int s = 0; s < strips; ++s)
        queue_.template send<typename Product::Right, Part>(a_,
                                                            advanced(corner, K::column_axis, s));
    }
  }

  template <class Product> AFX_INLINE void receive_product(Tile<float> (&tiles)[strips]) {
    LoadedLeft<Product> left;
    if constexpr (Product::resident_steps > 0) {
      AFX_UNROLL
      for (int p = 0; 4 * p < Product::resident_steps; ++p) {
        const int steps = Product::resident_steps - 4 * p;
        if constexpr (Product::stays_whole)
          left.convert(WholePanel<K, Product>(resident_panel<Product>(p)).tile());
        else left.load(resident_panel<Product>(p), steps);
        PanelProduct<Product, K::columns>::run(tiles, left, queue_, steps, p > 0);
      }
    } else {
      AFX_UNROLL
      for (Tile<float>& tile : tiles) tile = {};
#pragma unroll 1
      for (auto rest = static_cast<typename K::Index>(a_.space.extent[Product::axis]); rest > 0;
           rest -= 64) {
        u32 own = 0;
        AFX_UNROLL
        for (int g = 0; g < groups; ++g) {
          const u32 panel = queue_.receive();
          own = g == group_ ? panel : own;
        }
        left.load(own, 4);
        if (!left.holds_panel) queue_.release(groups);
        PanelProduct<Product, K::columns>::run(tiles, left, queue_, 4, true,
                                               left.holds_panel ? groups : 0);
      }
    }
  }

  template <class Weighted> AFX_INLINE void send_weighted(const At& corner) {
#pragma unroll 1
    for (int p = 0; 64 * p < Weighted::width; ++p)
      queue_.template send<typename Weighted::Right, typename Weighted::Part>(
          a_, advanced(corner, Weighted::axis, p));
  }

  template <class Weighted, class T>
  AFX_INLINE void receive_weighted(const Tile<T>& weights, Tile<T>* sums) {
    LeftFragments<Weighted> left;
    left.convert(weights);
    PanelProduct<Weighted, Weighted::width>::run(sums, left, queue_, 4, true);
  }

private:
  static AFX_INLINE At advanced(At at, int axis, int panels) {
    at.i[axis] += 64 * panels;
    return at;
  }

  template <class Product> AFX_INLINE u32 resident_panel(int p) const {
    constexpr int each = Product::stays_whole ? 2 : Product::Left::parts;
    return resident_ + (Product::first_resident + (groups * p + group_) * each) * panel_bytes;
  }

  const Args& a_;
  u32 resident_;
  int group_ = uniform(threadIdx.x / 128);
  PanelQueue<K> queue_;
};

#endif

} // namespace afx::prelude
