#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

namespace afx::cuda {

/// Whether afx was built for NCCL, and can load it.
bool has_nccl();
std::unique_ptr<runtime::Fabric> connect_by_nccl(const Queue& queue,
                                                 const runtime::Membership& membership);

} // namespace afx::cuda
