#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

namespace afx::jit {

/// one-pass-matvec    X.t() * f(X * w)  ->  one kernel that uses each row of X twice
///
/// for any elementwise f. The first product becomes a sum along each row, and the second a partial
/// reduction of the rows, so that X is read from memory once.
void share_pass_of_matvecs(Program& program, const Target& target);

} // namespace afx::jit
