#pragma once

#include "jit/fuse/nest.hpp"
#include "jit/program.hpp"

#include <map>
#include <set>

namespace afx::jit {

/// Turns terms into the values of a nest. A term is lowered at an IndexMap from the nest's loops to
/// its own indices, and passes a map on to each operand, so views leave no trace. An index that a
/// gather computes counts as one more loop, and becomes an offset only where memory is read. That
/// is how a gather fuses with whatever produces its source.
class Lowering {
public:
  Lowering(const Program& program, const SymShape& domain);
  virtual ~Lowering() = default;
  Lowering(const Lowering&) = default;
  Lowering(Lowering&&) = default;
  Lowering& operator=(const Lowering&) = default;
  Lowering& operator=(Lowering&&) = default;

  /// Computes a materialized term here. One that folds runs over `inner_loops`.
  int add(int term, const IndexMap& at, AxisSet inner_loops);
  /// Likewise for a routine, and each element of its results.
  void add_routine(int term);
  /// Makes the kernel write a term that was added.
  void store(int term, const IndexMap& at);

  const Nest& nest() const { return nest_; }
  /// The rewrites that made the terms which are computed here.
  const std::set<std::string_view>& rules() const { return rules_; }
  /// Whether each point is a whole item of a batch, such as a matrix, that a routine works on.
  bool is_by_item() const { return batch_loops_ >= 0; }
  int scopes() const { return next_scope_; }
  /// Whether a value needs a finished reduction.
  bool follows_reduction(int value) const { return follows_reduction_[value]; }
  /// Whether a term that is computed here is also needed at other indices.
  bool reads_member_elsewhere() const { return reads_member_elsewhere_; }

protected:
  /// In a map, loop `computed + v` is the index that value v holds.
  static constexpr int computed = 1 << 16;

  /// Decides whether a term is computed or read.
  virtual int value_of(int id, const IndexMap& at);
  int operand_value(int id, int position, const IndexMap& at);
  int compute(int id, const IndexMap& at);
  int compute_nested(int id, const IndexMap& at);
  std::optional<int> try_write_out(int id, const IndexMap& at);
  int compute_apply(int id, const IndexMap& at);
  int compute_gather(int id, const IndexMap& at);
  int compute_reduce(int id, const IndexMap& input_at, int scope);
  int read(ir::Operand::Role role, int id, const IndexMap& at);
  int index_value(SymInt offset, std::vector<SymInt> strides);
  Nest::Access access_to(ir::Operand::Role role, int id, const IndexMap& at) const;
  int operand(Nest::Access access);
  int applied(Op op, DType type, std::vector<int> arguments);
  int converted(int value, DType type);
  int emit(ir::Value value);

  const Program* program_;
  Nest nest_;
  int next_scope_ = ir::first_serial_scope;

private:
  int batch_loops_ = -1;
  std::set<int> members_;
  std::set<std::string_view> rules_;
  std::map<std::pair<int, IndexMap>, int> lowered_;
  std::map<ir::Value, int> numbered_;
  std::vector<bool> follows_reduction_;
  bool reads_member_elsewhere_ = false;
};

} // namespace afx::jit
