#pragma once

#include "term.hpp"

namespace bench::random {

/// The formula of this number: one to eight operations on one to four inputs, whose largest array
/// has 64 to 256 MiB, divided by `shrink`.
Ref draw_formula(int64_t number, int64_t shrink);

} // namespace bench::random
