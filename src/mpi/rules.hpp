#pragma once

#include "mpi/collectives.hpp"

namespace afx::mpi {

/// The array whose parts have these extents along an axis. It is split, unless they total 1 or 0.
Value shared_out(Value part, int axis, Counts counts);

} // namespace afx::mpi
