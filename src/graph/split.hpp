#pragma once

// Arrays that several processes share. The MPI component knows how to compute with them.

#include "graph/node.hpp"

#include <span>
#include <string_view>

namespace afx::graph {

/// How an axis, which is longer than 1, is shared out: in runs, in the order of the ranks.
class Partition {
public:
  Partition(std::vector<int64_t> counts, int rank) : counts_(std::move(counts)), rank_(rank) {}
  virtual ~Partition() = default;

  const std::vector<int64_t>& counts() const { return counts_; }
  int rank() const { return rank_; }
  int64_t count() const { return counts_[rank_]; }
  int64_t first() const;
  int64_t extent() const;

  /// What make_node() gives for inputs of which one is split so.
  virtual Value make(DType type, const Shape& shape, const prim::Primitive& primitive,
                     const Inputs& inputs) const = 0;
  /// Likewise for a reduction to a pair.
  virtual std::vector<Value> reduce_to_pair(const prim::Reduce& reduce, const Value& x,
                                            const Shape& shape) const = 0;
  /// Every process's `part`, joined along an axis where they have these extents.
  virtual Value joined(Value part, int axis, std::span<const int64_t> counts) const = 0;

private:
  std::vector<int64_t> counts_;
  int rank_;
};

Value make_split(Value part, Split split);
/// Null if x is not split.
inline const Split* split_of(const Value& x) { return x->is_split ? x->as<Split>() : nullptr; }

/// All of x, on every process.
Value unsplit(Value x);

/// Throws the ValueError for something that split arrays cannot do.
[[noreturn]] void refuse_split(std::string_view action, const Shape& shape);

} // namespace afx::graph
