#pragma once

#include "runtime/backend.hpp"

namespace afx::cpu {

/// Makes a library's calls into OpenBLAS so that its threads behave as afx's own do: there are at
/// most thread_count() of them, they take no signals, they compute in the default floating-point
/// mode, and they work in a forked child.
std::unique_ptr<runtime::Library> with_managed_threads(std::unique_ptr<runtime::Library> library);

} // namespace afx::cpu
