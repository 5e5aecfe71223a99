#pragma once

#include "jit/fuse/nest.hpp"
#include "jit/target.hpp"
#include "runtime/plan.hpp"

namespace afx::jit {

/// Cuts a kernel into chunks of Target::chunk_bytes that give the same bits as `whole`. Empty if it
/// is small, if it computes addresses, or if the chunks would be slow to copy. Its arrays'
/// addresses name terms.
std::optional<runtime::Chunks> cut_into_chunks(Nest nest, const runtime::KernelStep& whole,
                                               const Target& target);

} // namespace afx::jit
