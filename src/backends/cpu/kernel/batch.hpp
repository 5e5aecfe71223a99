#pragma once

// The loops around a batch of small products, whose factors K::Left and K::Right are computed as
// they are loaded. The sums of a few rows stay in vector registers, and then go through K::finish.

#include "backends/cpu/kernel/lanes.hpp"
#include "backends/cpu/kernel/simd.hpp"

namespace afx::prelude {

template <class K> struct BatchSchedule {
  using Args = typename K::Args;
  using At = typename K::At;
  using T = typename K::Element;

  static constexpr int longest_side = 32;
  static constexpr int row_axis = K::outer_rank - 2;
  static constexpr int column_axis = row_axis + 1;
  static constexpr int inner_axis = row_axis + 2;
  static constexpr int rows = K::Left::width;
  static constexpr int columns = K::Right::width;

  static_assert(columns <= longest_side);

  static constexpr int row_bytes = columns * sizeof(T);
  static constexpr int wanted_bytes = row_bytes <= 16 ? 16 : (row_bytes <= 32 ? 32 : 64);
  using Vector = Simd<T, (wanted_bytes < register_bytes ? wanted_bytes : register_bytes)>;
  static constexpr int across = (columns + Vector::width - 1) / Vector::width;
  /// Enough independent sums to hide the latency of an addition.
  static constexpr int sums_in_registers = 8;
  static constexpr int down = (sums_in_registers + across - 1) / across;

  /// The right factor, with each row padded to whole vectors.
  using Panel = T[K::depth][across * Vector::width];

  static AFX_INLINE void fetch(const Args& a, At at, Panel& panel) {
#pragma GCC unroll 1
    for (int term = 0; term < K::depth; ++term) {
      at.i[inner_axis] = term;
      Pack<T, columns> row;
      K::Right::load(a, at, row);
      AFX_LANES(columns) panel[term][l] = row[l];
    }
  }

  static AFX_INLINE Vector add_product(Vector sum, Vector x, Vector y) {
#if defined(__FMA__) || defined(__aarch64__)
    return fma(x, y, sum);
#else
    return sum + x * y;
#endif
  }

  /// Stores so many rows of the product. The padding of each spills into the place of the next.
  template <int Rows>
  static AFX_INLINE void multiply(const Args& a, At at, int first, const Panel& panel, T* results) {
    Vector sums[Rows][across] = {};
#pragma GCC unroll 1
    for (int term = 0; term < K::depth; ++term) {
      at.i[inner_axis] = term;
      AFX_UNROLL
      for (int i = 0; i < Rows; ++i) {
        at.i[row_axis] = first + i;
        Pack<T, 1> left;
        K::Left::load(a, at, left);
        AFX_UNROLL
        for (int j = 0; j < across; ++j)
          sums[i][j] =
              add_product(sums[i][j], left[0], Vector::load(panel[term] + j * Vector::width));
      }
    }
    AFX_UNROLL
    for (int i = 0; i < Rows; ++i) {
      AFX_UNROLL
      for (int j = 0; j < across; ++j)
        sums[i][j].store(results + (first + i) * columns + j * Vector::width);
    }
  }

  static AFX_INLINE void finish(const Args& a, At at, const T* sums, int count) {
    at.count = count;
    constexpr int lanes = K::is_flat ? K::lanes : longest_side;
    typename K::template Totals<lanes> totals;
    totals.pair(Pass<0>{}, totals, [&](auto& total, auto& /*same*/) {
      AFX_LANES(count) total[l].value = sums[l];
    });
    K::finish(a, at, typename K::template Held<lanes>{}, totals);
  }

  static AFX_INLINE void run(const Args& a, i64 first, i64 last, i64 /*split*/) {
    alignas(Vector) Panel panel = {};
    alignas(Vector) T results[K::products * rows * columns + Vector::width];
    for (i64 unit = first; unit < last; ++unit) {
      At at{{}, 1};
      TiledWalk<0, row_axis, K::products>::locate(a.space, unit, at);
      const int products = at.count;
      At item = at;
      for (int p = 0; p < products; ++p, ++item.i[row_axis - 1]) {
        T* const own = results + p * rows * columns;
        fetch(a, item, panel);
#pragma GCC unroll 1
        for (int row = 0; row + down <= rows; row += down) multiply<down>(a, item, row, panel, own);
        if constexpr (rows % down != 0)
          multiply<rows % down>(a, item, rows / down * down, panel, own);
      }

      const int count = products * rows * columns;
      constexpr int step = K::is_flat ? K::lanes : columns;
#pragma GCC unroll 1
      for (int done = 0; done < count; done += step) {
        if constexpr (K::is_flat) at.i[column_axis] = done; // It runs past the end of its axis.
        else at.i[row_axis] = done / columns;
        finish(a, at, results + done, K::is_flat ? minimum(count - done, step) : step);
      }
    }
  }
};

} // namespace afx::prelude
