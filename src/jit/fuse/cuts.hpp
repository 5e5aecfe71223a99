#pragma once

#include "jit/program.hpp"
#include "runtime/backend.hpp"

namespace afx::jit {

constexpr int max_kernel_operations = 128;
constexpr int max_kernel_operands = 32;

/// Chooses between recomputing and storing, and gives the reason in Term::cut. A term that is not
/// cut is computed inside each of its consumers; if it is a reduction, as a nested loop. A term
/// that is cut is computed once, though grouping may still keep it out of memory.
void choose_cuts(Program& program, const runtime::Target& target);

} // namespace afx::jit
