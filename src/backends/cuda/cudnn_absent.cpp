#include "backends/cuda/cudnn.hpp"

std::unique_ptr<afx::runtime::Layers> afx::cuda::open_cudnn(const Queue& /*queue*/) {
  return nullptr;
}
