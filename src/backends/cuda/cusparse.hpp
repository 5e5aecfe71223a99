#pragma once

#include "backends/cuda/driver.hpp"
#include "runtime/backend.hpp"

#include <cusparse.h>

namespace afx::cuda {

/// Owns a cuSPARSE handle on a queue.
class Cusparse {
public:
  explicit Cusparse(const Queue& queue);
  ~Cusparse();
  Cusparse(const Cusparse&) = delete;
  Cusparse& operator=(const Cusparse&) = delete;

  void multiply(const ir::SparseProduct& call, const runtime::SparseArguments& arguments,
                runtime::Workspace& workspace) const;
  void multiply(const ir::SparseGemm& call, const runtime::SparseFactors& factors,
                runtime::Workspace& workspace) const;
  void solve(const ir::SparseSolve& call, const runtime::SparseArrays& matrix, const void* b,
             void* x, runtime::Workspace& workspace) const;

private:
  const Queue& queue_;
  cusparseHandle_t handle_ = nullptr;
};

} // namespace afx::cuda
