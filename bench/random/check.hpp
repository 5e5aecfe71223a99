#pragma once

#include "term.hpp"

namespace bench::random {

/// Throws if the formula's result differs from the one without fusion by more than rounding.
void check_against_unfused(const Term& formula);

} // namespace bench::random
