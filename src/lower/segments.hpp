#pragma once

// scatter_add of whole rows. The indices are sorted, and each place then gathers and sums its rows,
// so every row is read once and nothing is added atomically.

#include "lower/routes.hpp"

namespace afx::lower {

/// Whether the rows are long and many enough to pay for the sort.
bool suits_segments(const Value& x, int axis, const Value& indices, const Value& terms);
Value with_sums_of_segments(const Value& x, int axis, const Value& indices, const Value& terms);

} // namespace afx::lower
