#pragma once

// Recognising a loop on a tape, while that is recorded. Holding each iteration's residuals would
// keep the loop from rolling, so a loop holds none, and is run again when they are needed. Only
// loops of generated kernels count, since those gain from rolling.

#include "transforms/step.hpp"

namespace afx::transforms {

class Tape;

/// How an entry compares with those one and two periods before it.
enum class Likeness : std::uint8_t {
  different,
  uneven, ///< Its numbers change, or its offsets jump about.
  even,   ///< Nothing changes but offsets, by the same amount each time.
};
Likeness likeness_of(const Tape& tape, int entry, int period);

/// False for the operations that no loop has.
bool is_same(const Operation& a, const Operation& b);

class LoopFinder {
public:
  /// To be called after each entry. The period of a loop that starts with the next one, or 0.
  int period_of_next(const Tape& tape);
  /// Forgets the entries before this one.
  void restart(int entry);

private:
  int first_ = 0;
  int next_search_ = 0;
  int period_ = 0; ///< Once it is found, and until
  int start_ = 0;  ///< the entry that is best to start an iteration with.
};

} // namespace afx::transforms
