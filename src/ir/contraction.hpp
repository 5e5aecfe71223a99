#pragma once

// A kernel that computes matrix products tile by tile, and uses each tile while it is on the chip.
//
// Its axes are those of a batch, then the row, then the column, and then one more for each product
// and each weighted sum. A block owns some rows, and sweeps once along their columns. At each point
// it has the products, from which it computes values to store, terms of reductions along the row,
// or the weights of a second product.

#include "support/vocabulary.hpp"

#include <optional>
#include <span>
#include <vector>

namespace afx::ir {

/// Values and axes are named by their positions in the kernel.
struct Contraction {
  /// A smaller product stays in the cache, and does not pay for compiling a kernel.
  static constexpr int64_t least_size = mebibyte;
  /// On a GPU, factors pass through shared memory in square panels of half-precision numbers.
  static constexpr int panel_side = 64;
  static constexpr int panel_bytes = 2 * panel_side * panel_side;
  /// What one instruction of the tensor cores adds up.
  static constexpr int step_depth = 16;

  struct Factor {
    int value;
    int lane_axis = -1; ///< Along which it lies in memory.
    /// As how many half-precision numbers the tensor cores take each element; 0 if they do not.
    int parts = 0;
    int copied_operand = -1; ///< If it is just that array, and has the type of the parts.
  };

  /// A sum along `depth_axis`. The left factor is the same in all columns, and the right one in all
  /// rows.
  struct Product {
    int value;
    int depth_axis;
    Factor left;
    Factor right;
    bool allows_tf32 = false;
    bool is_transposed = false; ///< The formula has the factors the other way round.
    DType part = DType::bfloat16;
    /// If a GPU's block keeps its rows of the left factor for the whole sweep: their steps. Else 0.
    int resident_steps = 0;
    bool stays_whole = false; ///< It keeps them as floats, and not in parts.
  };

  /// A second product: a sum along the row, for each index of `width_axis`.
  struct WeightedSum {
    int value;
    int width_axis;
    /// The weights as the sweep has them. Those of the formula may need a finished reduction.
    Factor left;
    Factor right;
    bool allows_tf32 = false;
    bool is_rescaled = false; ///< The weights are relative to the running maximum.
    int divisor = -1;         ///< A sum that the weights lack, by which the result is divided.
    DType part = DType::bfloat16;
    int width = 0; ///< That one block has room for.
  };

  /// A value that may hide whole tiles of the products: the condition of a `where`, or a bias that
  /// is added to the scores under a running maximum.
  struct Mask {
    /// A bias hides a point if it is this or less.
    static constexpr int hiding_bias = -4096;

    int value;
    bool is_bias = false;
    bool showing = true; ///< What a condition is where a product counts.
    int bound = -1;      ///< With a bias: no element of the product has a greater magnitude.
    /// A prelude::Visibility for each tile. It takes the tile's position as its row and its column.
    int visibility = -1;
    int are_factors_finite = -1; ///< The right ones of the weighted sums, if there are any.
  };

  int row_axis = 0;
  std::vector<Product> products = {};
  std::vector<WeightedSum> weighted_sums = {};
  /// A reduction `max(x)`, if other folds take `exp(x - max(x))` in the same sweep.
  int running_maximum = -1;
  std::optional<Mask> mask = {};

  // Of a tile:
  int rows = 0;
  int columns = 0;
  // A GPU's queue of panels:
  int slots = 0;
  int slot_bytes = 0;
  int resident_blocks = 1; ///< That share a multiprocessor.
  /// It stores one small product, and the threads of a GPU's block share out each sum.
  bool shares_depth = false;

  /// The value whose type the scores, the weights and their sums have. The products have one type
  /// too, which may be another.
  int like_weights() const {
    return !weighted_sums.empty() ? weighted_sums[0].value
           : running_maximum >= 0 ? running_maximum
                                  : products[0].value;
  }
  int column_axis() const { return row_axis + 1; }

  /// Those of the first so many products.
  int resident_panels(int count) const {
    int panels = 0;
    for (const Product& product : std::span(products).first(count))
      panels += rows / panel_side * (product.stays_whole ? 2 : product.left.parts) *
                static_cast<int>(ceil_div(product.resident_steps * step_depth, panel_side));
    return panels;
  }

  /// Whether its panels pass through no registers on their way.
  bool only_copies() const {
    bool all = true;
    for_each_loaded_factor([&](const Factor& factor) {
      all = all && (factor.parts == 0 || factor.copied_operand >= 0);
    });
    return all;
  }

  /// All but the weights.
  template <class Visit> void for_each_loaded_factor(Visit visit) const {
    for (const Product& product : products) {
      visit(product.left);
      visit(product.right);
    }
    for (const WeightedSum& sum : weighted_sums) visit(sum.right);
  }
};

} // namespace afx::ir
