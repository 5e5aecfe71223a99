#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// Indices are checked in the kernels that use them. Where those would compute only some, as in
/// `x(indices)(0)`, this has all of them stored.
void complete_index_checks(Program& program);

} // namespace afx::jit
