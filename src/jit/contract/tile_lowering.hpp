#pragma once

#include "jit/contract/region.hpp"
#include "jit/fuse/lowering.hpp"

namespace afx::jit {

/// Lowers terms into the nest of a contraction. It computes the terms of a region, with each
/// product as one value, and whatever else is cheap. It reads the rest.
class TileLowering final : public Lowering {
public:
  /// What chooses between a value of the region and something else, or is added to one.
  struct Condition {
    ir::Contraction::Mask mask;
    int term;
    IndexMap at;
  };

  /// The last of the loops is the column, and the one before it the row.
  TileLowering(const Program& program, const Region& region, const SymShape& loops);

  /// Computes a term here, even if it is stored.
  int compute_here(int term, const IndexMap& at);
  int value_of(int term, const IndexMap& at) override;
  /// For a factor, which can be nothing of the region.
  int factor_of(int term, const IndexMap& at);
  /// Says that a term needs no reading at these indices.
  void define(int term, const IndexMap& at, int value);
  /// Returns the loop, which is a scope of its own.
  int add_loop(SymInt extent);

  using Lowering::access_to;
  using Lowering::applied;
  using Lowering::emit;
  using Lowering::read;

  /// The indices of shape `to` that have the same row-major position as those of `from`, if they
  /// are affine too.
  std::optional<IndexMap> refitted(const IndexMap& at, const SymShape& from,
                                   const SymShape& to) const;

  /// False once it has met something that tiles cannot compute.
  bool is_sound() const;
  /// The terms that it reads.
  std::vector<int> inputs() const;
  const std::vector<Condition>& conditions() const { return conditions_; }

  /// The term of each product.
  const std::vector<int>& products() const { return products_; }

  /// Its products have their factors in the formula's order.
  ir::Contraction form;

private:
  int compute_product(int term, const IndexMap& at);
  int compute_reshape(int term, const IndexMap& at);
  void note_condition(int term, const IndexMap& at);
  int cost_inlined(int term);
  bool is_inlined(int term);
  SymInt extent_of(int loop) const;
  int give_up(DType type);

  const Region* region_;
  std::multimap<int, std::pair<IndexMap, int>> values_;
  std::map<int, int> costs_;
  std::map<int, SymInt> index_ranges_; ///< Of the loops that gathers compute.
  std::vector<Condition> conditions_;
  std::vector<int> products_;
  bool is_in_factor_ = false;
  bool has_given_up_ = false;
};

} // namespace afx::jit
