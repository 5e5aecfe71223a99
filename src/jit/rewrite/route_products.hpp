#pragma once

#include "jit/program.hpp"
#include "jit/target.hpp"
#include "runtime/backend.hpp"

namespace afx::jit {

/// Finds a cheaper way to the value of a product, or of a part of one:
///
///   chain-order          (A * B) * v          ->  A * (B * v), for a chain of any length
///   sum-of-product       sum(A * B, 0)        ->  sum(A, 0) * B
///   slice-of-product     (A * B)(i, j)        ->  A(i, :) * B(:, j)
///   diagonal-of-product  diagonal(A * B)      ->  sum(multiply(A, B.t()), 1)
///   trace-of-product     trace(A * B)         ->  sum(multiply(A, B.t()))
///   diagonal-scaling     diag(v) * A          ->  each row of A times its element of v
///   inverse-to-solve     inv(A) * B           ->  solve(A, B), and likewise from the right
///   scale-last           (s * A) * B          ->  s * (A * B), where s cannot become alpha
///   gram                 X.t() * X            ->  one triangle, which its reader mirrors
///
/// A product that something else needs is left whole. A route with other intermediates than the
/// formula's has a RangeCheck.
void route_products(Program& program, const Target& target);

} // namespace afx::jit
