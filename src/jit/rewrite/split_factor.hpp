#pragma once

#include "jit/program.hpp"
#include "runtime/backend.hpp"

namespace afx::jit {

/// split-bf16    A * B  ->  six products of their bfloat16 parts, or A * B if their range forbids
///
/// Gives each such product the terms of the parts and ranges of A and B as further operands.
void split_factors(Program& program, const runtime::Target& target);

/// Those of a product's first or second factor, as addresses that name terms.
runtime::SplitFactor split_factor_of(const Term& product, int position);

} // namespace afx::jit
