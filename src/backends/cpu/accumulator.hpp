#pragma once

// The prelude's reducers over blocks of elements whose type is known only at run time.

#include "ir/kernel.hpp"

#include <memory>

namespace afx::cpu {

/// The running totals of a reduction.
class Accumulator {
public:
  virtual ~Accumulator() = default;
  /// Starts `totals` empty totals: one, or one for each lane.
  virtual void reset(int totals) = 0;
  virtual void take(int count, const void* values, const void* positions) = 0;
  /// Takes values into the one total, and gives what it is after each.
  virtual void take_running(int count, const void* values, void* results) = 0;
  /// Gives each lane its total.
  virtual void finish(int count, void* results) const = 0;
};

std::unique_ptr<Accumulator> make_accumulator(ir::Reducer reducer, DType type);

} // namespace afx::cpu
