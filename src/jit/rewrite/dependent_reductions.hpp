#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"

namespace afx::jit {

/// share-pass    sum(f(x - c)), where c waits for a reduction of the same lines  ->  g(state(x), c)
///
/// The state does not depend on c, so it is made in the pass that finds c, and x is read once:
///
///   f        state                                    g
///   square   the mean m, and squared deviations d     d + n (m - c)^2
///   exp      a base b, and the sum s of exp(x - b)    s exp(b - c), if c is the greatest of x
///
/// It is for floats. Lines that stay on the chip between two passes are left alone.
void share_dependent_passes(Program& program, const Target& target);

} // namespace afx::jit
