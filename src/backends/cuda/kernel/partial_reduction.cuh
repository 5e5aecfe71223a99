#pragma once

// The loops around a kernel that adds up the rows of each block, after reducing along them. Its
// axes are the block, the row in it, and the column.

#include "backends/cuda/kernel/reduction.cuh"

namespace afx::prelude {

/// The running totals of W neighbouring columns.
template <class How, class T, int W> struct PartialTotal {
  Pack<Fold<T, How>, W> totals;

  AFX_INLINE void take(int lane, T x) { totals[lane].take(x); }
  AFX_INLINE void merge(const PartialTotal& other) {
    AFX_LANES(W) totals[l].merge(other.totals[l]);
  }
  AFX_INLINE void store(T* address) const { AFX_LANES(W) address[l] = totals[l].result(); }
};

template <class K> struct PartialReductionSchedule {
  AFX_USING_UNITS(Units<K, LaunchedBlock>);
  using Rows = ReductionSchedule<K>;
  using PartialTotals = typename K::PartialTotals;

  /// Gives each thread group K::rows rows, from `first` on. Those from `end` on repeat the block's
  /// first.
  static AFX_INLINE void add_rows(const Args& a, Index first, Index end,
                                  PartialTotals (&sums)[K::unroll]) {
    At at[K::rows];
    bool live[K::rows];
    Held held[K::rows];
    typename Rows::Resident batch[K::rows];
    Totals totals[K::rows];
    AFX_UNROLL
    for (int r = 0; r < K::rows; ++r) {
      const Index row = first + r * RowGroup::per_block() + RowGroup::index();
      live[r] = row < end;
      at[r] = {{static_cast<Index>(blockIdx.x), live[r] ? row : 0}};
      held[r].load(a, at[r]);
      batch[r].load(a, at[r], live[r] ? static_cast<Index>(a.space.inner_units) : 0);
    }

    for_each_pass<K::passes>([&](auto pass) {
      AFX_UNROLL
      for (int r = 0; r < K::rows; ++r) {
        AFX_UNROLL
        for (int s = 0; s < K::unroll; ++s) {
          totals[r].partial_totals = sums[s];
          batch[r].run_unit(s, pass, a, held[r], totals[r]);
          if (live[r]) sums[s] = totals[r].partial_totals;
        }
      }
      Rows::merge(pass, totals);
    });
    AFX_UNROLL
    for (int r = 0; r < K::rows; ++r)
      if (live[r] && RowGroup::member() == 0) K::finish(a, at[r], held[r], totals[r]);
  }

  static AFX_INLINE void run(const Args& a) {
    const auto block = static_cast<Index>(blockIdx.x);
    const auto height = static_cast<Index>(a.space.extent[1]);
    const Index end = min(height, static_cast<Index>(a.space.outer_units) - block * height);
    PartialTotals sums[K::unroll];
#pragma unroll 1
    for (Index first = 0; first < end; first += K::rows * RowGroup::per_block())
      add_rows(a, first, end, sums);

    AFX_UNROLL
    for (int s = 0; s < K::unroll; ++s) {
      const Index unit = RowGroup::member() + s * RowGroup::size();
      sums[s].visit(a, {{block, 0, unit * K::lanes}}, [&](auto& sum, auto* address) {
        ColumnGroup::merge<K::threads>(sum);
        if (ColumnGroup::member() == 0 && unit < a.space.inner_units) sum.store(address);
      });
    }
  }
};

} // namespace afx::prelude
