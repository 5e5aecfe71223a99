#pragma once

// Products of a matrix and a vector, which a generated kernel can compute as well as BLAS.

#include "jit/rewrite/factor.hpp"

namespace afx::jit {

struct Matvec {
  int term;
  Factor matrix;
  Factor column;
};

/// A row times a matrix is seen transposed.
std::optional<Matvec> as_matvec(const Program& program, int id);

/// Adds the elementwise product of two factors that broadcast together.
int multiplied(Program& program, const Factor& a, const Factor& b);

/// Makes a product the sum of a matrix along one axis.
void replace_by_sum(Program& program, int product, int matrix, int axis,
                    ir::Reducer sum = ir::Reducer::sum);

} // namespace afx::jit
