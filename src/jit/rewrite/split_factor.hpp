#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

namespace afx::jit {

/// split-bf16    A * B  ->  six products of their bfloat16 parts, or A * B if their range forbids
///
/// Gives each such product the terms of the parts and ranges of A and B as further operands.
void split_factors(Program& program, const Target& target);

} // namespace afx::jit
