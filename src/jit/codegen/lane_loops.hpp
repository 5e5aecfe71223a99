#pragma once

#include "jit/codegen/names.hpp"

#include <functional>

namespace afx::jit {

/// Places the statements of a pass. A value that is the same in all lanes is computed once. The
/// others are computed in loops over the lanes, as few loops as possible; one that a later loop
/// needs is kept in a Pack.
class LaneLoops {
public:
  /// It notes in `is_packed` the values that outlive their loop, so a second draft has them right.
  LaneLoops(Writer& out, const Names& names, bool on_cpu, std::vector<bool>& is_packed);

  /// Writes the statements that compute a value, unless it is made already.
  virtual void make(int v) = 0;
  /// Writes the statements by which a reduction takes its arguments.
  virtual void accumulate(int v) = 0;

  const ir::Kernel& kernel() const { return kernel_; }
  bool varies(int v) const { return varies_[v]; }
  bool is_made(int v) const { return made_in_[v] != unmade; }
  std::string type_of(int v) const;

  /// A value, as the open loop sees it.
  std::string use(int v);
  /// Values as Packs, which the open loop fills.
  std::string as_packs(const std::vector<int>& values);
  void define(int v, const std::string& expression);

  void add_before_loop(std::string line) { before_.push_back(std::move(line)); }
  void add_to_loop(std::string line) { inside_.push_back(std::move(line)); }
  /// Writes work that is done only under a condition, which may use the open loop's values.
  /// Afterwards the values of that work count as unmade.
  void write_if(const std::string& condition, const std::function<void()>& write);

protected:
  static constexpr int unmade = -1;

  ~LaneLoops() = default;

  void close_loop();
  /// Whether its lanes lie apart in memory.
  bool is_strided(int operand) const;
  /// Notes that the open loop reads or writes an operand.
  void count_access(int operand);
  /// An expression for a value, in the form in which it is read from memory.
  std::string moved(int v, const std::string& expression) const;
  std::string use_arguments(int v);
  /// Whether it is a routine whose results are a Pack for each element, rather than for each lane.
  bool is_factored_by_vector(int v) const;
  std::string declaration_of_pack(int v) const;
  /// Defines a value by a routine that takes whole Packs, and so ends the open loop.
  void define_by_packs(int v, const std::string& opening, const std::vector<int>& arguments);
  /// Defines a value as a Pack that an earlier loop has filled.
  void define_as_alias(int v, const std::string& pack);

  Writer& out_;
  const Names& names_;
  const ir::Kernel& kernel_;
  const ir::Analysis& analysis_;
  bool on_cpu_;
  std::vector<bool>& is_packed_;
  std::vector<bool> varies_;
  std::vector<int> made_in_;

  int loop_ = 0;
  std::vector<std::string> before_;
  std::vector<std::string> inside_;
  std::vector<std::string> after_;

private:
  int spreads_ = 0;
  int strided_accesses_ = 0; ///< In the open loop.
};

} // namespace afx::jit
