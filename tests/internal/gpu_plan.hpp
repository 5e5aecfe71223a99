#pragma once

#include "graph/capture.hpp"
#include "jit/passes.hpp"
#include "runtime/lock.hpp"
#include "support/testing.hpp"

namespace afx::test {

/// The plan that an H100 would get.
inline runtime::Plan gpu_plan(const detail::Value& value, const jit::Choice& choice = {},
                              int64_t chunk_bytes = 0) {
  const runtime::Lock lock;
  const graph::Capture capture({.roots = {value.get()}});
  jit::Advisor advisor(choice);
  return jit::make_plan(capture.trace,
                        {.is_gpu = true,
                         .multiprocessors = 132,
                         .has_tensor_cores = true,
                         .chunk_bytes = chunk_bytes},
                        advisor);
}

} // namespace afx::test
