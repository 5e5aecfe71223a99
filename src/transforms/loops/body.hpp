#pragma once

// What the iterations of a loop on a tape have in common. A *key* names a variable by its distance
// from the first of an iteration, so that those of earlier iterations have negative keys.

#include "transforms/tape.hpp"

#include <set>

namespace afx::transforms {

class Body {
public:
  Body(const Tape& tape, const Tape::Checkpoint& loop);

  int iterations() const { return (stretch_.last - stretch_.first) / period_; }
  Stretch entries_of(int iteration) const {
    return {stretch_.first + iteration * period_, stretch_.first + (iteration + 1) * period_};
  }
  int variable(int iteration, int key) const { return first_ + iteration * stride_ + key; }
  /// Of the iteration that made a variable of the loop.
  int iteration_of(int variable) const { return (variable - first_) / stride_; }
  const Spec& spec_of(int key) const { return tape_.spec_of(first_ + key); }

  /// The keys that have histories. The other residuals are cheap to compute from those.
  std::vector<int> stored;
  /// The entries that the stored values come from, counted from the start of an iteration.
  std::vector<int> live_entries;
  /// The keys that those carry from one iteration to the next.
  std::vector<int> state;
  /// The keys, and the variables from before the loop, whose cotangents its reverse carries.
  std::vector<int> varying_state;
  std::vector<int> varying_invariants;

private:
  /// Of a use in the first iteration; nothing if it is the same array in all.
  std::optional<int> key_of(int entry, std::size_t position) const;
  template <class Visit> void for_each_input_key(int entry, Visit visit) const;
  std::vector<int> with_younger(const std::set<int>& keys) const;
  bool is_elementwise_or_view(int entry) const;
  std::set<int> needed_keys() const;
  void choose_stored();
  void find_live_entries();
  void find_varying();

  const Tape& tape_;
  Stretch stretch_;
  int period_;
  int first_;  ///< The first variable.
  int stride_; ///< The variables of an iteration.
};

} // namespace afx::transforms
