#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// small-products    a large batch of real products with short sides  ->  a generated kernel
///
/// They are bound by memory, so what counts is that they fuse with their neighbours. OpenBLAS also
/// takes a lock for each one, which keeps a batch on one core. It is still faster than the
/// interpreter, and unlike this kernel it can work through a batch that does not fit in memory.
void generate_small_products(Program& program, const Target& target);

} // namespace afx::jit
