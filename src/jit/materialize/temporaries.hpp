#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

constexpr int max_kernel_operations = 256;
constexpr int max_kernel_operands = 32;

/// Chooses between recomputing and storing, and gives the reason in Term::materialized_because.
///
/// A term that is not materialized is computed inside each of its consumers; if it is a reduction,
/// as a nested loop. A materialized term is computed once. It stays out of memory only if all its
/// consumers then join its kernel.
void choose_temporaries(Program& program, const Target& target);

} // namespace afx::jit
