#pragma once

// Running the plan of a loop's body many times: step by step, or as one launch of its LoopKernel.
// Both give the same bits.

#include "runtime/run/loop_table.hpp"
#include "runtime/run/placement.hpp"

namespace afx::runtime {

/// Whether none of its steps can fail or wait.
bool can_repeat(const Plan& plan);
/// A short loop makes do with the kernels of its steps, which other plans may share.
bool pays_as_one_launch(const Plan& plan, int iterations);

class Repetition {
public:
  /// Gives the plan and the addresses the arguments of the next iteration, or returns false.
  using Advance = std::function<bool(Addresses&)>;

  /// It takes all its memory now. `state` lists the buffers that take turns. `launched_together` is
  /// the most iterations that its one launch may have, or 0 to go step by step.
  Repetition(const Plan& plan, std::span<const int64_t> own_bytes, Context& context,
             const Places& places, std::span<const int> state, int launched_together);

  /// It lets go of the Lock if the device does its work on the caller's thread.
  void run(const Advance& advance, std::span<const Number> numbers);

private:
  void run_by_steps(const Advance& advance, std::span<const Number> numbers);
  void run_as_one(const Advance& advance, std::span<const Number> numbers);

  const Plan& plan_;
  Context& context_;
  Placement placement_;
  std::optional<LoopTable> table_;
  Block table_memory_;
};

} // namespace afx::runtime
