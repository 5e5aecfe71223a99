#pragma once

#include "runtime/backend.hpp"

#include <memory>

namespace afx::cpu {

/// OpenBLAS and LAPACKE.
std::unique_ptr<runtime::Library> open_library();

} // namespace afx::cpu
