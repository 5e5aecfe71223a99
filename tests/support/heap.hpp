#pragma once

#include <cstdint>

namespace afx::test {

/// The calls of operator new on this thread so far.
std::int64_t heap_allocations();

} // namespace afx::test
