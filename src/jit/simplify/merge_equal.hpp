#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// Computes equal subexpressions once. Where they are equal only because two of the evaluation's
/// `numbers` are, that goes into Program::equal_numbers.
void merge_equal_terms(Program& program, std::span<const Number> numbers);

} // namespace afx::jit
