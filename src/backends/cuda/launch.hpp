#pragma once

// Starting generated kernels, singly or in CUDA graphs.

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

namespace afx::cuda {

/// `tickets` are the counters of split reductions.
std::shared_ptr<runtime::Module> load_module(const Queue& queue, const std::string& code,
                                             void* tickets);

/// For modules from load_module().
std::unique_ptr<runtime::KernelGraph> make_kernel_graph(const Queue& queue);

/// See runtime::Backend::capture().
std::unique_ptr<runtime::Graph> capture_graph(const Queue& queue,
                                              const std::function<void()>& issue);

} // namespace afx::cuda
