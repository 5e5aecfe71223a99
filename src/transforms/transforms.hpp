#pragma once

// The transformations, on functions of lists of values. A null tangent or cotangent is zero.

#include "transforms/tape.hpp"

namespace afx::transforms {

/// The cotangents of the arguments of a tape for reverse mode, from those of its results. `held` is
/// the tape's own list or a copy, and is used up.
Values pull_back(const Tape& tape, Values held, const Values& seeds);
/// Likewise for f at xs.
Values pull_back(const Function& f, Values xs, const Values& seeds);

/// The results of a tape that can be repeated, and their tangents.
std::pair<Values, Values> push_forward(const Tape& tape, const Values& xs, const Values& tangents);
/// Only the tangents, for f at xs.
Values push_forward(const Function& f, const Values& xs, const Values& tangents);

/// The results of such a tape for other arguments.
Values repeated(const Tape& tape, const Values& xs);

/// f for each row of xs, stacked.
Values map_rows(const Function& f, const Values& xs);

/// x or, if it is null, zeros; with the type and the distribution of `spec`.
Value filled_in(Value x, const Spec& spec);

} // namespace afx::transforms
