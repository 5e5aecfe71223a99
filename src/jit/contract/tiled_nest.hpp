#pragma once

#include "ir/primitives.hpp"
#include "jit/fuse/nest.hpp"

namespace afx::jit {

/// A contraction with its sizes still in it. It has no stores until it is known which of its
/// results are needed. Its inputs name positions among the operands of its term.
struct TiledNest {
  struct Result {
    prim::ArrayType<SymShape> array;
    int value;
    Nest::Access access;
  };

  Nest nest;
  ir::Contraction form;
  std::vector<Result> results = {};
  /// Into how many blocks the width of a weighted sum, or else the columns, are cut.
  SymInt slices = 1;

  SymInt extent(int loop) const { return nest.loops[loop].extent; }
  DType product_type() const { return nest.values[form.products[0].value].type; }
  DType weight_type() const { return nest.values[form.like_weights()].type; }
  /// Whether it folds nothing along its rows, and stores a value for each point.
  bool stores_points() const {
    return form.weighted_sums.empty() && std::ranges::none_of(nest.values, &ir::Value::is_total);
  }
  /// One for each tile of rows of each item of the batch.
  SymInt row_blocks() const {
    return nest.points_in(ir::outer_scope) / extent(form.row_axis) *
           ceil_div(extent(form.row_axis), form.rows);
  }
};

} // namespace afx::jit
