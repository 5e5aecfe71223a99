#pragma once

#include "ops/linalg/factorization.hpp"

namespace afx::ops {

/// A singular matrix is a failure of `f`, unless `zero_pivots` is given. That then receives the
/// first such pivot of each matrix, or 0.
Value inverse_of(Factorization& f, Value a, Value* zero_pivots = nullptr);

} // namespace afx::ops
