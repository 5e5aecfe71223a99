#pragma once

#include "runtime/backend.hpp"

namespace afx::cpu {

/// Each result is summed in the order of the entries, whatever the number of threads.
void multiply(const ir::SparseProduct& call, const runtime::SparseArguments& arguments);
void multiply(const ir::SparseGemm& call, const runtime::SparseFactors& factors);
void solve(const ir::SparseSolve& call, const runtime::SparseArrays& matrix, const void* b,
           void* x);

} // namespace afx::cpu
