#pragma once

#include "runtime/backend.hpp"

namespace afx::cpu {

/// ir::Routine::sort, on Boost's pdqsort.
void sort(const ir::Solver& call, void* keys, std::int32_t* origins, runtime::Workspace& workspace);

} // namespace afx::cpu
