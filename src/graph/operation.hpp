#pragma once

// The operations that derivatives and vmap have rules for. They are the primitives and the
// composites that src/ops records, and a few things that it builds from several nodes but that must
// be seen whole.

#include "graph/node.hpp"
#include "ir/composites.hpp"

#include <afx/ops/reduce.hpp>
#include <afx/sparse/matrix.hpp>

namespace afx::whole {

using graph::Value;
using Values = std::vector<Value>;

struct Reshape {};

/// A norm, a variance or a standard deviation. Their parts have singular derivatives.
struct Statistic {
  detail::Reduction reduction;
  AxisSet axes;
  double ddof;
};

/// Rolls and padding are gathers, whose transposes would be scatters.
struct Roll {
  int axis;
  int64_t shift;
};
struct Pad {
  Shape before;
  Number filler;
};

/// Of (entries, dense factor).
struct SparseProduct {
  std::shared_ptr<const detail::Compressed> pattern; ///< It has no values.
};

/// To the device of its result.
struct Transfer {};

/// The same array, shared out among the ranks in another way.
struct Redistribute {
  Value (*apply)(Value);
};

/// See with_index_check().
struct IndexCheck {
  int64_t extent;
  std::function<void(int64_t)> raise;
};

/// Of (x, status). See checked().
struct Check {
  std::function<void(int64_t)> raise;
};

struct StopGradient {};

/// Of the results of a function and then its arguments. It gives those results.
struct Custom {
  /// From the arguments, the results and their cotangents, to the cotangents of the arguments.
  std::function<Values(Values)> backward;
};

/// It has no derivative, and cannot be repeated on other operands.
struct Opaque {
  const char* name;
};

} // namespace afx::whole

namespace afx::graph {

using Operation =
    std::variant<prim::Iota, prim::Statement, prim::Call, prim::View, prim::Gather,
                 prim::Concatenate, prim::Reduce, prim::Update, prim::Scatter, composite::Matmul,
                 composite::Accumulate, composite::Recurrence, composite::Layer, composite::Totals,
                 composite::ScatterAdd, composite::LastMentions, composite::Sort,
                 composite::Greatest, composite::Ranked, composite::Fourier, composite::Convolve,
                 composite::Factorize, whole::Reshape, whole::Statistic, whole::Roll, whole::Pad,
                 whole::SparseProduct, whole::Transfer, whole::Redistribute, whole::IndexCheck,
                 whole::Check, whole::StopGradient, whole::Custom, whole::Opaque>;

} // namespace afx::graph
