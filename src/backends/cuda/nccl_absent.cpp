#include "backends/cuda/nccl.hpp"

namespace afx::cuda {

bool has_nccl() { return false; }

std::unique_ptr<runtime::Fabric> connect_by_nccl(const Queue& /*queue*/,
                                                 const runtime::Membership& /*membership*/) {
  return nullptr;
}

} // namespace afx::cuda
