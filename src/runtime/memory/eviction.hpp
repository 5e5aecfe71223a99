#pragma once

// Which arrays leave a full device. Time is counted in the steps that the device has been given.

#include "support/vocabulary.hpp"

#include <afx/core/options.hpp>

#include <array>
#include <vector>

namespace afx::runtime {

/// How an array has been used.
struct History {
  int64_t last = 0;
  int64_t count = 0;
  /// When the plan that is running needs it next. It means nothing once that time has passed.
  int64_t due = 0;
  int site = -1;
};

/// Foresees uses beyond the running plan. A site is one operand of one plan. An array that was last
/// used at a site is expected back after as long as the last one that came back from there, which
/// holds for the weights and for the batches of a loop alike.
class Forecast {
public:
  int64_t now() const { return now_; }
  void advance(int64_t steps) { now_ += steps; }

  void note_use(History& history, const void* plan, int operand);
  int64_t next_use(const History& history) const;

private:
  int64_t now_ = 1;
  std::array<int64_t, 4093> gaps_{}; ///< By the hash of a site; 0 if nothing has come back.
};

struct Candidate {
  const std::byte* address;
  int64_t bytes;
  History history;
};

/// The positions of candidates with `bytes` between them, or else of all.
std::vector<int> choose_victims(Eviction policy, const std::vector<Candidate>& candidates,
                                int64_t bytes, const Forecast& forecast);

} // namespace afx::runtime
