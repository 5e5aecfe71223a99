#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// Turns a write to most of an array, and the small ones that follow it, into patches that can run
/// together. Where a small one reads what an earlier one wrote, it computes that again. Nothing is
/// computed that would be overwritten, also of the array that the writes start from.
void merge_writes(Program& program, const Target& target);

} // namespace afx::jit
