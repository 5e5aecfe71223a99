#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

#include <cusolverDn.h>

namespace afx::cuda {

/// Owns a cuSOLVER handle on a queue.
class Cusolver {
public:
  explicit Cusolver(const Queue& queue);
  ~Cusolver();
  Cusolver(const Cusolver&) = delete;
  Cusolver& operator=(const Cusolver&) = delete;

  static std::string version();
  void solve(const ir::Solver& call, std::span<void* const> arrays,
             runtime::Workspace& workspace) const;

private:
  const Queue& queue_;
  cusolverDnHandle_t handle_ = nullptr;
};

void check(cusolverStatus_t status);

} // namespace afx::cuda
