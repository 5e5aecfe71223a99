#pragma once

// What a thread does with the tiles of a contraction: the reductions and the weighted sums of its
// two rows.

#include "backends/cuda/kernel/contraction/arithmetic.cuh"
#include "backends/cuda/kernel/contraction/block.cuh"

namespace afx::prelude {

#define AFX_LANES_OF(count) AFX_UNROLL for (int l = 0; l < (count); ++l)

template <class T> T copy_of(T x);

template <class K, class Panels> class TileRows {
public:
  using T = typename K::Weight;
  using At = typename K::At;

  AFX_INLINE TileRows(const BlockPlace<K>& block, Panels& panels)
      : a_(block.a), block_(block), panels_(panels) {}

  AFX_INLINE void sweep(TileSet tiles) {
    block_.for_each_tile(tiles, [&](const At& corner, bool is_shown) {
      for_each_strip(corner, [&](const At& strip, Lanes(&x)[2]) {
        if (is_shown && strip.i[K::column_axis] + 64 <= block_.end && can_divide_quickly(strip, x))
          take<true>(strip, x);
        else take<false>(strip, x);
        K::WeightedSums::each([&](auto sum) {
          if constexpr (decltype(sum)::Left::parts == 0) add_weights_plainly(sum, strip, x);
          else
            panels_.template receive_weighted<decltype(sum)>(weights_of(sum, x), sums_ + sum.first);
        });
      });
    });
  }

  AFX_INLINE bool can_skip_hidden() const {
    return prelude::can_skip_hidden<K, 1>(a_, row_at(block_.corner, 0), totals_[0]) &
           prelude::can_skip_hidden<K, 1>(a_, row_at(block_.corner, 1), totals_[1]);
  }

  /// Returns false if a weighted sum is not finite, though the formula's may be.
  AFX_INLINE bool finish_totals() {
    bool is_sound = true;
    AFX_UNROLL
    for (int row = 0; row < 2; ++row) {
      auto& totals = totals_[row];
      RowGroupOf<LaunchedBlock>::merge_in_warp([&](auto merge) { totals.each(merge); }, 4);
      if constexpr (K::has_maximum) rescale_row(row, shared_maximum(row).finish());
      K::WeightedSums::each([&](auto sum) {
        const bool is_nan_anyway = sum.is_rescaled && !isfinite(totals.maximum.value);
        const T reciprocal = 1 / sum.divisor(totals);
        for_each_sum(sum, row, [&](T& total) {
          total *= reciprocal;
          is_sound &= isfinite(total) | is_nan_anyway;
        });
      });
    }
    return is_sound;
  }

  /// Makes the weighted sums again, as they are written, from the finished totals.
  AFX_INLINE void sweep_carefully() {
    AFX_UNROLL
    for (Tile<T>& sums : sums_) sums = {};
    block_.for_each_tile(TileSet::all, [&](const At& corner, bool /*is_shown*/) {
      for_each_strip(corner, [&](const At& strip, Lanes(&x)[2]) {
        for_each_run<1>(strip, [&](const At& at, int row, int l) {
          K::template written_weights<1>(a_, at, totals_[row], x[row], l);
        });
        K::WeightedSums::each([&](auto sum) { add_weights_plainly(sum, strip, x); });
      });
    });
  }

  AFX_INLINE void store() {
    AFX_UNROLL
    for (int row = 0; row < 2; ++row) {
      if (!has_row(row)) continue;
      const At first = row_at(block_.corner, row);
      if (threadIdx.x % 4 == 0 && block_.is_first_slice)
        K::template store_row<1>(a_, first, totals_[row]);
      K::WeightedSums::each([&](auto sum) {
        AFX_UNROLL
        for (int l = 0; l < sum.width / 4; l += 2) {
          Tile<T>& tile = sums_[sum.first + l / lanes];
          const Pack<T, 2> pair{tile.at(row, l % lanes), tile.at(row, l % lanes + 1)};
          At at = first;
          at.i[sum.axis] += tile.column_of(l);
          const auto left = a_.space.extent[sum.axis] - at.i[sum.axis];
          if (left > 1) sum.store(a_, at, totals_[row], pair);
          else if (left == 1) sum.store(a_, at, totals_[row], Pack<T, 1>{pair[0]});
        }
      });
    }
  }

private:
  static constexpr int lanes = Tile<T>::lanes;
  static constexpr int strips = K::columns / 64;
  using Lanes = typename K::template Lanes<lanes>;

  /// A row past the last one repeats that, and stores nothing.
  AFX_INLINE At row_at(const At& corner, int row) const {
    return moved(a_, corner, K::row_axis, Tile<T>::row_of(row));
  }
  AFX_INLINE bool has_row(int row) const {
    return block_.corner.i[K::row_axis] + Tile<T>::row_of(row) < a_.space.extent[K::row_axis];
  }
  AFX_INLINE bool has_lane(const At& strip, int l) const {
    return strip.i[K::column_axis] + Tile<T>::column_of(l) < block_.end;
  }

  /// Computes the products of a tile, and hands them over 64 columns at a time.
  template <class Visit> AFX_INLINE void for_each_strip(At corner, Visit visit) {
    Tile<typename K::Element> tiles[K::Products::size][strips];
    K::Products::each([&](auto product) {
      if constexpr (decltype(product)::Left::parts > 0)
        panels_.template receive_product<decltype(product)>(tiles[product.index]);
    });
#pragma unroll 1
    for (int strip = 0; strip < strips && (strip == 0 || corner.i[K::column_axis] < block_.end);
         ++strip, corner.i[K::column_axis] += 64) {
      Lanes x[2];
      K::Products::each([&](auto product) {
        using Product = decltype(product);
        auto* const own = tiles[product.index];
        if constexpr (Product::Left::parts == 0) multiply_plainly<K, Product>(a_, corner, own[0]);
        else if constexpr (Product::is_split) repair<K, Product>(a_, corner, own[0]);
        AFX_UNROLL
        for (int e = 0; e < 2 * lanes; ++e)
          x[e / lanes].products[product.index][e % lanes] = own[0].at(e / lanes, e % lanes);
        AFX_UNROLL
        for (int later = 1; later < strips; ++later) own[later - 1] = own[later];
      });
      visit(corner, x);
    }
  }

  /// Calls `visit(at, row, first lane)`. A single column past the last one repeats that.
  template <int W, class Visit> AFX_INLINE void for_each_run(const At& strip, Visit visit) const {
    AFX_UNROLL
    for (int e = 0; e < 2 * lanes; e += W) {
      At at = row_at(strip, e / lanes);
      if constexpr (W == 1) at = moved(a_, at, K::column_axis, Tile<T>::column_of(e % lanes));
      else at.i[K::column_axis] += Tile<T>::column_of(e % lanes);
      visit(at, e / lanes, e % lanes);
    }
  }

  /// The compiler keeps only the tests of range from this rehearsal.
  AFX_INLINE bool can_divide_quickly(const At& strip, const Lanes (&given)[2]) const {
    if constexpr (!K::has_quotients) return true;
    Lanes x[2] = {given[0], given[1]};
    for_each_run<2>(strip, [&](const At& at, int row, int l) {
      x[row].quotients.are_quick = true;
      K::template score<Visibility::shown, 2>(a_, at, x[row], l);
      K::template terms<Visibility::shown, 2>(a_, at, totals_[row], x[row], l);
    });
    return __all_sync(~0U, x[0].quotients.are_in_range & x[1].quotients.are_in_range);
  }

  /// A strip is whole if it has all its columns, no mask hides any of it, and it can divide
  /// quickly.
  template <bool IsWhole> AFX_INLINE void take(const At& strip, Lanes (&x)[2]) {
    constexpr int W = IsWhole ? 2 : 1;
    constexpr Visibility visibility = IsWhole ? Visibility::shown : Visibility::mixed;
    x[0].quotients.are_quick = x[1].quotients.are_quick = IsWhole;
    const auto blank = [&](auto& values, auto filler) {
      AFX_LANES_OF(lanes) values[l] = IsWhole || has_lane(strip, l) ? values[l] : filler;
    };
    if constexpr (K::has_maximum) {
      for_each_run<W>(strip, [&](const At& at, int row, int l) {
        K::template score<visibility, W>(a_, at, x[row], l);
      });
      blank(x[0].score, lowest<T>());
      blank(x[1].score, lowest<T>());
      raise_maxima(x);
    }
    for_each_run<W>(strip, [&](const At& at, int row, int l) {
      K::template terms<visibility, W>(a_, at, totals_[row], x[row], l);
    });
    if constexpr (K::stores_points) {
      if constexpr (IsWhole && sizeof(x[0].result[0]) == 2) store_halves(strip, x);
      else
        for_each_run<W>(strip, [&](const At& at, int row, int l) {
          if (has_row(row) && (IsWhole || has_lane(strip, l)))
            K::template store<W>(a_, at, x[row].result, l);
        });
    }
    AFX_UNROLL
    for (int row = 0; row < 2; ++row) {
      totals_[row].each(x[row], [&](auto& total, auto terms) {
        blank(terms, identity_of(total, terms[0]));
        take_strip(total, terms, strip.i[K::column_axis]);
      });
      K::WeightedSums::each([&](auto sum) { blank(x[row].weights[sum.index], T{0}); });
    }
  }

  /// Two of them would not fill a sector with those of the neighbours, so threads trade pairs
  /// first.
  AFX_INLINE void store_halves(const At& strip, const Lanes (&x)[2]) const {
    const int is_odd = threadIdx.x % 2;
    for_each_run<4>(strip, [&](At at, int row, int l) {
      const auto& own = x[row].result;
      using Four = Pack<decltype(copy_of(own[0])), 4>;
      const auto pairs = bit_cast<uint2>(Four{own[l], own[l + 1], own[l + 2], own[l + 3]});
      const u32 other = __shfl_xor_sync(~0U, is_odd ? pairs.x : pairs.y, 1);
      at.i[K::column_axis] += 6 * is_odd;
      if (has_row(row))
        K::template store<4>(
            a_, at, bit_cast<Four>(is_odd ? uint2{other, pairs.y} : uint2{pairs.x, other}), 0);
    });
  }

  AFX_INLINE void raise_maxima(const Lanes (&x)[2]) {
    AFX_UNROLL
    for (int row = 0; row < 2; ++row)
      totals_[row].maximum.take(fold<Greatest, 0, lanes>(x[row].score));
    if (!__any_sync(~0U, totals_[0].maximum.is_behind() | totals_[1].maximum.is_behind())) return;
    AFX_UNROLL
    for (int row = 0; row < 2; ++row) rescale_row(row, shared_maximum(row).catch_up());
  }

  /// The four threads of a row must agree on its base.
  AFX_INLINE RunningMaximum<T>& shared_maximum(int row) {
    RunningMaximum<T>& maximum = totals_[row].maximum;
    maximum.take(__shfl_xor_sync(~0U, maximum.value, 1));
    maximum.take(__shfl_xor_sync(~0U, maximum.value, 2));
    return maximum;
  }

  AFX_INLINE void rescale_row(int row, T factor) {
    totals_[row].rescale_sums(factor);
    K::WeightedSums::each([&](auto sum) {
      if (sum.is_rescaled) for_each_sum(sum, row, [&](T& total) { total *= factor; });
    });
  }

  template <class Weighted, class Visit>
  AFX_INLINE void for_each_sum(Weighted sum, int row, Visit visit) {
    AFX_LANES_OF(sum.width / 4) visit(sums_[sum.first + l / lanes].at(row, l % lanes));
  }

  template <class Weighted> static AFX_INLINE Tile<T> weights_of(Weighted sum, Lanes (&x)[2]) {
    Tile<T> weights;
    AFX_LANES_OF(2 * lanes)
    weights.at(l / lanes, l % lanes) = x[l / lanes].weights[sum.index][l % lanes];
    return weights;
  }

  template <class Weighted>
  AFX_INLINE void add_weights_plainly(Weighted sum, const At& strip, Lanes (&x)[2]) {
    add_plainly<K, Weighted>(a_, strip, weights_of(sum, x), sums_ + sum.first);
  }

  template <class Total, class Term> static AFX_INLINE Term identity_of(const Total&, Term) {
    return Total::Combiner::template identity<Term>();
  }
  template <class Term, class How>
  static AFX_INLINE Term identity_of(const Position<Term, How>&, Term) {
    return How::template identity<Term>();
  }

  template <class Total, class Term>
  static AFX_INLINE void take_strip(Total& total, const Pack<Term, lanes>& terms, i64 /*column*/) {
    take_lanes(total, lanes, terms);
  }
  static AFX_INLINE void take_strip(ExponentialSum<T>& total, const Pack<T, lanes>& terms,
                                    i64 /*column*/) {
    total.take(fold<Adding, 0, lanes>(terms));
  }
  template <class Term, class How>
  static AFX_INLINE void take_strip(Position<Term, How>& total, const Pack<Term, lanes>& terms,
                                    i64 column) {
    const Term best = fold<How, 0, lanes>(terms);
    if (!total.loses_to(best, column)) return;
    int first = 0;
    AFX_UNROLL
    for (int l = lanes - 1; l >= 0; --l) first = (terms[l] == best) | isnan(terms[l]) ? l : first;
    total.take(best, column + Tile<T>::column_of(first));
  }

  const typename K::Args& a_;
  const BlockPlace<K>& block_;
  Panels& panels_;
  typename K::Totals totals_[2];
  Tile<T> sums_[K::sum_panels > 0 ? K::sum_panels : 1] = {};
};

} // namespace afx::prelude
