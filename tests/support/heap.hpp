#pragma once

#include <cstdint>

namespace afx::test {

/// The calls of operator new on this thread so far.
std::int64_t heap_allocations();

/// What the whole process has taken from malloc and not given back.
std::int64_t heap_bytes();

} // namespace afx::test
