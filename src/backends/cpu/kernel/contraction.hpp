#pragma once

// The loops around a contraction on the CPU. A task packs the factors of a tile into its own
// scratch memory. Then a few rows at a time go through the products, the elementwise work and the
// weighted sums, and never leave the core's cache.
//
// It does not call BLAS, whose rounding depends on the shape of a call: an element of a product
// must have the same bits in every kernel that computes it.

#include "backends/cpu/kernel/routines.hpp"
#include "prelude/contraction.hpp"

namespace afx::prelude {

/// A right factor in strips of 32 columns, each of which has all its steps side by side.
template <class T> struct Strips {
  static constexpr int width = 32;
  T* first;
  i64 steps;

  AFX_INLINE T& at(i64 step, i64 column) const {
    return first[(column / width * steps + step) * width + column % width];
  }
};

/// The rows whose sums fit in the vector registers.
constexpr int group_rows = register_count / 4;

/// `group_rows` rows, each so many elements after the one before.
template <class T> struct RowGroup {
  T* first;
  i64 pitch;

  AFX_INLINE T* operator[](int row) const { return first + row * pitch; }
};

/// Adds left times right to `sums`, which are overwritten unless `adds`. Their columns are rounded
/// up to a whole strip.
template <class T>
[[gnu::noinline]] void multiply_group(RowGroup<T> sums, RowGroup<T> left, Strips<T> right,
                                      i64 steps, int columns, bool adds) {
  using Vector = Simd<T>;
  constexpr int longest_chain = 256; // It bounds the rounding error.
  for (i64 start = 0; start < steps; start += longest_chain, adds = true)
    for (int column = 0; column < columns; column += 2 * Vector::width) {
      Vector totals[group_rows][2];
      AFX_UNROLL
      for (int i = 0; i < 2 * group_rows; ++i) totals[i / 2][i % 2] = T{0};
      const T* factors = &right.at(start, column);
      const i64 end = minimum(start + longest_chain, steps);
      for (i64 step = start; step < end; ++step, factors += right.width) {
        const Vector pair[2] = {Vector::load(factors), Vector::load(factors + Vector::width)};
        AFX_UNROLL
        for (int i = 0; i < 2 * group_rows; ++i)
          totals[i / 2][i % 2] = fma(Vector(left[i / 2][step]), pair[i % 2], totals[i / 2][i % 2]);
      }
      AFX_UNROLL
      for (int i = 0; i < 2 * group_rows; ++i) {
        T* const to = sums[i / 2] + column + i % 2 * Vector::width;
        (adds ? Vector::load(to) + totals[i / 2][i % 2] : totals[i / 2][i % 2]).store(to);
      }
    }
}

/// One unit of work: some rows of one item of the batch, and a slice of their columns or of the
/// width of their weighted sum.
template <class K> class RowBlock {
public:
  using Element = typename K::Element;
  using Weight = typename K::Weight;
  using At = typename K::At;

  AFX_INLINE RowBlock(const typename K::Args& a, i64 unit, char* scratch) : a_(a) {
    const i64 slices = a.space.inner_units;
    const i64 slice = unit % slices;
    const i64 row_tiles = (extent(K::row_axis) - 1) / K::rows + 1;
    corner_ = item_at<K>(a, unit / slices / row_tiles);
    corner_.i[K::row_axis] = unit / slices % row_tiles * K::rows;
    rows_ = inside(corner_, K::row_axis, K::rows);
    end_ = extent(K::column_axis);
    is_first_slice_ = slice == 0;
    if constexpr (K::stores_points) {
      const i64 share = ((end_ - 1) / K::columns / slices + 1) * K::columns;
      corner_.i[K::column_axis] = slice * share;
      end_ = minimum(end_, (slice + 1) * share);
    }

    const auto lay_out = [&](auto& array, i64 lines, i64 length, i64 pitch) {
      array = {reinterpret_cast<decltype(array.first)>(scratch), pitch};
      scratch += lines * length * sizeof *array.first;
    };
    K::Products::each([&](auto product) {
      const i64 depth = extent(product.axis);
      lay_out(left_[product.index], K::rows, depth, depth);
      lay_out(right_[product.index], K::columns, depth, depth);
    });
    K::WeightedSums::each([&](auto sum) {
      corner_.i[sum.axis] = slice * sum.width;
      lay_out(sums_[sum.index], K::rows, sum.width, sum.width);
      lay_out(weighed_[sum.index], K::columns, sum.width, K::columns);
    });
  }

  AFX_INLINE void run() {
    K::Products::each([&](auto product) { pack_left(product); });
    clear_sums();
    for (TileSet tiles = TileSet::visible;; tiles = TileSet::hidden) {
      for_each_row(tiles, [&](const At& at, int row, Lanes& x, Visibility visibility) {
        if (!K::has_mask || visibility == Visibility::shown) take<Visibility::shown>(at, row, x);
        else take<Visibility::mixed>(at, row, x);
      });
      if (tiles == TileSet::hidden || can_skip_hidden()) break;
    }
    if constexpr (K::has_maximum)
      if (!finish_totals() && K::may_sweep_again) {
        clear_sums();
        for_each_row(TileSet::all, [&](const At& at, int row, Lanes& x, Visibility /*visibility*/) {
          K::template written_weights<run_length>(a_, at, totals_[row], x, 0);
        });
      }
    for (int row = 0; row < rows_; ++row) store(row);
  }

private:
  using Lanes = typename K::template Lanes<run_length>;
  static constexpr int most_sums = K::WeightedSums::size > 0 ? K::WeightedSums::size : 1;

  AFX_INLINE i64 extent(int axis) const { return a_.space.extent[axis]; }
  /// How many of so many indices from `at` on are inside the space.
  AFX_INLINE int inside(const At& at, int axis, int count) const {
    return minimum<i64>(extent(axis) - at.i[axis], count);
  }
  static AFX_INLINE At moved(At at, int axis, i64 steps) {
    at.i[axis] += steps;
    return at;
  }

  /// Copies a part of a factor, as memory lies. `put(step, across)` gives a Destination.
  template <class Factor, class T, class Put>
  [[gnu::noinline]] void pack(const At& corner, i64 steps, i64 across, Put put) const {
    const i64 length = Factor::runs_along_sum ? steps : across;
    for (i64 line = 0; line < (Factor::runs_along_sum ? across : steps); ++line)
      for (i64 first = 0; first < length; first += run_length) {
        At at = moved(moved(corner, Factor::line_axis, line), Factor::lane_axis, first);
        at.count = minimum<i64>(length - first, run_length);
        Pack<T, run_length> x;
        Factor::load(a_, at, x);
        for (int start = 0; start < at.count; start += Strips<T>::width) {
          const int count = minimum(at.count - start, Strips<T>::width);
          const auto [to, step] =
              Factor::runs_along_sum ? put(first + start, line) : put(line, first + start);
          for (int l = 0; l < count; ++l) to[l * step] = x[start + l];
        }
      }
  }

  /// Where a run of a factor goes, and how far apart its elements are there.
  template <class T> struct Destination {
    T* first;
    i64 step;
  };

  template <class Product> AFX_INLINE void pack_left(Product product) {
    using Left = typename Product::Left;
    const RowGroup<Element> left = left_[product.index];
    pack<Left, Element>(corner_, left.pitch, rows_, [=](i64 step, i64 row) {
      return Destination<Element>{left[row] + step, Left::runs_along_sum ? 1 : left.pitch};
    });
    for (i64 i = rows_ * left.pitch; i < K::rows * left.pitch; ++i) left.first[i] = 0;
  }

  template <class Right, class T>
  AFX_INLINE void pack_right(const At& corner, Strips<T> right, i64 steps, int columns) {
    // What is left there from before might be subnormal, and slow.
    for (i64 step = 0; step < steps && columns % right.width != 0; ++step)
      for (int column = columns; column % right.width != 0; ++column) right.at(step, column) = 0;
    pack<Right, T>(corner, steps, columns, [=](i64 step, i64 column) {
      return Destination<T>{&right.at(step, column), Right::runs_along_sum ? right.width : 1};
    });
  }

  /// A member of the first of an array of Lanes, and the same member of the others.
  template <class T> static AFX_INLINE RowGroup<T> across_group(Pack<T, run_length>& first) {
    return {&first[0], sizeof(Lanes) / sizeof(T)};
  }

  /// `weigh(at, row, lanes, visibility)` gets the products of a row of a tile, and gives its
  /// weights.
  template <class Weigh> AFX_INLINE void for_each_row(TileSet tiles, Weigh weigh) {
    Lanes x[group_rows] = {};
    for (At tile = corner_; tile.i[K::column_axis] < end_; tile.i[K::column_axis] += K::columns) {
      const Visibility visibility = visibility_of(tile);
      if (!visits(tiles, visibility)) continue;
      const int columns = tile.count = inside(tile, K::column_axis, K::columns);
      K::Products::each([&](auto product) {
        pack_right<typename decltype(product)::Right>(tile, right_[product.index],
                                                      extent(product.axis), columns);
      });
      K::WeightedSums::each([&](auto sum) {
        pack_right<typename decltype(sum)::Right>(tile, weighed_[sum.index], columns,
                                                  inside(tile, sum.axis, sum.width));
      });

      for (int first = 0; first < rows_; first += group_rows) {
        const auto from_first = [&](auto all) { return decltype(all){all[first], all.pitch}; };
        K::Products::each([&](auto product) {
          multiply_group(across_group(x[0].products[product.index]),
                         from_first(left_[product.index]), right_[product.index],
                         extent(product.axis), columns, false);
        });
        for (int row = first; row < minimum(first + group_rows, rows_); ++row)
          weigh(moved(tile, K::row_axis, row), row, x[row - first], visibility);
        K::WeightedSums::each([&](auto sum) {
          multiply_group(from_first(sums_[sum.index]), across_group(x[0].weights[sum.index]),
                         weighed_[sum.index], columns, inside(tile, sum.axis, sum.width), true);
        });
      }
    }
  }

  AFX_INLINE Visibility visibility_of(At tile) const {
    tile.i[K::row_axis] /= K::rows;
    tile.i[K::column_axis] /= K::columns;
    if constexpr (K::has_mask) return K::visibility(a_, tile);
    else return Visibility::shown;
  }

  template <Visibility S> AFX_INLINE void take(const At& at, int row, Lanes& x) {
    auto& totals = totals_[row];
    if constexpr (K::has_maximum) {
      K::template score<S, run_length>(a_, at, x, 0);
      totals.maximum.take(fold<Greatest>(x.score, at.count));
      if (totals.maximum.is_behind()) rescale_row(row, totals.maximum.catch_up());
    }
    K::template terms<S, run_length>(a_, at, totals, x, 0);
    if constexpr (K::stores_points) K::template store<run_length>(a_, at, x.result, 0);
    totals.each(x, [&](auto& total, const auto& terms) { take_run(total, terms, at); });
  }

  template <class Total, class Terms>
  static AFX_INLINE void take_run(Total& total, const Terms& terms, const At& at) {
    take_lanes(total, at.count, terms);
  }
  template <class Term, class How, class Terms>
  static AFX_INLINE void take_run(Position<Term, How>& total, const Terms& terms, const At& at) {
    const Term best = fold<How>(terms, at.count);
    if (!total.loses_to(best, at.i[K::column_axis])) return;
    int first = 0;
    while (terms[first] != best && !isnan(terms[first])) ++first;
    total.take(best, at.i[K::column_axis] + first);
  }

  AFX_INLINE void clear_sums() {
    K::WeightedSums::each([&](auto sum) {
      AFX_LANES(K::rows * sum.width) sums_[sum.index].first[l] = 0;
    });
  }

  AFX_INLINE void rescale_row(int row, Weight factor) {
    totals_[row].rescale_sums(factor);
    K::WeightedSums::each([&](auto sum) {
      if (sum.is_rescaled) AFX_LANES(sum.width) sums_[sum.index][row][l] *= factor;
    });
  }

  AFX_INLINE bool can_skip_hidden() const {
    if constexpr (K::has_mask)
      for (int row = 0; row < rows_; ++row)
        if (!prelude::can_skip_hidden<K, run_length>(a_, moved(corner_, K::row_axis, row),
                                                     totals_[row]))
          return false;
    return true;
  }

  /// Returns false if a weighted sum is not finite, though the formula's may be.
  AFX_INLINE bool finish_totals() {
    bool is_sound = true;
    for (int row = 0; row < rows_; ++row) {
      auto& totals = totals_[row];
      rescale_row(row, totals.maximum.finish());
      K::WeightedSums::each([&](auto sum) {
        if (!sum.is_rescaled || !isfinite(totals.maximum.value)) return;
        const Weight divisor = sum.divisor(totals);
        for (int l = 0; l < inside(corner_, sum.axis, sum.width); ++l)
          is_sound &= isfinite(sums_[sum.index][row][l] /= divisor);
      });
    }
    return is_sound;
  }

  AFX_INLINE void store(int row) const {
    At at = moved(corner_, K::row_axis, row);
    at.count = 1;
    if (is_first_slice_) K::template store_row<run_length>(a_, at, totals_[row]);
    K::WeightedSums::each([&](auto sum) {
      Pack<Weight, run_length> x;
      at.count = inside(at, sum.axis, sum.width);
      AFX_LANES(at.count) x[l] = sums_[sum.index][row][l];
      sum.store(a_, at, totals_[row], x);
    });
  }

  const typename K::Args& a_;
  At corner_;
  int rows_;
  i64 end_; ///< Of its columns.
  bool is_first_slice_;
  RowGroup<Element> left_[K::Products::size];
  Strips<Element> right_[K::Products::size];
  RowGroup<Weight> sums_[most_sums];
  Strips<Weight> weighed_[most_sums];
  typename K::Totals totals_[K::rows];
};

/// An outer unit is a task. They take turns at the blocks, which a mask may make unequal.
template <class K> struct ContractionSchedule {
  static AFX_INLINE void run(const typename K::Args& a, i64 task, i64 /*last*/, i64 /*split*/) {
    i64 blocks = a.space.inner_units * ((a.space.extent[K::row_axis] - 1) / K::rows + 1);
    for (int axis = 0; axis < K::row_axis; ++axis) blocks *= a.space.extent[axis];
    i64 bytes = 0;
    K::Products::each(
        [&](auto product) { bytes += a.space.extent[product.axis] * sizeof(typename K::Element); });
    K::WeightedSums::each([&](auto sum) { bytes += sum.width * sizeof(typename K::Weight); });
    char* const scratch =
        static_cast<char*>(a.space.scratch) + task * bytes * (K::rows + K::columns);
    for (i64 block = task; block < blocks; block += a.space.outer_units)
      RowBlock<K>(a, block, scratch).run();
  }
};

} // namespace afx::prelude
