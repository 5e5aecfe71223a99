#pragma once

#include "runtime/backend.hpp"

namespace afx::cpu {

/// Each result is summed in the order of the entries, whatever the number of threads.
void multiply(const ir::SparseProduct& call, const runtime::SparseArguments& arguments);

} // namespace afx::cpu
