#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// Computes equal subexpressions once. If it `trusts_coincidences`, those include the ones whose
/// numbers, addresses or offsets are equal in this evaluation, and it lists these in
/// Program::coincidences.
void merge_equal_terms(Program& program, const Trace& trace, bool trusts_coincidences);

} // namespace afx::jit
