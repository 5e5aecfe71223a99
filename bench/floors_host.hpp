#pragma once

#include "machine.hpp"

namespace bench {

/// As Machine::copy and Machine::arithmetic, on all the cores of the host.
Bare host_copy(std::int64_t bytes);
Bare host_arithmetic(std::int64_t operations, bool is_double);

} // namespace bench
