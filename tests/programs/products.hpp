#pragma once

#include "programs/program.hpp"

namespace afx::test {

/// Adds a variable in which x, as a matrix, is a factor.
void add_product(Program& program, const Array<int>& x, const naive::Tensor& value);

} // namespace afx::test
