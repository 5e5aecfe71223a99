#pragma once

#include "runtime/link.hpp"

namespace afx::cpu {

/// Null if there is no room. std::free() frees it.
std::byte* allocate(int64_t bytes);

/// All memory counts as pinned, and everything is done as it is issued.
std::unique_ptr<runtime::Link> open_link();

} // namespace afx::cpu
