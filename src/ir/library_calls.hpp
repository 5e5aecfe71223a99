#pragma once

// Library calls that read dense row-major arrays and write one new array.

#include "ir/routines.hpp"

#include <span>
#include <variant>

namespace afx::ir {

/// A batch of Fourier transforms, unscaled. One from complex to real destroys its input, which must
/// be the half of a spectrum that has Hermitian symmetry.
struct Fft {
  static constexpr int max_rank = 3;

  std::array<int64_t, max_rank> lengths = {}; ///< Of the signal. The first `rank` count.
  int64_t batch = 1;
  int rank = 0;
  DType precision = DType::float32;
  bool is_inverse = false;
  bool is_real = false;        ///< The signal is, and the spectrum's last axis is halved.
  bool is_interleaved = false; ///< The batch is the last axis, rather than the first.

  Shape signal() const { return std::span(lengths).first(rank); }
  Shape spectrum() const {
    Shape extents = signal();
    if (is_real) extents[rank - 1] = extents[rank - 1] / 2 + 1;
    return extents;
  }
  bool destroys_input() const { return is_real && is_inverse; }
};

/// alpha op(S) B, from the arrays: S's int32 row offsets, its int32 columns, its values, and B. If
/// S is transposed, the columns of each row ascend.
struct SparseProduct {
  enum class Order : std::uint8_t { by_rows, by_columns };

  int rows;
  int columns;
  int entries;
  int width; ///< The columns of B.
  DType type;
  Transpose op = Transpose::none;
  Order order = Order::by_rows; ///< Of B.

  int inner() const { return op == Transpose::none ? columns : rows; }
  int height() const { return op == Transpose::none ? rows : columns; }
};

/// The x with S x = B, or with its transpose, from S's row offsets, columns and values, and B. One
/// triangle defines S, and the columns of each row ascend.
struct SparseSolve {
  int rows;
  int entries;
  int width; ///< The columns of B.
  DType type;
  bool is_lower; ///< Before any transposition.
  bool is_transposed;
};

/// One array of the product of two sparse matrices, from the three arrays of each. For its columns
/// and its values, its own row offsets come last.
struct SparseGemm {
  enum class Gives : std::uint8_t { offsets, columns, values };

  int rows;
  int inner;
  int columns;
  int left_entries;
  int right_entries;
  DType type;
  Gives gives = Gives::offsets;
};

/// One of the three arrays of a convolution layer, from the other two. See composite::Layer.
struct Layer {
  enum Slot : std::uint8_t { input, filter, output };
  static constexpr int max_rank = 3;

  struct Geometry {
    int rank; ///< The axes that the filter moves along: 2 or 3.
    int groups;
    std::array<std::array<int, max_rank + 2>, 3> shapes = {}; ///< With the channels second.
    std::array<int, max_rank> stride = {1, 1, 1};
    std::array<int, max_rank> padding = {};
    std::array<int, max_rank> dilation = {1, 1, 1};

    friend auto operator<=>(const Geometry&, const Geometry&) = default;
  };

  Slot result;
  DType type;
  bool has_channels_last; ///< In the memory of all three.
  bool allows_tf32;
  Geometry geometry;

  friend auto operator<=>(const Layer&, const Layer&) = default;
};

/// Every process gives `count` elements and gets `total`: the sums, or else the parts in the order
/// of the ranks. A second array is the result of the collective before, which must run first.
struct Collective {
  enum class Kind : std::uint8_t { all_reduce, all_gather, broadcast };

  int count;
  int total;
  std::uint16_t world; ///< Which of a program's groups of processes.
  Kind kind;
  DType type;
};

inline const char* name_of(Collective::Kind kind) {
  return std::array{"all_reduce", "all_gather", "broadcast"}[static_cast<std::size_t>(kind)];
}

using LibraryCall = std::variant<Fft, SparseProduct, SparseSolve, SparseGemm, Layer, Collective>;

} // namespace afx::ir
