#pragma once

#include "graph/capture.hpp"
#include "jit/passes.hpp"
#include "runtime/describe.hpp"
#include "runtime/lock.hpp"
#include "support/catch.hpp"
#include "support/testing.hpp"

namespace afx::test {

inline runtime::Plan plan_on(const jit::Target& target, const detail::Value& value,
                             const jit::Choice& choice = {}) {
  const runtime::Lock lock;
  detail::explanation({&value, 1}); // It lowers the composite operations.
  const graph::Capture capture({.roots = {value.get()}});
  REQUIRE(capture.is_ready());
  jit::Advisor advisor(choice);
  return jit::make_plan(capture.trace, target, advisor).plan;
}

/// The plan that an H100 would get.
inline runtime::Plan gpu_plan(const detail::Value& value, const jit::Choice& choice = {},
                              int64_t chunk_bytes = 0) {
  return plan_on({runtime::nominal_gpu(90), chunk_bytes}, value, choice);
}

/// The kernels of the plan that a typical card of a compute capability would get.
template <ArrayLike X>
std::vector<runtime::KernelStep> gpu_kernels(const X& x, const jit::Choice& choice = {},
                                             int capability = 90) {
  std::vector<runtime::KernelStep> kernels;
  for (const runtime::Step& step :
       plan_on({runtime::nominal_gpu(capability)}, detail::value_of(x), choice).steps)
    if (const auto* kernel = std::get_if<runtime::KernelStep>(&step.work))
      kernels.push_back(*kernel);
  return kernels;
}

} // namespace afx::test
