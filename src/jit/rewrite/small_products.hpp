#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// small-products    a large batch of real products with short sides  ->  a generated kernel
///
/// On a GPU they are bound by memory, so what counts is that they fuse with their neighbours.
void generate_small_products(Program& program, const Target& target);

} // namespace afx::jit
