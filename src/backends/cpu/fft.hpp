#pragma once

#include "runtime/backend.hpp"

namespace afx::cpu {

void fft(const ir::Fft& call, void* input, void* output, runtime::Workspace& workspace);

} // namespace afx::cpu
