#pragma once

#include "term.hpp"

namespace bench::random {

/// The least time that any implementation of a formula could take on the default device.
struct Floor {
  double seconds;
  const char* limit; ///< What sets it: "memory", "arithmetic" or "launch".
};

/// It follows from the formula alone, and never from afx's plan.
Floor floor_of(const Term& formula);

} // namespace bench::random
