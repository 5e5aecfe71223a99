#pragma once

// Several steps of a stencil in one pass over memory. A warp streams down a strip of the array, and
// keeps the last few rows of every step in its registers: each row that it loads completes one row
// of the first step, that one a row of the second, and so on. Each step spoils a few more columns
// at the strip's sides, so strips overlap, and so do the runs of rows that warps share out.

#include "backends/cuda/kernel/thread_group.cuh"

namespace afx::prelude {

template <class K> struct StencilSchedule {
  using Args = typename K::Args;
  using T = typename K::Element;
  using Row = Pack<T, K::lanes>;

  static constexpr int W = K::lanes;
  static constexpr int height = 2 * K::reach_down + 1;
  static constexpr int margin = (K::steps * K::reach_across + W - 1) / W * W;
  static constexpr int strip = warp_size * W - 2 * margin;
  /// The rows that are on their way from memory. With a multiple of the height, the unrolled loop
  /// needs no moves between registers.
  static constexpr int batch = K::outer_rank == 1 ? 1 : height == 1 ? 4 : height;
  static constexpr int piece = !K::is_aligned ? 1 : sizeof(Row) > 16 ? W / 2 : W;

  /// The rows around one that is being computed, with the nearest ends of the neighbouring
  /// threads'.
  struct Window {
    T cells[height][3 * W];
    int lane;

    template <int Down, int Across> AFX_INLINE T at() const {
      return cells[K::reach_down + Down][W + lane + Across];
    }
  };

  static AFX_INLINE int clamped(int x, int last) { return max(min(x, last), 0); }

  /// Outside the array it reads the nearest elements, which nothing inside depends on.
  static AFX_INLINE Row load(const Args& a, int row, int column) {
    const int columns = static_cast<int>(a.grid.columns);
    const T* const start =
        a.grid.from + clamped(row, static_cast<int>(a.grid.rows) - 1) * a.grid.columns;
    Row cells;
    AFX_UNROLL
    for (int first = 0; first < W; first += piece) {
      Contiguous<T, piece> part;
      part.load(start + clamped(column + first, columns - piece));
      AFX_UNROLL
      for (int l = 0; l < piece; ++l) cells[first + l] = part[l];
    }
    return cells;
  }

  static AFX_INLINE void store(const Args& a, int row, int column, const Row& cells) {
    AFX_UNROLL
    for (int first = 0; first < W; first += piece) {
      Contiguous<T, piece> part;
      part.aim(a.grid.to + row * a.grid.columns + column + first);
      AFX_UNROLL
      for (int l = 0; l < piece; ++l) part[l] = cells[first + l];
      if (column + first < a.grid.columns) part.store();
    }
  }

  static AFX_INLINE Window window_on(const Row (&rows)[height]) {
    Window window;
    AFX_UNROLL
    for (int r = 0; r < height; ++r) {
      AFX_LANES(W) {
        window.cells[r][W + l] = rows[r][l];
        if (W - l <= K::reach_left(r))
          window.cells[r][l] =
              by_word(rows[r][l], [](u32 word, int) { return __shfl_up_sync(~0U, word, 1); });
        if (l < K::reach_right(r))
          window.cells[r][2 * W + l] =
              by_word(rows[r][l], [](u32 word, int) { return __shfl_down_sync(~0U, word, 1); });
      }
    }
    return window;
  }

  /// The middle one of some rows, a step later. Outside the box, or unless `is_due`, it stays.
  static AFX_INLINE Row stepped(const Args& a, const Row (&rows)[height], int row, int column,
                                bool is_due) {
    constexpr int last = K::outer_rank - 1;
    const int box_rows = last == 0 ? 1 : static_cast<int>(a.space.extent[0]);
    const int box_columns = static_cast<int>(a.space.extent[last]);
    const int down = row - static_cast<int>(a.grid.first_row);
    const bool changes = is_due && static_cast<u32>(down) < box_rows;
    Window window = window_on(rows);
    Row result;
    AFX_LANES(W) {
      const int across = column + l - static_cast<int>(a.grid.first_column);
      typename K::At at;
      at.i[0] = clamped(down, box_rows - 1);
      at.i[last] = clamped(across, box_columns - 1);
      window.lane = l;
      Pack<T, 1> value;
      K::compute(a, at, window, value);
      result[l] =
          changes && static_cast<u32>(across) < box_columns ? value[0] : rows[K::reach_down][l];
    }
    return result;
  }

  static AFX_INLINE void run(const Args& a) {
    constexpr int lag = K::steps * K::reach_down;
    const auto strips = static_cast<u32>((a.grid.columns + strip - 1) / strip);
    const u32 warp = blockIdx.x * (K::threads / warp_size) + threadIdx.x / warp_size;
    const int within = threadIdx.x % warp_size * W - margin;
    const int column = warp % strips * strip + within;
    const i64 start = warp / strips * a.grid.rows_each;
    if (start >= a.grid.rows) return;
    const int first = static_cast<int>(start);
    const int end = static_cast<int>(min(start + a.grid.rows_each, a.grid.rows));

    Row levels[K::steps][height] = {};
    Row coming[batch];
    AFX_UNROLL
    for (int b = 0; b < batch; ++b) coming[b] = load(a, first - lag + b, column);
#pragma unroll 1
    for (int top = first - lag; top < end + lag; top += batch) {
      AFX_UNROLL
      for (int b = 0; b < batch; ++b) {
        Row cells = coming[b];
        if constexpr (K::outer_rank > 1) coming[b] = load(a, top + b + batch, column);
        AFX_UNROLL
        for (int step = 0; step < K::steps; ++step) {
          AFX_UNROLL
          for (int r = 0; r < height; ++r)
            levels[step][r] = r + 1 < height ? levels[step][r + 1] : cells;
          cells = stepped(a, levels[step], top + b - (step + 1) * K::reach_down, column,
                          step < static_cast<int>(a.grid.steps));
        }
        const int row = top + b - lag;
        if (row >= first && row < end && within >= 0 && within < strip)
          store(a, row, column, cells);
      }
    }
  }
};

} // namespace afx::prelude
