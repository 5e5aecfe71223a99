#pragma once

#include "jit/fuse/nest.hpp"
#include "jit/program.hpp"
#include "runtime/backend.hpp"

#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace afx::jit {

/// Cut terms that share one kernel, lowered as they are added.
///
/// The kernel's domain is the shape of its first member, or of that member's input if it reduces,
/// without the axes of extent 1. All its reductions run over the same axes. Every member has a
/// value either for each point of the domain, or for each point that the reductions leave.
class Group {
public:
  Group(const Program& program, int first);

  /// Why `term` cannot be computed in this kernel; empty if it now is.
  std::string_view try_add(int term, const runtime::Target& target);

  /// Makes the kernel write a member to memory.
  void store(int member);

  const std::vector<int>& members() const { return members_; }
  const Shape& domain() const { return domain_; }
  const Nest& nest() const { return nest_; }
  /// The terms that it reads from memory.
  std::vector<int> inputs() const;

private:
  /// Where a term would sit in the domain, if it fits.
  std::optional<IndexMap> placement_of(int term) const;
  AxisSet reduced_loops(int term) const;
  void add(int term, const IndexMap& at);
  bool can_sweep_again(const runtime::Target& target) const;

  int value_of(int term, const IndexMap& at);
  int compute(int term, const IndexMap& at);
  int compute_apply(int term, const IndexMap& at);
  int compute_reduce(int term, const IndexMap& input_at, int scope);
  int access(ir::Operand::Role role, int term, const IndexMap& at);
  int access(Nest::Access access);
  int converted(int value, DType type);
  int emit(ir::Value value);

  const Program* program_;
  Shape domain_;
  AxisSet reduced_ = 0;
  int next_scope_ = ir::first_serial_scope;
  Nest nest_;
  std::vector<int> members_;
  std::vector<IndexMap> placements_;
  std::map<std::pair<int, IndexMap>, int> lowered_;
  std::map<ir::Value, int> numbered_;
  /// For each value, whether it needs a finished reduction.
  std::vector<bool> follows_reduction_;
  bool sweeps_again_ = false;
  bool reads_member_elsewhere_ = false;
};

} // namespace afx::jit
