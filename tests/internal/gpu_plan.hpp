#pragma once

#include "graph/capture.hpp"
#include "jit/planner.hpp"
#include "runtime/lock.hpp"
#include "support/testing.hpp"

namespace afx::test {

/// The plan that an H100 would get.
inline runtime::Plan gpu_plan(const detail::Value& value) {
  const runtime::Lock lock;
  const graph::Capture capture({.roots = {value.get()}});
  return jit::make_plan(capture.trace,
                        {.is_gpu = true, .multiprocessors = 132, .has_tensor_cores = true});
}

} // namespace afx::test
