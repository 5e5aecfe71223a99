#pragma once

#include "transforms/step.hpp"

namespace afx::transforms {

/// The sum of what the users of one array pass back to it.
///
/// Users of slices pass back parts. Those wait until the sum is needed, since together they often
/// have a form that fuses: a join, or a stencil. Many small ones are added in place instead.
/// So do thin matrix products and small sums, as each step of a recurrent network gives for its
/// weights and its bias. They become one long product, or one sum.
class Cotangent {
public:
  explicit Cotangent(const Spec& spec) : spec_(spec), type_(spec.type) {}

  /// The array may have been broadcast to the term's shape, and cast to its type.
  void add(Value term);
  /// The product of two matrices that sums over this axis of both. The other axis of the first
  /// gives its rows, and the factor that has to be transposed for that is also conjugated.
  void add_product(int axis, Value left, Value right);
  /// At the indices that the region gives for those of the term, which all differ.
  void add_at(const IndexMap& region, Value term);
  /// All of a term but a region, of which `inside` is the view.
  void add_outside(const IndexMap& region, Value inside, Value term);

  /// The sum so far; null if there is none. Many terms of a half type are summed in float.
  const Value& settled();
  /// Likewise, and it starts again from nothing.
  Value take();

  static void* operator new(std::size_t bytes) { return runtime::take_recycled(bytes); }
  static void operator delete(void* memory) { runtime::recycle(memory, sizeof(Cotangent)); }

private:
  struct Piece {
    IndexMap region;
    Value value;
  };

  struct Factors {
    int axis;
    Values left = {};
    Values right = {};
    int64_t bytes = 0;
  };

  Value conformed(Value term);
  Value zeros_of(const Shape& shape) const { return zeros(type_, shape, spec_.device); }
  void widen();
  void accumulate(Value term);
  void sum_together();
  void fill_hole();
  void join_slabs();
  void multiply_factors();
  void write(Piece piece);

  const Spec& spec_;
  DType type_; ///< Of the sum and the pieces.
  Value whole_;
  std::optional<Piece> hole_; ///< Where `whole_` counts as zero.
  SmallVector<Piece, 1> pieces_;
  std::optional<Factors> factors_;
  Values unsummed_; ///< Of one shape, to which the array was broadcast.
  int terms_ = 0;
};

} // namespace afx::transforms
