#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// Does away with every Concatenate. A slice of one piece reads that piece. An array that is made
/// from joins, and goes to memory, is written piece by piece. Any other consumer chooses among a
/// few pieces at each element.
void lower_joins(Program& program);

} // namespace afx::jit
