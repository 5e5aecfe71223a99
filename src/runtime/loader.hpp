#pragma once

#include "runtime/plan.hpp"

#include <afx/core/error.hpp>

namespace afx::runtime {

/// A kernel did not compile, and the interpreter cannot run its schedule.
class NeedsCompiler : public DeviceError {
public:
  using DeviceError::DeviceError;
};

/// Gives each kernel of the plan its module: from memory, from disk or by compiling. Returns false
/// if that released the Lock, so that what the caller learnt of the graph may be stale.
bool load_kernels(Plan& plan, Backend& backend);
bool load_kernels(std::span<KernelCode* const> kernels, Backend& backend);

/// Puts the plan's kernels in the disk cache, or throws. It lets other threads in.
void compile_into_cache(Plan& plan, const Compiler& compiler);

} // namespace afx::runtime
