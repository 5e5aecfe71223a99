#pragma once

// Repeating some of a tape. It skips what is not needed, and lets go of each value at its last use,
// so that writes run in place and loops roll as they did the first time.

#include "transforms/tape.hpp"

namespace afx::transforms {

class Replay {
public:
  /// `values` has a place for each variable, and those from before the stretch. It gains the
  /// `targets`.
  Replay(const Tape& tape, Values& values, Stretch stretch, std::span<const int> targets);

  /// Calls `visit(entry)` for each that is needed, inside the given checkpoints.
  void run(std::span<const Tape::Checkpoint> checkpoints, const std::function<void(int)>& visit);

  /// The step of an entry, with its inputs. Those that have no further use leave `values`.
  Step take_step(int entry);
  /// Gives the results of an entry their values, unless nothing needs those.
  void give(int entry, Inputs results);
  /// Both, with the operation itself between them.
  void repeat(int entry);

  bool is_last_use(int variable, int entry) const {
    return variable >= first_ && last_uses_[variable - first_] == entry;
  }
  bool is_used(int variable) const { return last_uses_[variable - first_] != none; }

private:
  void run(Stretch stretch, std::span<const Tape::Checkpoint> checkpoints,
           const std::function<void(int)>& visit);
  bool is_needed(int entry) const;

  const Tape& tape_;
  Values& values_;
  Stretch stretch_;
  int first_;
  std::vector<int> last_uses_; ///< For each variable of the stretch, the entry.
};

} // namespace afx::transforms
