#pragma once

// Reverse mode: the tape is walked backwards, and each entry passes on the cotangents of its
// results to its inputs.

#include "transforms/rules/cotangent.hpp"
#include "transforms/tape.hpp"

namespace afx::transforms {

class Sweep {
public:
  using Checkpoints = std::vector<Tape::Checkpoint>;

  Sweep(const Tape& tape, Values held)
      : values(std::move(held)), tape_(tape), cotangents_(values.size()) {}

  /// Passes on the cotangents of a stretch, and lets go of its values.
  void unwind(Stretch stretch, const Checkpoints& checkpoints = {});

  /// To the cotangent of a variable. The term may be null.
  void add(int variable, Value term);
  bool has_cotangent(int variable) const { return cotangents_[variable] != nullptr; }
  /// Null if there is none.
  Value take(int variable);
  /// Likewise, in the type of the variable. See Cotangent::settled().
  Value take_rounded(int variable);

  Values values; ///< For each variable.

private:
  void unwind_checkpoint(const Tape::Checkpoint& checkpoint);
  bool try_finish_later_work(Stretch stretch);
  Checkpoints divided(Stretch stretch) const;
  void pass_on(int entry);
  const Value& value_of(int variable);
  Cotangent* cotangent_of(int variable);

  const Tape& tape_;
  std::vector<std::unique_ptr<Cotangent>> cotangents_;
  int open_checkpoints_ = 0;
};

} // namespace afx::transforms
