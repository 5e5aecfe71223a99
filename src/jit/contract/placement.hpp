#pragma once

#include "jit/contract/tile_lowering.hpp"

namespace afx::jit {

/// The loops of a contraction that can compute a sink.
struct SinkPlacement {
  SymShape loops; ///< A batch, the row and the column.
  IndexMap at;    ///< Where they are in the sink's operand, or in a stored sink itself.
  int products;   ///< How many it needs.
};

/// Nothing if some product would have both its factors change along the column.
std::optional<SinkPlacement> place(const Program& program, const Region& region, const Sink& sink);

/// The term that `at` refers to.
int source_of(const Program& program, const Sink& sink);

/// Where the rest of a weighted sum is, given where its weights are and the loop along its width.
struct WeightedSumMaps {
  WeightedSumMaps(const Program& program, const Sink& sink, const IndexMap& at, int width_loop);
  static SymInt width_of(const Program& program, const Sink& sink);

  IndexMap other_factor;
  IndexMap result;
  SymShape result_shape; ///< With the axes of its factors.
};

} // namespace afx::jit
