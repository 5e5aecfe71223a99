#pragma once

// Running the plan of a loop's body many times. Every pace gives the same bits.

#include "runtime/run/placement.hpp"

namespace afx::runtime {

enum class Pace : std::uint8_t {
  by_steps,   ///< A launch for each step of each iteration.
  one_launch, ///< Of the plan's LoopKernel.
  in_blocks   ///< Several iterations of a stencil in each pass over memory.
};

/// Whether none of its steps can fail or wait.
bool can_repeat(const Plan& plan);
/// `state` lists the given buffers that the loop changes. A loop `is_steady` if its iterations
/// differ in nothing else.
Pace pace_for(const Plan& plan, int iterations, std::span<const int> state, bool is_steady);
/// Null if the pace needs the kernels of the plan's steps.
KernelCode* kernel_for(const Plan& plan, Pace pace);

/// What repeat() asks of its loop.
class Iterations {
public:
  virtual ~Iterations() = default;

  /// Says that the current iteration has been issued, and gives each array of the state the address
  /// that it has after that.
  virtual void turn(Addresses& addresses) = 0;
  /// Binds the plan and the numbers to the iteration at this position, which is the next. False if
  /// there is none, or the plan does not hold for it.
  virtual bool try_bind(int iteration) = 0;
  virtual std::span<const Number> numbers() const = 0;
};

/// Runs some of the first `count` iterations, at least one, and returns how many. The plan is bound
/// to the first. If it throws OutOfMemory it has started none. It lets go of the Lock if the device
/// works on the caller's thread.
int repeat(const Plan& plan, Pace pace, int count, std::span<const int> state, Context& context,
           Addresses& addresses, Iterations& iterations);

} // namespace afx::runtime
