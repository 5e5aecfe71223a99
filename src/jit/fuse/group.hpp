#pragma once

#include "jit/fuse/lowering.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

#include <optional>
#include <string_view>
#include <vector>

namespace afx::jit {

/// Materialized terms that share one kernel, lowered as they are added.
///
/// The kernel's domain is the shape of its first member, or of that member's input if it reduces,
/// without the axes of extent 1. All its reductions run over the same axes. Every member has a
/// value either for each point of the domain, or for each point that the reductions leave.
///
/// If the first member is a routine, the domain is its batch, and every member has a few values for
/// each item of that.
class FusionGroup {
public:
  FusionGroup(const Program& program, int first);

  /// Why `term` cannot be computed in this kernel; empty if it now is.
  std::string_view try_add(int term, const Target& target);
  /// Makes the kernel write a member to memory. A write is stored from the start.
  void store(int member);

  const std::vector<int>& members() const { return members_; }
  const SymShape& domain() const { return domain_; }
  const Nest& nest() const { return lowering_.nest(); }
  const std::set<std::string_view>& rules() const { return lowering_.rules(); }
  /// The terms that it reads from memory, and the bases of its writes.
  std::vector<int> inputs() const;

private:
  /// Where a term would sit in the domain, if it fits.
  std::optional<IndexMap> placement_of(int id) const;
  bool fits_by_item(int id) const;
  void add_by_item(int id);
  bool is_full() const;
  AxisSet inner_loops(int id) const;
  void add(int id, const IndexMap& at);
  std::string_view obstacle_in_kind(int id) const;
  bool stores_across_rows(int member) const;
  bool can_sweep_again(const Target& target) const;

  const Program* program_;
  SymShape domain_;
  Lowering lowering_;
  AxisSet reduced_ = 0;
  std::vector<int> members_;
  std::vector<std::vector<IndexMap>> placements_;
  bool sweeps_again_ = false;
};

} // namespace afx::jit
