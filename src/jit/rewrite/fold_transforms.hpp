#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// Folds scalars, conjugates and transposes into sparse products.
void fold_transforms(Program& program);

} // namespace afx::jit
