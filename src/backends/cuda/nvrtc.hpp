#pragma once

#include "runtime/backend.hpp"

#include <memory>

namespace afx::cuda {

/// Compiles for a compute capability such as 90, with no GPU needed. It gives a cubin or, for a
/// device newer than NVRTC knows, PTX.
std::unique_ptr<runtime::Compiler> make_compiler(int capability);

} // namespace afx::cuda
