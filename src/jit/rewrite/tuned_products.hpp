#pragma once

#include "jit/advisor.hpp"
#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// Gives each product what was measured to be fastest for its shape:
///
///   tuned-algorithm      one of the library's other algorithms
///   generated-product    A * B  ->  a contraction, which fuses with what comes before and after
void tune_products(Program& program, Advisor& advisor, const Target& target);

} // namespace afx::jit
