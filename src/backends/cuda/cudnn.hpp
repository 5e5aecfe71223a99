#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

namespace afx::cuda {

/// Null if cuDNN cannot be loaded, or afx was built without it.
std::unique_ptr<runtime::Layers> open_cudnn(const Queue& queue);

} // namespace afx::cuda
