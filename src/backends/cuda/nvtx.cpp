#include "runtime/backend.hpp"

#include <nvtx3/nvToolsExt.h>

void afx::runtime::push_range(const char* name) { nvtxRangePushA(name); }
void afx::runtime::pop_range() { nvtxRangePop(); }
