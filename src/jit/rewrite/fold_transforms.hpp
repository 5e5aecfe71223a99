#pragma once

#include "jit/program.hpp"

namespace afx::jit {

/// Folds scalars, conjugates and transposes into sparse products. Moves the scaling of a Fourier
/// transform, where that would be a kernel of its own, into the kernel before the transform.
void fold_transforms(Program& program);

} // namespace afx::jit
